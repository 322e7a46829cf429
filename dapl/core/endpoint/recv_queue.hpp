#pragma once

#include <atomic>
#include <memory>

#include "dapl/core/endpoint/dto_queue.hpp"
#include "dapl/core/endpoint/watermarks.hpp"

namespace dapl {

/// An endpoint's receives, and the watermarks on how many it holds. With an SRQ, only the watermarks apply.
class RecvQueue : NonCopyable {
 public:
  /// `observer` is called when the hard watermark has broken the connection.
  RecvQueue(EndpointContext& context, Evd* evd, QueuePair::Observer& observer);

  // Any thread, without the endpoint's lock:

  template <typename Device>
  DAT_RETURN post(const PostArguments& arguments) noexcept {
    const typename Device::Guard guard(context_.lock);
    DtoQueue& queue = *queue_;
    Wqe& wqe = queue.wqes().tail();
    if (const DAT_RETURN refusal = arguments.fill(wqe, static_cast<DAT_COUNT>(queue.wqes().size().segments)))
      return context_.srq ? srq_is_in_use : refusal;
    if (!queue.allows(arguments.flags))
      return context_.srq ? srq_is_in_use : bad_argument(arguments.flags_position);
    if (!queue.is_open()) [[unlikely]] {
      return check_state_and_submit(wqe);
    }
    return queue.submit<Device>(wqe, Opcode::receive);
  }
  /// How many receives the endpoint holds, or DAT_VALUE_UNKNOWN.
  DAT_COUNT held();
  /// Under an EVD's lock: the endpoint has taken a receive of its SRQ.
  void on_srq_receive() noexcept { check_watermarks(1, true); }

  // On the CM thread, without the endpoint's lock:

  void set_watermarks(DAT_COUNT soft, std::optional<DAT_COUNT> hard);
  /// For a modify.
  [[nodiscard]] std::unique_ptr<DtoQueue> make_queue(Evd* evd, const DAT_EP_ATTR& attributes) const;

  // Under the endpoint's lock:

  [[nodiscard]] DtoQueue& queue() const { return *queue_; }
  bool is_idle() noexcept;
  /// Posts the receives again, to the queue and queue pair that are to replace the present ones.
  void repost(DtoQueue& queue, QueuePair* queue_pair, const DAT_EP_ATTR& attributes) const;
  void swap_queue(std::unique_ptr<DtoQueue>& other) noexcept { queue_.swap(other); }
  void check_posted_receives() noexcept;

 private:
  static constexpr DAT_RETURN srq_is_in_use = failure(DAT_INVALID_STATE, DAT_INVALID_STATE_SRQ_IN_USE);

  DAT_RETURN check_state_and_submit(Wqe& wqe) noexcept;
  void check_watermarks(std::uint32_t held, bool connected) noexcept;
  void report_soft_watermark() noexcept;

  EndpointContext& context_;
  QueuePair::Observer& observer_;
  Watermarks watermarks_;
  std::atomic<bool> soft_watermark_tripped_{false};
  CmThread::Task report_soft_watermark_;
  std::unique_ptr<DtoQueue> queue_;
};

}  // namespace dapl
