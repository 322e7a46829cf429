#pragma once

#include <vector>

#include "dapl/soft/protocol/frame.hpp"
#include "dapl/soft/protocol/recv_queue.hpp"

namespace dapl::soft {

/// The half of a connection that carries out the peer's requests, and gives the peer its credit.
class Responder : NonCopyable {
 public:
  Responder(const QueuePairSpec& spec, SoftRecvQueue& receives, KeyCache& keys);

  void connect(bool peer_copies_directly) noexcept { peer_copies_directly_ = peer_copies_directly; }

  enum class Admission {
    place,  // The payload is to be placed, and then on_placed to be called.
    done,   // The request is carried out, or dropped with its payload.
    refuse,
    protocol_error,
  };
  /// These look at the header of a send, or of any other request. They set `destination` for `place`.
  Admission admit_send(const FrameHeader& header, Payload& destination) noexcept;
  Admission admit(const FrameHeader& header, Payload& destination) noexcept;
  /// False if the request fails even so.
  bool on_placed(const FrameHeader& header) noexcept;
  /// The same for a plain send, which cannot.
  void on_send_placed(const FrameHeader& header) noexcept;
  /// The payload's destination turned out to be forbidden.
  void on_denied(const FrameHeader& header) noexcept;
  /// For a request that was refused or denied.
  [[nodiscard]] const FrameHeader& failure_frame() const { return failure_; }

  [[nodiscard]] bool has_response() const { return responded_ != reads_admitted_; }
  /// The source of the answer to the oldest read or atomic.
  [[nodiscard]] Payload next_response() noexcept;
  void on_response_written() noexcept { ++responded_; }
  void on_response_denied() noexcept;

  /// Ends the dropping of requests that an RNR NAK begins.
  void on_retry() noexcept { drops_requests_ = false; }

  void on_credit_request(std::uint32_t waiting) noexcept;
  /// Whether the peer waits for our counters, so that they cannot wait for another frame.
  [[nodiscard]] bool owes_counters() const { return owes_ack_ || owes_credit(); }
  [[nodiscard]] bool owes_ack() const { return owes_ack_; }
  [[nodiscard]] bool owes_credit() const {
    return peer_stalled_at_ == announced_ && announced_ != receives_.posted();
  }
  [[nodiscard]] bool peer_awaits_receive() const {
    return peer_stalled_at_ == receives_.posted() && !peer_has_credit();
  }
  /// Whether the peer has used half of the credit that it could have.
  [[nodiscard]] bool peer_is_low_on_credit() const {
    const std::uint32_t unannounced = receives_.posted() - announced_;
    return unannounced != 0 && unannounced >= announced_ - receives_.consumed();
  }
  /// How many requests have needed an ACK or a response. The count wraps.
  [[nodiscard]] std::uint32_t answered_requests() const { return acks_requested_ + reads_admitted_; }
  /// Without the reads whose responses are still to be written. This wraps too.
  [[nodiscard]] std::uint32_t finished_requests() const { return executed_ - (reads_admitted_ - responded_); }

  void put_counters(FrameHeader& header) noexcept {
    announced_ = receives_.posted();
    header.receives = announced_;
    header.executed = executed_;
    header.flags |= std::exchange(owed_flags_, 0);
    owes_ack_ = false;
  }

 private:
  struct Read {
    Sge source;
    unsigned right;
    std::uint32_t frame_number;
    std::uint64_t old_value;  // An atomic's response.
  };

  [[nodiscard]] bool peer_has_credit() const { return receives_.consumed() != announced_; }
  [[nodiscard]] Read& read_number(std::uint32_t number) { return reads_[number & (reads_.size() - 1)]; }
  Admission not_ready() noexcept;
  Admission admit_write(const FrameHeader& header, Payload& destination) noexcept;
  Admission admit_in_place(const FrameHeader& header) noexcept;
  Admission admit_read(const FrameHeader& header) noexcept;
  Admission admit_atomic(const FrameHeader& header) noexcept;
  std::optional<Sge> target(const FrameHeader& header, unsigned right) noexcept;
  void queue_response(const FrameHeader& header, const Sge& source, unsigned right) noexcept;
  Admission refuse(Status peers_status) noexcept;
  bool note_details(const FrameHeader& header) noexcept;
  void count_executed(const FrameHeader& header) noexcept;

  KeyCache& keys_;
  SoftRecvQueue& receives_;
  bool peer_copies_directly_ = false;
  std::uint8_t owed_flags_ = 0;  // For the next frame.
  bool owes_ack_ = false;
  bool drops_requests_ = false;

  std::uint32_t executed_ = 0;
  std::uint32_t acks_requested_ = 0;
  std::uint32_t announced_ = 0;
  std::uint32_t peer_stalled_at_ = UINT32_MAX;  // What was announced when the peer last asked for credit.

  std::vector<Read> reads_;
  std::uint32_t max_reads_;
  std::uint32_t responded_ = 0;
  std::uint32_t reads_admitted_ = 0;

  Sge write_target_{};
  FrameHeader failure_;
};

}  // namespace dapl::soft
