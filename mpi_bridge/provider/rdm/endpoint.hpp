#pragma once

#include <rdma/fi_tagged.h>

#include "mpi_bridge/provider/event_queue.hpp"
#include "mpi_bridge/provider/rdm/connection_manager.hpp"
#include "mpi_bridge/provider/rdm/receiver.hpp"
#include "mpi_bridge/provider/rdm/sender.hpp"

namespace dapl::bridge::rdm {

/// An FI_EP_RDM endpoint. Any thread may post.
class Endpoint final : public Object<Endpoint, fid_ep, FI_CLASS_EP>, ConnectionManager::Observer {
 public:
  Endpoint(Domain& domain, const fi_info& info, void* context);

  /// The flags of the calls that take none.
  [[nodiscard]] std::uint64_t request_flags() const { return request_flags_; }
  [[nodiscard]] std::uint64_t receive_flags() const { return receive_flags_; }

  ssize_t post(Transfer::Kind kind, const Transfer& transfer) noexcept;
  /// `kind` is FI_MSG or FI_TAGGED.
  ssize_t post_receive(const Transfer& transfer, std::uint64_t kind = FI_MSG) noexcept;
  ssize_t post_atomic(const AtomicArguments& arguments, const Transfer& transfer) noexcept;
  ssize_t cancel(void* context) noexcept;

  void set_name(const std::optional<SocketAddress>& name);
  const SocketAddress& name();
  int get_option(int level, int option, void* value, std::size_t* size);
  int set_option(int level, int option, const void* value, std::size_t size);
  int bind(fid_t other, std::uint64_t flags);
  int control(int command, void* argument);
  void close();

 private:
  template <typename Post>
  ssize_t post_if_enabled(const Post& post) noexcept;
  [[nodiscard]] Transfer with_default_completion(Transfer transfer) const;
  ConnectionManager& listen();
  void enable();

  void on_packet(Connection& connection, const Header& header, Payload payload) override;
  bool on_connection_end(Connection& connection, int error, bool was_reported) noexcept override {
    return receiver_.on_connection_end(connection, error, was_reported);
  }

  UseRef<Domain> domain_;
  Engine& engine_;
  std::uint64_t request_flags_;
  std::uint64_t receive_flags_;
  SocketAddress wanted_name_;
  bool is_enabled_ = false;
  UseRef<EventQueue> events_;  // Nothing is ever reported there.
  Reporter reporter_;
  PeerTable peers_;
  Sender sender_;
  Receiver receiver_;
  std::optional<ConnectionManager> connections_;
};

extern fi_ops_tagged tagged_operations;
extern fi_ops_atomic atomic_operations;

}  // namespace dapl::bridge::rdm
