#pragma once

#include <array>
#include <memory>

#include "dapl/core/endpoint/endpoint_context.hpp"
#include "dapl/core/endpoint/post_arguments.hpp"
#include "dapl/device/data_path.hpp"

namespace dapl {

/// What the send and the receive queue have alike: the WQEs, and the EVD that they complete on. A modify
/// replaces both together. Under the endpoint's lock.
///
/// A post makes one test of the endpoint's state, `is_open`. Whatever needs more, such as a watermark or the
/// end of the connection, closes the queue; the next post that finds nothing special opens it again.
class DtoQueue : NonCopyable {
 public:
  /// `srq_depth` is how many SRQ receives may complete besides the queue's own.
  DtoQueue(EndpointContext& context, Evd* consumers_evd, WorkQueue::Size size, DAT_COUNT srq_depth,
           DAT_COMPLETION_FLAGS flags, NotifyMode mode);

  [[nodiscard]] Evd& evd() const { return attachment_.evd(); }
  [[nodiscard]] Evd* consumers_evd() const { return hidden_evd_ ? nullptr : &evd(); }
  WorkQueue& wqes() { return wqes_; }
  CqeTranslator& translator() { return translator_; }

  /// UNSIGNALLED needs an endpoint that was made with that flag.
  [[nodiscard]] bool allows(unsigned flags) const { return (flags & refused_flags_) == 0; }

  /// Whether there is room, and an RC queue pair that `submit` may follow to with no further check.
  [[nodiscard]] bool is_open() const { return wqes_.outstanding() < open_capacity_; }
  void open() noexcept;
  void close() noexcept { open_capacity_ = 0; }
  /// False if the queue is full.
  [[nodiscard]] bool make_room() noexcept;

  /// Posts the tail, which has been filled, and hands it to the queue pair.
  template <typename Device>
  DAT_RETURN submit(Wqe& wqe, Opcode opcode) noexcept {
    auto& queue_pair = static_cast<typename Device::QueuePair&>(*context_.queue_pair());
    const std::uint32_t length = wqe.length;  // Another thread may complete a receive during its post.
    post(wqe, opcode);
    if (!(opcode == Opcode::receive ? queue_pair.post_receive(wqe) : queue_pair.post_request(wqe)))
        [[unlikely]] {
      return on_refused(wqe);
    }
    count_posted(opcode, length);
    return DAT_SUCCESS;
  }
  /// As `submit`, for a queue that has room and may be closed.
  DAT_RETURN submit_in_any_state(Wqe& wqe, Opcode opcode) noexcept;

  /// Posts the tail, and leaves the device to the caller.
  void post(Wqe& wqe, Opcode opcode) noexcept {
    wqes_.post(wqe);
    wqe.opcode = opcode;
    wqe.status = DAT_DTO_SUCCESS;
  }
  /// Posts the tail to be flushed, for an endpoint that has no queue pair.
  DAT_RETURN post_without_device(Wqe& wqe, Opcode opcode) noexcept;

  /// Whether no WQE is outstanding once the CQEs so far are reaped.
  bool is_idle() noexcept;
  [[nodiscard]] bool has_posted_since_reset() const { return wqes_.posted() != posted_before_reset_; }
  /// Whether the last WQE could succeed without a CQE.
  [[nodiscard]] bool ends_unsignalled() const;
  /// The count of WQEs up to the last one for which a stopped queue pair will give a CQE.
  [[nodiscard]] std::uint32_t count_to_flush() const;
  void flush() noexcept { evd().flush(wqes_); }
  /// For a new connection.
  void reset() noexcept;

 private:
  DAT_RETURN on_refused(Wqe& wqe) noexcept;

  void count_posted(Opcode opcode, std::uint32_t length) {
    static constexpr std::array by_opcode{
        DCNT_EP_POST_SEND,      DCNT_EP_POST_WRITE,    DCNT_EP_POST_READ,
        DCNT_EP_POST_RECV,      DCNT_EP_POST_SEND,     DCNT_EP_POST_WRITE_IMM,
        DCNT_EP_POST_FETCH_ADD, DCNT_EP_POST_CMP_SWAP, DCNT_EP_POST_SEND_UD};
    static_assert(by_opcode.size() == static_cast<std::size_t>(Opcode::bind));
    const std::size_t posts = by_opcode[static_cast<std::size_t>(opcode)];
    EndpointCounters& counters = context_.counters;
    counters[posts].add_locked();
    if (!is_atomic(opcode)) counters[posts + 1].add_locked(length);  // The byte counter follows.
  }

  EndpointContext& context_;
  std::uint32_t open_capacity_ = 0;
  unsigned refused_flags_;
  WorkQueue wqes_;
  CqeTranslator translator_;
  std::unique_ptr<Evd> hidden_evd_;  // If the consumer has given none.
  Evd::Attachment attachment_;
  std::uint32_t refused_ = 0;  // The last WQEs, which a queue pair in the error state would not take.
  std::uint32_t posted_before_reset_ = 0;
};

/// For a queue that was made with these completion flags.
inline NotifyMode notify_mode_for(DAT_COMPLETION_FLAGS flags) {
  return (flags & DAT_COMPLETION_UNSIGNALLED_FLAG) != 0 ? NotifyMode::unless_unsignalled : NotifyMode::always;
}

}  // namespace dapl
