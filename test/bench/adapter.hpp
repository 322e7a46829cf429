#pragma once

#include <dat2/udat.h>
#include <netinet/in.h>

#include <cstdint>
#include <memory>
#include <string>

#include "test/bench/payload.hpp"

namespace dapl::bench {

/// How many requests, and how many receives, the endpoint that carries traffic can hold.
constexpr std::uint32_t queue_depth = 128;

[[noreturn]] void dat_failure(DAT_RETURN result, const char* call);

inline void check(DAT_RETURN result, const char* call) {
  if (result != DAT_SUCCESS) dat_failure(result, call);
}

struct Address {
  sockaddr_in6 host;  ///< Or any shorter address.
  std::uint16_t port;
};
/// `host` may be a ucm address.
Address resolve(const std::string& host, std::uint16_t port);

/// An IA with one zone, and the EVDs that all its endpoints share. Uses the public API alone. Any failure
/// throws, and the destructor frees every handle.
class Adapter {
 public:
  explicit Adapter(std::string entry);

  struct Registration {
    DAT_LMR_HANDLE handle;
    DAT_LMR_CONTEXT local_key;
    DAT_RMR_CONTEXT remote_key;
  };
  Registration register_memory(Bytes memory);
  DAT_EP_HANDLE make_endpoint(std::uint32_t depth = queue_depth);

  /// Empty for an IP address, which the peer can find by itself.
  [[nodiscard]] std::string ucm_address() const;
  void listen(std::uint16_t port);
  DAT_CR_HANDLE await_request();
  void accept(DAT_CR_HANDLE request, DAT_EP_HANDLE endpoint, Bytes data);
  /// Returns the acceptor's private data.
  Bytes connect(DAT_EP_HANDLE endpoint, Address server, Bytes data);
  void await_disconnect();

  [[nodiscard]] DAT_EVD_HANDLE requests() const { return requests_; }
  [[nodiscard]] DAT_EVD_HANDLE receives() const { return receives_; }

 private:
  struct Close {
    void operator()(DAT_IA_HANDLE adapter) const { dat_ia_close(adapter, DAT_CLOSE_ABRUPT_FLAG); }
  };

  DAT_EVD_HANDLE make_dispatcher(DAT_EVD_FLAGS flags, DAT_COUNT length);
  DAT_EP_HANDLE create_endpoint(DAT_EP_ATTR* attributes);

  std::unique_ptr<void, Close> adapter_;
  DAT_PZ_HANDLE zone_ = DAT_HANDLE_NULL;
  DAT_EVD_HANDLE requests_ = DAT_HANDLE_NULL;
  DAT_EVD_HANDLE receives_ = DAT_HANDLE_NULL;
  DAT_EVD_HANDLE connection_events_ = DAT_HANDLE_NULL;
  DAT_EVD_HANDLE arrivals_ = DAT_HANDLE_NULL;
  DAT_EP_ATTR attributes_{};
};

}  // namespace dapl::bench
