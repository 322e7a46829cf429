#pragma once

#include "mpi_bridge/provider/event_queue.hpp"
#include "mpi_bridge/provider/msg/completion_queue.hpp"
#include "mpi_bridge/provider/msg/shared_receives.hpp"

namespace dapl::bridge::msg {

/// An FI_EP_MSG endpoint. fi_enable creates its DAT endpoint. Any thread may post.
///
/// After fi_close the object lives on, refusing posts, until its completion queues have been drained. Their
/// events point to its WQEs, and ofi_rxm answers them with further posts.
class Endpoint final : public Object<Endpoint, fid_ep, FI_CLASS_EP>, EventQueue::Source {
 public:
  static Endpoint* open(Domain& domain, const fi_info& info, void* context);
  Endpoint(Domain& domain, const fi_info& info, void* context);
  ~Endpoint();

  [[nodiscard]] Fabric& fabric() const { return domain_->fabric(); }
  ssize_t post(Transfer::Kind kind, const Transfer& transfer) { return send_queue_.post(kind, transfer); }
  ssize_t post_receive(const Transfer& transfer) { return recv_queue_.post(transfer); }
  /// The flags of the calls that take none.
  [[nodiscard]] std::uint64_t request_flags() const { return transmit_.flags; }
  [[nodiscard]] std::uint64_t receive_flags() const { return receive_.flags; }
  [[nodiscard]] SocketAddress name() const;
  [[nodiscard]] const SocketAddress& peer() const;

  int bind(fid_t queue, std::uint64_t flags);
  int control(int command, void* argument);
  void connect(const void* address, Bytes data);
  void accept(Bytes data);
  void shut_down();
  void close();

 private:
  enum class Phase { unconnected, connected, ended };

  struct Direction {
    std::uint64_t flags;
    UseRef<CompletionQueue> completions{};
    bool selective = false;
    std::size_t reserved = 0;  // CQEs reserved in `completions`.
  };

  void enable();
  /// Disconnects gracefully, and waits for the posted requests. False on a time-out.
  bool linger();
  std::optional<EventQueue::Event> translate(const DAT_EVENT& event) override;

  std::shared_ptr<Endpoint> self_;
  UseRef<Domain> domain_;
  UseRef<EventQueue> events_;
  std::shared_ptr<SharedReceives> shared_receives_;
  UseRef<SharedReceives> shared_in_use_;  // Until fi_close.
  Direction transmit_;
  Direction receive_;
  SendQueue send_queue_;
  RecvQueue recv_queue_;
  DAT_EP_HANDLE handle_ = DAT_HANDLE_NULL;  // The event queue frees it.
  fid_t request_ = nullptr;                 // The connection request to accept.
  SocketAddress name_;                      // As the program gave it. DAT picks a connect's port itself.
  std::optional<SocketAddress> peer_;
  std::atomic<bool> accepting_{false};
  Phase phase_ = Phase::unconnected;  // Follows the connection events, under the EQ's lock.
};

}  // namespace dapl::bridge::msg
