#pragma once

#include "mpi_bridge/provider/event_queue.hpp"

namespace dapl::bridge::msg {

/// A DAT common service point: it listens on a port of the adapter's address.
class PassiveEndpoint final : public Object<PassiveEndpoint, fid_pep, FI_CLASS_PEP>, EventQueue::Source {
 public:
  PassiveEndpoint(Fabric& fabric, const fi_info& info, void* context);

  [[nodiscard]] Fabric& fabric() const { return *fabric_; }

  int bind(fid_t queue, std::uint64_t flags);
  void set_name(const std::optional<SocketAddress>& address);
  const SocketAddress& name();
  void listen();
  void close();

 private:
  /// Holds a port for an endpoint that has no event queue yet. DAT has no bind without a listen.
  class Reservation {
   public:
    Reservation(const Fabric& fabric, SocketAddress& address);
    ~Reservation();

   private:
    Dispatcher requests_;
    Owned<dat_csp_free> service_point_;
  };

  std::optional<EventQueue::Event> translate(const DAT_EVENT& event) override;

  UseRef<Fabric> fabric_;
  Info info_;
  SocketAddress address_;
  std::optional<Reservation> reservation_;
  UseRef<EventQueue> events_;
  DAT_CSP_HANDLE service_point_ = DAT_HANDLE_NULL;  // The event queue frees it.
};

}  // namespace dapl::bridge::msg
