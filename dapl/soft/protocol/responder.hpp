#pragma once

#include "dapl/soft/protocol/recv_queue.hpp"

namespace dapl::soft {

/// The half of a connection that carries out the peer's requests, and gives the peer its credit.
class Responder : NonCopyable {
 public:
  Responder(const QueuePairSpec& spec, SoftRecvQueue& receives, KeyCache& keys);

  /// As for the requester.
  void connect(DirectCopier* copier) noexcept { copier_ = copier; }

  /// Carries out a send that is all there. False, with nothing done, unless the first segment may take it.
  bool receive_at_once(std::span<const std::byte> payload) noexcept;

  struct Admission {
    enum class Action { execute, drop, refuse, protocol_error } action;
    /// For a request that is executed: where its payload goes, if it has one.
    const Payload* destination = nullptr;
  };
  /// Looks at a request's header. A request without a payload is carried out here.
  Admission admit(const FrameHeader& header) noexcept;
  /// False if the request fails even so.
  bool on_placed() noexcept;
  /// The payload's destination turned out to be forbidden.
  void on_denied() noexcept;
  /// For a request that was refused or denied.
  [[nodiscard]] const FrameHeader& failure_frame() const { return failure_; }

  [[nodiscard]] bool has_response() const { return responded_ != reads_admitted_; }
  /// The frame that answers the oldest read or atomic.
  const Payload& next_response(FrameHeader& header) noexcept;
  void on_response_written() noexcept { ++responded_; }
  void on_response_denied() noexcept;

  /// From an RNR NAK until the peer's retry.
  [[nodiscard]] bool drops_requests() const { return drops_requests_; }
  void on_retry() noexcept { drops_requests_ = false; }

  void on_credit_request(std::uint32_t waiting) noexcept;
  /// Whether the peer waits for our counters, so that they cannot wait for another frame.
  [[nodiscard]] bool owes_counters() const { return owes_ack_ || owes_credit(); }
  [[nodiscard]] bool owes_credit() const { return peer_awaits_credit_ && announced_ != receives_.posted(); }
  /// Whether the peer has used half of the credit that it could have.
  [[nodiscard]] bool peer_is_low_on_credit() const {
    const std::uint32_t unannounced = receives_.posted() - announced_;
    return unannounced != 0 && unannounced >= announced_ - receives_.consumed();
  }
  [[nodiscard]] std::uint32_t executed() const { return executed_; }

  template <typename Header>
  void put_counters(Header& header) noexcept {
    const std::uint32_t posted = receives_.posted();
    header.receives = posted;
    header.executed = executed_;
    header.flags |= std::exchange(owed_flags_, 0);
    if (announced_ != posted) peer_awaits_credit_ = false;
    announced_ = posted;
    owes_ack_ = false;
  }

 private:
  struct Read {
    Payload payload;
    std::uint32_t frame_number;
    std::uint64_t old_value;  // An atomic's response.
  };

  [[nodiscard]] bool peer_has_credit() const { return receives_.consumed() != announced_; }
  [[nodiscard]] bool is_send() const {
    return current_.kind == FrameKind::send || current_.kind == FrameKind::send_invalidate;
  }
  Admission not_ready() noexcept;
  Admission admit_send() noexcept;
  Admission admit_write() noexcept;
  Admission admit_share() noexcept;
  Admission admit_read() noexcept;
  Admission admit_atomic() noexcept;
  std::optional<Sge> target(unsigned right) noexcept;
  void queue_response(const Sge& source, unsigned right, bool is_copy) noexcept;
  Admission refuse(std::uint32_t frame_number, Status peers_status) noexcept;
  void complete_receive(Status status) noexcept;
  void count_executed() noexcept;

  KeyCache& keys_;
  DirectCopier* copier_ = nullptr;
  std::uint8_t owed_flags_ = 0;  // For the next frame.
  bool drops_requests_ = false;

  SoftRecvQueue& receives_;
  std::uint32_t announced_ = 0;
  bool peer_awaits_credit_ = false;

  WqeRing<Read> reads_;
  std::uint32_t max_reads_;
  std::uint32_t responded_ = 0;
  std::uint32_t reads_admitted_ = 0;

  FrameHeader current_;
  Sge write_segment_{};
  Payload write_target_;
  std::uint32_t executed_ = 0;
  bool owes_ack_ = false;
  FrameHeader failure_;
};

}  // namespace dapl::soft
