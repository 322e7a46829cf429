#pragma once

#include <rdma/fi_endpoint.h>

#include <map>
#include <mutex>

#include "mpi_bridge/entries.hpp"
#include "mpi_bridge/provider/cm_data.hpp"
#include "mpi_bridge/provider/object.hpp"

namespace dapl::bridge {

/// An EVD's length is also its listeners' backlog, and every rank of a job may connect at once.
constexpr std::size_t min_backlog = 8192;

/// An open entry of dat.conf: a DAT IA.
class Fabric : public Object<Fabric, fid_fabric, FI_CLASS_FABRIC> {
 public:
  /// A peer's attempt to connect.
  struct Request {
    DAT_CR_HANDLE handle;
    CqDataRing cq_data_ring;
  };

  static int open(fi_fabric_attr* attributes, fid_fabric** fabric, void* context);

  [[nodiscard]] const Entry& entry() const { return entry_; }
  [[nodiscard]] DAT_IA_HANDLE adapter() const { return adapter_.get(); }

  /// The adapter's address, with the port of `wanted`. Throws if that names another host.
  [[nodiscard]] SocketAddress local_address(const std::optional<SocketAddress>& wanted) const;
  /// Gives `address` the listener's port, if it has none.
  [[nodiscard]] Owned<dat_csp_free> listen(SocketAddress& address, DAT_EVD_HANDLE requests) const;

  /// Returns the handle for an fi_info. A request stays until it is answered, whether or not its listener or
  /// the endpoint made for it does.
  fid_t add_request(const Request& request);
  /// Throws unless `handle` is of an unanswered request.
  Request request(fid_t handle);
  void accept(fid_t handle, DAT_EP_HANDLE endpoint, const CmData& cm_data);
  void reject(fid_t handle, Bytes data = {});

  /// fi_getopt, for active and passive FI_EP_MSG endpoints.
  int get_option(int level, int name, void* value, std::size_t* size) const;

 private:
  class RequestHandle;

  Fabric(const char* name, void* context);
  static DAT_RETURN close_adapter(DAT_IA_HANDLE adapter) {
    return dat_ia_close(adapter, DAT_CLOSE_ABRUPT_FLAG);
  }
  void remove_request(fid_t handle);

  Entry entry_;
  Owned<close_adapter> adapter_;
  std::mutex mutex_;
  std::map<fid_t, std::shared_ptr<RequestHandle>> requests_;
};

/// Returns an option as fi_getopt does.
int copy_option(std::size_t option, void* value, std::size_t* size) noexcept;

/// For an fi_close whose linger has timed out: logs that, and throws.
[[noreturn]] void fail_for_linger(const Entry& entry);

/// The fi_ops_ep of active and passive FI_EP_MSG endpoints. Only fi_getopt is supported.
template <typename Kind>
inline constinit fi_ops_ep endpoint_operations = table<fi_ops_ep>([](fi_ops_ep& ops) {
  ops.getopt = [](fid_t handle, int level, int name, void* value, std::size_t* size) {
    return Kind::of(handle).fabric().get_option(level, name, value, size);
  };
  ops.setopt = [](fid_t, int, int, const void*, std::size_t) { return -FI_ENOPROTOOPT; };
  ops.cancel = unsupported;
  ops.tx_ctx = unsupported;
  ops.rx_ctx = unsupported;
  ops.rx_size_left = unsupported;
  ops.tx_size_left = unsupported;
});

}  // namespace dapl::bridge
