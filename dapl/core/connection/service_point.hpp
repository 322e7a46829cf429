#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "dapl/core/endpoint/endpoint.hpp"

/// The passive side's objects. All are made, used and freed on the CM thread; any thread may query them.
namespace dapl {

class ConnectionRequest;

/// Listens on a qualifier, and turns what comes into connection requests on its EVD.
class ServicePoint : public Object, Listener::Observer {
 public:
  using ByQualifier = std::unordered_map<DAT_CONN_QUAL, ServicePoint*>;
  /// The IA's, to which a service point adds its requests and itself.
  struct Tables {
    ObjectTable& objects;
    ByQualifier& service_points;
  };

  ~ServicePoint() override;
  [[nodiscard]] ServiceId service() const { return service_; }
  [[nodiscard]] status::Listener status() const;

  enum class Outcome { taken, backlog_full, used_up };
  /// Makes a connection request of `request`, which is otherwise left to the caller.
  Outcome offer(std::unique_ptr<IncomingRequest>& request);

 protected:
  ServicePoint(DAT_HANDLE_TYPE type, IaContext& ia, Tables tables, ServiceId service, Evd& evd);

  [[nodiscard]] virtual bool is_used_up() const { return false; }
  /// Makes the connection request. After an exception, `request` is untouched.
  virtual ConnectionRequest& adopt(std::unique_ptr<IncomingRequest>& request);
  [[nodiscard]] ObjectTable& objects() const { return tables_.objects; }
  [[nodiscard]] DAT_EVD_HANDLE evd_handle() const { return handle_of(evd_); }

 private:
  void on_request(std::unique_ptr<IncomingRequest> request) final;
  [[nodiscard]] const char* entry_name() const noexcept final;

  Tables tables_;
  ServiceId service_;
  UseRef<Evd> evd_;
  std::unique_ptr<Listener> listener_;
};

/// Calls `create` with one of the IA's automatic ports after another, until one is free.
void on_any_port(const IaContext& ia, const std::function<void(std::uint16_t port)>& create);

class Psp final : public ServicePoint {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_PSP;

  Psp(IaContext& ia, Tables tables, DAT_CONN_QUAL qualifier, Evd& evd, DAT_PSP_FLAGS flags)
      : ServicePoint(handle_type, ia, tables, {qualifier, qualifier}, evd), flags_(flags) {}

  [[nodiscard]] DAT_PSP_PARAM query() const;

 private:
  ConnectionRequest& adopt(std::unique_ptr<IncomingRequest>& request) override;

  DAT_PSP_FLAGS flags_;
};

/// Takes one request, for a reserved endpoint.
class Rsp final : public ServicePoint {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_RSP;

  /// `endpoint` is unconnected.
  Rsp(IaContext& ia, Tables tables, DAT_CONN_QUAL qualifier, Evd& evd, Endpoint& endpoint);
  ~Rsp() override;

  [[nodiscard]] DAT_RSP_PARAM query() const;

 private:
  [[nodiscard]] bool is_used_up() const override { return reserved_ == nullptr; }
  ConnectionRequest& adopt(std::unique_ptr<IncomingRequest>& request) override;

  DAT_EP_HANDLE endpoint_handle_;
  Endpoint* reserved_;  // Null once the request has come.
};

/// A service point that is named by its port.
class Csp final : public ServicePoint {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_CSP;

  Csp(IaContext& ia, Tables tables, const DAT_COMM& comm, const SocketAddress& address, Evd& evd)
      : ServicePoint(handle_type, ia, tables, {ia.cm().qualifier_for(address.port()), address.port()}, evd),
        comm_(comm),
        address_(address) {}

  DAT_CSP_PARAM query();

 private:
  DAT_COMM comm_;
  SocketAddress address_;
};

}  // namespace dapl
