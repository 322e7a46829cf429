#pragma once

#include <atomic>

#include "dapl/device.hpp"
#include "dapl/verbs/driver_calls.hpp"
#include "dapl/verbs/owned.hpp"
#include "dapl/verbs/port.hpp"
#include "dapl/verbs/work_requests.hpp"

namespace dapl::verbs {

/// What a device's queue pairs share.
struct DeviceContext {
  Port& port;
  std::uint32_t max_inline;
  bool has_atomics;
  /// Whether a queue pair with an SRQ must stay until IBV_EVENT_QP_LAST_WQE_REACHED.
  bool awaits_last_wqe;
};

/// What both kinds of queue pair do alike. It starts in the state INIT.
class NativeQueuePair : Pinned {
 public:
  /// The handshake does not carry it.
  static constexpr std::uint32_t first_packet_number = 1;

  /// It takes as much inline data as the adapter allows, up to the device's setting.
  NativeQueuePair(DeviceContext& device, const QueuePairSpec& spec, ibv_qp_type type);

  [[nodiscard]] ibv_qp* get() const { return queue_pair_.get(); }
  [[nodiscard]] Port& port() const { return device_.port; }

  /// The flag for a payload that can be copied into the request. A fenced one may still await a read.
  [[nodiscard]] unsigned inline_flag(const Work& work) const {
    return work.length <= max_inline_ && work.length > 0 && !work.fenced ? unsigned{IBV_SEND_INLINE} : 0;
  }
  bool post(ibv_send_wr& request) const { return driver::post_send(get(), request); }
  [[nodiscard]] bool post_receive(const Work& work) const {
    ibv_recv_wr receive = receive_for(work);
    return driver::post_recv(get(), receive);
  }
  void stop() noexcept;
  [[nodiscard]] QueuePair::Drain drain() const noexcept;
  void modify(ibv_qp_attr& attributes, int mask);

  // On the HCA's thread:
  [[nodiscard]] QueuePairAddress address() const;
  [[nodiscard]] ibv_ah_attr path_to(const QueuePairAddress& peer) const;

  // On the device's thread, before it acknowledges the event: destroying `queue_pair` waits for that.
  static void on_error(ibv_qp* queue_pair, const char* cause) noexcept;
  static void on_last_wqe(ibv_qp* queue_pair) noexcept;

 private:
  DeviceContext& device_;
  QueuePair::Observer& observer_;
  std::uint32_t max_inline_;
  bool could_receive_ = false;
  bool refused_to_stop_ = false;
  std::atomic<bool> reached_last_wqe_{false};
  OwnedQp queue_pair_;  // Last, so that its events end first.
};

}  // namespace dapl::verbs
