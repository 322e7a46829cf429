#pragma once

#include <memory>

#include "dapl/core/endpoint/endpoint.hpp"

namespace dapl {

class ServicePoint;

/// A request that awaits the consumer's answer. The CM thread makes, uses and frees a request, and any thread
/// may query one. The caller destroys the request after accept, reject or hand_off has returned.
class ConnectionRequest final : public Object {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_CR;

  /// Takes `request`, once nothing can fail any more.
  ConnectionRequest(IaContext& ia, ObjectTable& objects, std::unique_ptr<IncomingRequest>& request,
                    ServiceId service);
  ~ConnectionRequest() override;

  /// Gives the request an endpoint of its own. Without an accept, a tentative one goes with the request.
  void hold(Endpoint& endpoint, DAT_EP_STATE state) noexcept;

  /// `endpoint` may be null if the request brings its own.
  void accept(Endpoint* endpoint, PrivateData data);
  void reject(PrivateData data);
  void hand_off(ServicePoint& service_point);
  DAT_CR_PARAM query();
  [[nodiscard]] status::Connection status() const;

 private:
  ObjectTable& objects_;
  std::unique_ptr<IncomingRequest> request_;
  ServiceId service_;
  Endpoint* held_ = nullptr;
  // Copies, since the consumer gets pointers that it may write through.
  IaAddress peer_;
  DAT_PORT_QUAL peer_port_;
  PrivateDataBuffer private_data_;
};

}  // namespace dapl
