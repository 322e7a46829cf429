#pragma once

#include <optional>

#include "dapl/soft/progress/completion_queue.hpp"
#include "dapl/soft/protocol/payload.hpp"
#include "dapl/soft/protocol/wqe_ring.hpp"
#include "dapl/soft/shm/grants.hpp"

namespace dapl::soft {

/// The half of a connection that carries out this end's requests, and completes them in order.
class Requester : NonCopyable {
 public:
  Requester(const QueuePairSpec& spec, std::uint32_t max_inline, KeyCache& keys);

  struct Peer {
    std::uint32_t reads_in;
    bool has_srq;  // The peer may then answer RNR NAK, so every request is kept until it is acknowledged.
  };
  /// `copier` is null if this connection has no direct copies.
  void connect(const Transport::Traits& transport, Peer peer, DirectCopier* copier) noexcept;

  void post(const WorkRequest& wr) noexcept;
  /// Frees the buffer of the last request, if it is small and may still be needed; as verbs' inline data
  /// does.
  void keep_last_inline() noexcept;

  [[nodiscard]] bool has_unsent() const { return next_ != posted_; }

  /// Whether a send would have nothing before it, and so could go into a ring and complete without being
  /// posted.
  [[nodiscard]] bool may_send_at_once() const {
    return oldest_ == posted_ && sends_ != peers_receives_ && !peer_has_srq_;
  }
  [[nodiscard]] bool lacks_credit() const { return sends_ == peers_receives_; }
  void on_sent_at_once(const WorkRequest& wr) noexcept;

  enum class Next {
    nothing,
    frame,           // `header` and `payload` are to be written.
    credit_request,  // A request waits for the peer to post a receive, and `header` tells the peer so.
    denied,          // A direct copy has failed, since its local key is wrong,
    faulted,         // or since memory is not mapped.
  };
  /// Makes the direct copies that are due, and finds the next frame. Not while one of ours is being written.
  Next next(FrameHeader& header, const Payload*& payload, Budget& budget) noexcept;

  /// The frame from `next` is in the transport.
  void on_written() noexcept { written_ = sent_; }
  /// The transport has sent all that was written.
  void on_flushed() noexcept {
    if (std::exchange(released_, written_) != written_) complete_finished();
  }
  /// False if the peer's counters are impossible.
  bool on_counters(std::uint32_t receives, std::uint32_t executed) noexcept;

  /// Goes back to the request that was refused. False if there can be none.
  bool on_rnr_nak() noexcept;
  void on_share_declined() noexcept { shares_copies_ = false; }

  /// Where the next response goes, or null if no request awaits one of this length.
  const Payload* expect_response(std::uint32_t length) noexcept;
  void on_response() noexcept;

  /// These set the status with which one request completes when the connection ends.
  void fail_frame(std::uint32_t frame_number, Status status) noexcept;
  void fail_last_frame(Status status) noexcept { fail_frame(sent_, status); }
  void fail_response(Status status) noexcept { requests_[responding_].failure = status; }
  /// Completes all that has not finished, as flushed, or with the status that was set.
  void flush() noexcept;

 private:
  /// What has to happen before a request is finished.
  enum class Awaits : std::uint8_t { start, release, execution, response, nothing };

  struct Request {
    void* id;
    Payload payload;
    std::uint64_t remote_address;
    std::uint64_t operand;  // Or the immediate data.
    std::uint64_t expected;
    std::uint32_t rkey;
    std::uint32_t frame_number;
    std::uint32_t copied;  // Directly.
    Status failure;
    Opcode opcode;
    Awaits awaits;
    bool signalled;
    bool solicited;
    bool fenced;
    bool asked_for_access;
  };

  /// Nothing of ours is under way, so a direct copy overtakes nothing.
  [[nodiscard]] bool quiet() const { return executed_ == sent_ && reads_ == 0; }
  [[nodiscard]] bool finished(const Request& request) const;
  void complete_finished() noexcept;

  enum class Direct { copied, busy, unavailable, failed, sharing };
  [[nodiscard]] bool goes_directly(const Request& request) const;
  [[nodiscard]] std::uint32_t receives_wanted() const;
  void finish_next() noexcept;
  Direct copy_directly(Request& request, FrameHeader& header, Budget& budget) noexcept;
  bool share(const Request& request, FrameHeader& header) noexcept;
  Next frame_for(Request& request, FrameHeader& header, const Payload*& payload) noexcept;
  Next frame_for_part(Request& request, FrameHeader& header, const Payload*& payload) noexcept;

  SoftCompletionQueue& completions_;
  KeyCache& keys_;
  std::uint32_t max_inline_;
  std::uint32_t max_reads_;
  std::size_t safe_bytes_ = 0;
  bool peer_has_srq_ = false;
  DirectCopier* copier_ = nullptr;
  bool shares_copies_ = true;
  /// The bytes of the next request that the target is copying, while this end copies those before them.
  struct Share {
    std::uint32_t begin;
    std::uint32_t end;
  };
  std::optional<Share> share_;
  Payload part_;  // Of the next request, while a frame carries just that.

  // Requests, by the number of their posting.
  WqeRing<Request> requests_;
  std::uint32_t oldest_ = 0;
  std::uint32_t next_ = 0;
  std::uint32_t posted_ = 0;
  std::uint32_t responding_ = 0;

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
