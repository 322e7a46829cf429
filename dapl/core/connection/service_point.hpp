#pragma once

#include <memory>

#include "dapl/core/endpoint/endpoint.hpp"

/// The passive side's objects. All are made, used and freed on the CM thread; any thread may query them.
namespace dapl {

class ConnectionRequest;

/// Listens on a qualifier, and turns what comes into connection requests on its EVD.
class ServicePoint : public Object, Listener::Observer {
 public:
  ~ServicePoint() override;
  [[nodiscard]] ServiceId service() const { return service_; }

  enum class Outcome { taken, backlog_full, used_up };
  /// Makes a connection request of `request`, which is otherwise left to the caller.
  Outcome offer(std::unique_ptr<IncomingRequest>& request);

 protected:
  ServicePoint(DAT_HANDLE_TYPE type, Ia& ia, ServiceId service, Evd& evd);

  [[nodiscard]] virtual bool is_used_up() const { return false; }
  /// Makes the object. If it throws, `request` is untouched.
  virtual ConnectionRequest& adopt(std::unique_ptr<IncomingRequest>& request);
  [[nodiscard]] DAT_EVD_HANDLE evd_handle() const { return handle_of(evd_); }

 private:
  void on_request(std::unique_ptr<IncomingRequest> request) final;
  [[nodiscard]] const char* entry_name() const noexcept final;

  ServiceId service_;
  UseRef<Evd> evd_;
  std::unique_ptr<Listener> listener_;
};

/// Calls `create` with one of the IA's automatic ports after another, until it finds one that is free.
void on_any_port(const Ia& ia, const std::function<void(std::uint16_t port)>& create);

class Psp final : public ServicePoint {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_PSP;

  Psp(Ia& ia, DAT_CONN_QUAL qualifier, Evd& evd, DAT_PSP_FLAGS flags)
      : ServicePoint(handle_type, ia, {qualifier, qualifier}, evd), flags_(flags) {}

  [[nodiscard]] DAT_PSP_PARAM query() const;

 private:
  ConnectionRequest& adopt(std::unique_ptr<IncomingRequest>& request) override;

  DAT_PSP_FLAGS flags_;
};

/// Takes one request, for the endpoint that it has reserved.
class Rsp final : public ServicePoint {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_RSP;

  /// `endpoint` is unconnected.
  Rsp(Ia& ia, DAT_CONN_QUAL qualifier, Evd& evd, Endpoint& endpoint);
  ~Rsp() override;

  [[nodiscard]] DAT_RSP_PARAM query() const;

 private:
  [[nodiscard]] bool is_used_up() const override { return reserved_ == nullptr; }
  ConnectionRequest& adopt(std::unique_ptr<IncomingRequest>& request) override;

  DAT_EP_HANDLE endpoint_handle_;
  Endpoint* reserved_;  // Null once its request has come.
};

/// A service point that is named by its port.
class Csp final : public ServicePoint {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_CSP;

  Csp(Ia& ia, const DAT_COMM& comm, const SocketAddress& address, Evd& evd)
      : ServicePoint(handle_type, ia, {ia.cm().qualifier_for(address.port()), address.port()}, evd),
        comm_(comm),
        address_(address) {}

  DAT_CSP_PARAM query();

 private:
  DAT_COMM comm_;
  SocketAddress address_;
};

}  // namespace dapl
