#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "dapl/core/endpoint/dto_queue.hpp"
#include "dapl/core/endpoint/watermarks.hpp"

namespace dapl {

/// An endpoint's receives, and the watermarks on how many it holds. With an SRQ, only the watermarks apply.
class RecvQueue : NonCopyable {
 public:
  /// `observer` is called when the hard watermark has broken the connection.
  RecvQueue(EndpointContext& context, Evd* evd, QueuePair::Observer& observer);

  // Any thread, without the endpoint's lock:

  DAT_RETURN post(const PostArguments& arguments);
  /// As SendQueue's.
  bool try_fast_post(const Sge& sge) noexcept;
  DAT_RETURN finish_fast_post(const Sge& sge, DAT_DTO_COOKIE cookie) noexcept;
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
  /// Posts the early receives again, to the queue and queue pair that are to replace the present ones.
  void repost(DtoQueue& queue, QueuePair* queue_pair, const DAT_EP_ATTR& attributes) const;
  void swap_queue(std::unique_ptr<DtoQueue>& other) noexcept { queue_.swap(other); }
  /// The queue pair may receive from now on, and so can no longer be replaced.
  void end_early_receives() noexcept;
  void check_posted_receives() noexcept;

 private:
  /// A copy of a receive that is posted before the queue pair first has a peer.
  struct EarlyReceive {
    std::vector<Sge> segments;
    DAT_DTO_COOKIE cookie;
    unsigned flags;
  };

  DAT_RETURN post_early(WorkRequest& wr, const PostArguments& arguments) noexcept;
  void check_watermarks(std::uint32_t held, bool connected) noexcept;
  void report_soft_watermark() noexcept;

  EndpointContext& context_;
  QueuePair::Observer& observer_;
  Watermarks watermarks_;
  std::atomic<bool> soft_watermark_tripped_{false};
  CmThread::Task report_soft_watermark_;
  std::unique_ptr<DtoQueue> queue_;
  std::vector<EarlyReceive> early_receives_;
};

}  // namespace dapl
