#pragma once

#include <array>
#include <functional>
#include <memory>

#include "dapl/core/endpoint/endpoint_context.hpp"
#include "dapl/core/endpoint/post_arguments.hpp"

namespace dapl {

/// What the send and the receive queue have alike: the WQEs, and the EVD that they complete on. A modify
/// replaces both together. Under the endpoint's lock.
class DtoQueue : NonCopyable {
 public:
  using DevicePost = bool (QueuePair::*)(const WorkRequest&);

  /// `srq_depth` is how many SRQ receives may complete besides the queue's own.
  DtoQueue(EndpointContext& context, Evd* consumers_evd, DAT_COUNT depth, DAT_COUNT srq_depth,
           NotifyMode mode);

  [[nodiscard]] Evd& evd() const { return attachment_.evd(); }
  [[nodiscard]] Evd* consumers_evd() const { return hidden_evd_ ? nullptr : &evd(); }
  WorkQueue& wqes() { return wqes_; }

  [[nodiscard]] bool has_free_wqe() noexcept;
  /// Whether post_to_device may follow with no further check of the queue.
  [[nodiscard]] bool can_post_at_once() const {
    return context_.queue_pair() != nullptr && !hidden_evd_ && !wqes_.full();
  }

  DAT_RETURN post(DevicePost device_post, WorkRequest& wr, const PostArguments& arguments);

  /// Commits the prepared WQE, unless the device refuses it.
  [[gnu::always_inline]] DAT_RETURN post_to_device(DevicePost device_post, const WorkRequest& wr) {
    const Opcode opcode = wr.opcode;  // The compiler may know the value, but would reload it after the call.
    if (!std::invoke(device_post, context_.queue_pair(), wr)) [[unlikely]] {
      if (!context_.queue_pair()->has_stopped()) return device_refused;
      ++refused_;  // The connection is ending, and its flush will cover this WQE.
    }
    wqes_.commit();
    count_posted(opcode, wr.length);
    return DAT_SUCCESS;
  }
  /// Commits the prepared WQE to be flushed, for an endpoint that has no queue pair.
  DAT_RETURN post_without_device() noexcept;

  /// Whether no WQE is outstanding once the CQEs so far are reaped.
  bool is_idle() noexcept;
  [[nodiscard]] bool has_posted_since_reset() const { return wqes_.posted() != posted_before_reset_; }
  /// The count of WQEs up to the last one for which a stopped queue pair will give a CQE.
  [[nodiscard]] std::uint32_t count_to_flush() const {
    return wqes_.up_to_signalled(wqes_.posted() - refused_);
  }
  void flush() noexcept { evd().flush(wqes_); }
  /// For a new connection.
  void reset() noexcept;

 private:
  [[gnu::always_inline]] void count_posted(Opcode opcode, std::uint32_t length) {
    static constexpr std::array by_opcode{
        DCNT_EP_POST_SEND,      DCNT_EP_POST_WRITE,    DCNT_EP_POST_READ,
        DCNT_EP_POST_RECV,      DCNT_EP_POST_SEND,     DCNT_EP_POST_WRITE_IMM,
        DCNT_EP_POST_FETCH_ADD, DCNT_EP_POST_CMP_SWAP, DCNT_EP_POST_SEND_UD};
    static_assert(by_opcode.size() == static_cast<std::size_t>(Opcode::bind));
    const std::size_t posts = by_opcode[static_cast<std::size_t>(opcode)];
    context_.counters[posts].add_locked();
    if (!is_atomic(opcode)) context_.counters[posts + 1].add_locked(length);  // The byte counter follows.
  }

  EndpointContext& context_;
  std::unique_ptr<Evd> hidden_evd_;  // If the consumer has given none.
  Evd::Attachment attachment_;
  WorkQueue wqes_;
  std::uint32_t refused_ = 0;  // The last WQEs, which a queue pair in the error state would not take.
  std::uint32_t posted_before_reset_ = 0;
};

/// For a queue that was made with these completion flags.
inline NotifyMode notify_mode_for(DAT_COMPLETION_FLAGS flags) {
  return (flags & DAT_COMPLETION_UNSIGNALLED_FLAG) != 0 ? NotifyMode::unless_unsignalled : NotifyMode::always;
}

}  // namespace dapl
