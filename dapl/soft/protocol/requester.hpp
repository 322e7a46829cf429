#pragma once

#include <optional>

#include "dapl/soft/progress/completion_queue.hpp"
#include "dapl/soft/protocol/frame.hpp"
#include "dapl/soft/protocol/payload.hpp"
#include "dapl/soft/shm/grants.hpp"

namespace dapl::soft {

struct Frame {
  FrameHeader header;
  Payload payload{};
};

/// The half of a connection that carries out the WQEs of the send queue, and completes them in order.
///
/// Where a call takes an opcode, that is the WQE's. A post knows it at compile time.
class Requester : NonCopyable {
 public:
  Requester(const QueuePairSpec& spec, std::uint32_t max_inline, KeyCache& keys);

  /// Inline data takes the place of a request's SGEs: one SGE that points to the data, and then the bytes.
  static constexpr std::uint32_t segments_for_inline(std::uint32_t size) {
    return static_cast<std::uint32_t>(1 + (size + sizeof(Sge) - 1) / sizeof(Sge));
  }

  struct Peer {
    std::uint32_t reads_in;
    bool has_srq;  // The peer may then answer RNR NAK, so every request is kept until it is acknowledged.
  };
  /// `copier` is null if this connection has no direct copies.
  void connect(Peer peer, DirectCopier* copier) noexcept;

  // Sending:

  static void on_posted(Wqe& wqe) noexcept;
  [[nodiscard]] bool has_unsent() const { return next_ != &wqes_.tail(); }
  [[nodiscard]] const Wqe* tail() const { return &wqes_.tail(); }
  [[nodiscard]] bool lacks_credit() const { return sends_ == peers_receives_; }
  [[nodiscard]] bool awaits_credit() const {
    return has_unsent() && uses_receive(next_->opcode) && lacks_credit();
  }
  [[nodiscard]] std::uint32_t count_unfinished() const {
    return wqes_.has_unfinished() ? wqes_.posted() - wqes_.first_unfinished().number + 1 : 0;
  }

  enum class Action { send_frame, copy_directly, request_credit, finish, wait };
  /// What the first unsent request needs now.
  [[nodiscard]] Action action_for(const Wqe& wqe, Opcode opcode) const noexcept;
  /// Takes Action::send_frame. `safe_bytes` is the transport's.
  Frame frame_for(Wqe& wqe, Opcode opcode, std::size_t safe_bytes) noexcept;

  enum class Next {
    nothing,
    frame,           // Of a request, or of a step in one.
    credit_request,  // A request waits for the peer to post a receive, and the frame tells the peer so.
    denied,          // A direct copy has failed, since its local key is wrong,
    faulted,         // or since memory is not mapped.
  };
  /// Takes Action::copy_directly. Empty once there is another action to take.
  std::optional<Next> transfer_directly(Wqe& wqe, Frame& frame, Budget& budget) noexcept;
  /// Takes the actions that are due, up to one that needs a frame. Not while a frame is being written.
  Next next(Frame& frame, std::size_t safe_bytes, Budget& budget) noexcept;

  /// The frame of a request is in the transport.
  void on_written() noexcept { written_ = sent_; }
  /// The transport has sent all that was written.
  void on_flushed() noexcept {
    if (std::exchange(released_, written_) != written_) complete_finished();
  }
  /// The same, where only the frame of `wqe` is new.
  void on_flushed(Wqe& wqe) noexcept;

  /// Whether the last request may still need its buffer.
  [[nodiscard]] bool holds_buffer() const { return peer_has_srq_ || written_ != sent_ || has_unsent(); }
  [[nodiscard]] bool peer_has_srq() const { return peer_has_srq_; }
  /// Frees the buffer of the last request if that is small, as verbs' inline data does.
  void keep_inline(Wqe& wqe) noexcept;
  static Payload payload_of(Wqe& wqe) noexcept;

  // What the peer says:

  /// False if the peer's counters are impossible.
  bool on_counters(std::uint32_t receives, std::uint32_t executed) noexcept;
  /// Goes back to the request that was refused. False if there can be none.
  bool on_rnr_nak() noexcept;
  /// Where the next response goes, unless no request awaits one of this length.
  std::optional<Payload> expect_response(std::uint32_t length) noexcept;
  void on_response() noexcept;

  // The end:

  /// These set the status with which one request completes when the connection ends.
  void fail_frame(std::uint32_t frame_number, Status status) noexcept;
  void fail_last_frame(Status status) noexcept { fail_frame(sent_, status); }
  void fail_response(Status status) noexcept { responding_->fail(status); }
  /// Completes all that has not finished, as flushed, or with the status that was set.
  void flush() noexcept;

 private:
  /// A WQE's `device.stage`.
  enum Stage : std::uint8_t {
    unsent,
    asked_for_access,
    awaits_release,
    awaits_execution,
    awaits_response,
    finished
  };

  /// Nothing of ours is under way, so a direct copy overtakes nothing.
  [[nodiscard]] bool quiet() const { return executed_ == sent_ && reads_ == 0; }
  [[nodiscard]] bool has_finished(const Wqe& wqe) const;
  void complete_first() noexcept;
  void complete_finished() noexcept;
  void finish_next() noexcept;
  Next request_credit(Frame& frame) noexcept;

  enum class Direct { copied, busy, unavailable, failed };
  [[nodiscard]] bool goes_directly(const Wqe& wqe, Opcode opcode) const noexcept;
  Direct copy_directly(Wqe& wqe, Budget& budget) noexcept;
  Next frame_for_rest(Wqe& wqe, Frame& frame, std::size_t safe_bytes) noexcept;
  Next frame_for_part(Wqe& wqe, Frame& frame) noexcept;

  WorkQueue& wqes_;
  SoftCompletionQueue& completions_;
  KeyCache& keys_;
  std::uint32_t max_inline_;
  std::uint32_t max_reads_;
  bool peer_has_srq_ = false;

  DirectCopier* copier_ = nullptr;

  Wqe* next_ = nullptr;  // The first that is unsent, or the tail.
  Wqe* responding_ = nullptr;

  // Request frames, each count behind the one before.
  std::uint32_t sent_ = 0;
  std::uint32_t written_ = 0;
  std::uint32_t released_ = 0;
  std::uint32_t executed_ = 0;

  std::uint32_t sends_ = 0;  // And whatever else uses a receive.
  std::uint32_t peers_receives_ = 0;
  bool credit_requested_ = false;
  bool owes_retry_ = false;
  std::uint32_t reads_ = 0;           // And atomics.
  std::size_t unexecuted_bytes_ = 0;  // Since the peer last caught up.
};

}  // namespace dapl::soft
