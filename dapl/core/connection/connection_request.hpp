#pragma once

#include <memory>

#include "dapl/core/endpoint/endpoint.hpp"

namespace dapl {

/// A request that awaits the consumer's answer. It is made, used and freed on the CM thread, and any
/// thread may query it. The caller destroys it after accept, reject or hand_off has returned.
class ConnectionRequest final : public Object {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_CR;

  /// Takes `request`, once nothing can fail any more.
  ConnectionRequest(Ia& ia, std::unique_ptr<IncomingRequest>& request, ServiceId service);
  ~ConnectionRequest() override;

  /// Gives it an endpoint of its own. Unless it is accepted, a tentative one is destroyed with it.
  void hold(Endpoint& endpoint, DAT_EP_STATE state) noexcept;

  /// `endpoint` may be null if the request brings its own.
  void accept(Endpoint* endpoint, PrivateData data);
  void reject(PrivateData data);
  void hand_off(DAT_CONN_QUAL qualifier);
  DAT_CR_PARAM query();

 private:
  std::unique_ptr<IncomingRequest> request_;
  ServiceId service_;
  Endpoint* held_ = nullptr;
  // Copies, since the consumer gets pointers that it may write through.
  SocketAddress peer_;
  DAT_PORT_QUAL peer_port_;
  PrivateDataBuffer private_data_;
};

}  // namespace dapl
