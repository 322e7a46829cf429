#pragma once

#include <atomic>
#include <optional>

#include "dapl/device/device.hpp"
#include "dapl/verbs/bounce_buffer.hpp"
#include "dapl/verbs/capabilities.hpp"
#include "dapl/verbs/completion_queue.hpp"
#include "dapl/verbs/owned.hpp"
#include "dapl/verbs/port.hpp"
#include "dapl/verbs/work_requests.hpp"

namespace dapl::verbs {

/// What a device's queue pairs share.
struct DeviceContext {
  Port& port;
  const Capabilities& capabilities;
  std::uint32_t small_size;  // Up to which a payload's buffer is free once it is posted.
  bool has_atomics;
  std::atomic<bool> reports_last_wqe;
};

/// ibv_modify_qp, which throws.
void modify(ibv_qp* queue_pair, ibv_qp_attr& attributes, int mask);

/// What both kinds of queue pair do alike. The queue pair starts in the state INIT.
class IbvQueuePair : NonCopyable {
 public:
  /// The handshake does not carry the starting PSN.
  static constexpr std::uint32_t initial_psn = 1;

  IbvQueuePair(DeviceContext& device, const QueuePairSpec& spec, ibv_qp_type type);

  [[nodiscard]] ibv_qp* get() const { return queue_pair_.get(); }
  [[nodiscard]] Port& port() const { return device_.port; }

  [[nodiscard]] const Capabilities& capabilities() const { return device_.capabilities; }

  /// For a send or write, whose payload is copied if it is small. A fenced one may still await a read.
  bool post_payload(Wqe& wqe, ibv_send_wr& request) noexcept {
    if (wqe.length > small_size_ || wqe.is_fenced()) return post(request);
    if (wqe.length > max_inline_ || wqe.segment_count != 1) [[unlikely]] {
      return post_copy(wqe, request);
    }
    request.send_flags |= IBV_SEND_INLINE;
    return post(request);
  }
  bool post(ibv_send_wr& request) const noexcept { return driver_.post_send(get(), request); }
  [[nodiscard]] bool post_receive(Wqe& wqe) const noexcept {
    ibv_recv_wr receive;
    point_at(wqe, receive);
    return driver_.post_recv(get(), receive);
  }
  [[nodiscard]] bool has_stopped() const noexcept;
  void stop() noexcept;
  [[nodiscard]] QueuePair::Drain drain() const noexcept;
  void modify(ibv_qp_attr& attributes, int mask);
  /// For a move to RTR that has not gone through `modify`.
  void note_ready_to_receive() { could_receive_ = true; }

  // On the CM thread:
  [[nodiscard]] QueuePairAddress address() const { return port().address_of(get()->qp_num); }

  // On the event thread, before ibv_ack_async_event, for which ibv_destroy_qp waits.
  static void on_error(ibv_qp* queue_pair, const char* cause) noexcept;
  static void on_last_wqe(ibv_qp* queue_pair) noexcept;

 private:
  bool post_copy(Wqe& wqe, ibv_send_wr& request) noexcept;

  DeviceContext& device_;
  QueuePair::Observer& observer_;
  DriverCalls driver_;
  std::uint32_t small_size_;
  std::uint32_t max_inline_ = 0;
  CqShare requests_cq_;
  CqShare receives_cq_;
  std::optional<BounceBuffer> bounce_;  // Where the inline data falls short of small_size_.
  bool could_receive_ = false;
  bool refused_to_stop_ = false;
  std::atomic<bool> reached_last_wqe_{false};
  OwnedQp queue_pair_;  // Last, so that its events end first.
};

}  // namespace dapl::verbs
