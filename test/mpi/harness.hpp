#pragma once

// The bridge through libfabric's public API, with both ends of a connection in this process.

#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "test/support/catch.hpp"
#include "test/support/eventually.hpp"

namespace dapl::test {

constexpr int wait_limit_ms = static_cast<int>(test_timeout.count());

struct Close {
  void operator()(auto* object) const { CHECK(fi_close(&object->fid) == 0); }
};
template <typename T>
using Open = std::unique_ptr<T, Close>;

/// Owns the object that `open` creates.
template <typename T>
Open<T> opened(const auto& open) {
  T* object = nullptr;
  REQUIRE(open(&object) == 0);
  return Open<T>(object);
}

struct FreeInfo {
  void operator()(fi_info* info) const { fi_freeinfo(info); }
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

/// The hints of a program that accepts all the bridge's modes.
Info good_hints();
/// Null if nothing fits.
Info offer_for(const fi_info& hints, const char* node = nullptr, const char* service = nullptr,
               std::uint64_t flags = 0);

/// A context pointer that is just a number.
inline void* context(std::uintptr_t number) { return reinterpret_cast<void*>(number); }

struct Event {
  std::uint32_t type;
  fid_t subject;
  Info info;
  std::string data;
};

/// A fabric, and one of each object that an endpoint needs.
struct Side {
  static constexpr std::size_t memory_size = 1 << 20;

  explicit Side(const fi_info& hints = *good_hints());

  [[nodiscard]] Open<fid_ep> new_endpoint(fi_info* request = nullptr, std::uint64_t bind_flags = 0) const;
  [[nodiscard]] Open<fid_mr> register_memory(std::span<const char> bytes, std::uint64_t access) const;
  [[nodiscard]] Open<fid_pep> listen() const;
  [[nodiscard]] Event next_event(std::uint32_t type) const;
  [[nodiscard]] fi_eq_err_entry next_failed_event() const;
  [[nodiscard]] fi_cq_data_entry next_completion() const;
  [[nodiscard]] fi_cq_err_entry next_failure() const;
  [[nodiscard]] bool has_no_completion() const;

  char* at(std::size_t offset) { return memory.data() + offset; }
  std::uint64_t address(std::size_t offset) { return reinterpret_cast<std::uintptr_t>(at(offset)); }
  std::string text_at(std::size_t offset, std::size_t size) { return {at(offset), size}; }
  [[nodiscard]] void* descriptor() const { return fi_mr_desc(region.get()); }
  [[nodiscard]] std::uint64_t key() const { return fi_mr_key(region.get()); }
  /// The receive's context is its offset plus 1.
  void post_receive(std::size_t offset, std::size_t size);

  Info info;
  std::vector<char> memory = std::vector<char>(memory_size);
  Open<fid_fabric> fabric;
  Open<fid_eq> events;
  Open<fid_domain> domain;
  Open<fid_mr> region;
  Open<fid_cq> completions;
  Open<fid_ep> shared_receives;  ///< If the hints ask for them.
  Open<fid_ep> endpoint;
};

sockaddr_in name_of(fid_pep& listener);

/// Gives each side a new endpoint, connected to the other's. `bind_flags` are the client's.
void connect(Side& client, Side& server, std::uint64_t bind_flags = 0);

struct Pair {
  explicit Pair(const fi_info& hints = *good_hints(), std::uint64_t bind_flags = 0)
      : client(hints), server(hints) {
    connect(client, server, bind_flags);
  }

  Side client;
  Side server;
};

}  // namespace dapl::test
