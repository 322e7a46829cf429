#pragma once

#include "dapl/soft/progress/recv_batcher.hpp"
#include "dapl/soft/protocol/requester.hpp"
#include "dapl/soft/protocol/responder.hpp"
#include "dapl/soft/shm/shm_transport.hpp"

namespace dapl::soft {

/// The RC protocol of one connection: a requester and a responder over a transport. No call sleeps or locks;
/// whichever thread holds the queue pair's lock progresses the protocol.
class RcProtocol : NonCopyable {
 public:
  RcProtocol(const QueuePairSpec& spec, std::uint32_t max_inline, SoftRecvQueue& receives, KeyCache& keys);

  /// `transport` and `copier` must last until `drain` has returned true.
  void connect(Transport& transport, Requester::Peer peer, DirectCopier* copier) noexcept;
  [[nodiscard]] bool running() const { return phase_ == Phase::running || phase_ == Phase::refusing; }

  /// False, with nothing done, unless a send can go into the ring whole and complete. Needs no later progress
  /// call.
  bool send_at_once(const WorkRequest& wr) noexcept;
  void post_request(const WorkRequest& wr) noexcept;
  /// Returns whether credit was sent.
  bool post_receive(const WorkRequest& wr) noexcept;

  /// With one_message, what is not urgent is left for the next progress call, which the caller must schedule.
  enum class RecvLimit { all, one_message };
  /// Takes what has arrived, and sends what is due. Returns whether anything had arrived.
  bool progress(RecvLimit limit = RecvLimit::all) noexcept;
  enum class PollResult { nothing, message, needs_progress };
  /// Receives one message, if there is no other work. The caller schedules the next progress call.
  PollResult poll_one() noexcept;
  void stop() noexcept;
  /// After stop: false while the peer may be copying. The requests are flushed only then.
  bool drain() noexcept;

  /// How many of the peer's requests have been carried out. The count wraps.
  [[nodiscard]] std::uint32_t executed() const { return responder_.executed(); }
  /// Whether a send that is posted now would wait for credit, which may be in the ring.
  [[nodiscard]] bool should_look_for_credit() const { return shm_ != nullptr && requester_.lacks_credit(); }

  // What the last call left for later:

  [[nodiscard]] bool wants_room() const { return wants_room_; }
  /// Whether another progress call would have work at once.
  [[nodiscard]] bool has_more() const {
    return more_input_ || more_output_ || (!wants_room_ && responder_.owes_credit());
  }
  /// Whether output is held back to be coalesced.
  [[nodiscard]] bool is_corked() const { return corked_; }

 private:
  enum class Phase {
    unconnected,
    running,
    refusing,  // A request of the peer's has failed. Input is dropped, until the failure frame is sent.
    draining,  // Stopped, but a direct copy of the peer's has not ended.
    stopped,
  };
  enum class Writing { request, response, other, failure };
  enum class Output { cork, flush, flush_with_credit };

  /// False, with nothing done, unless the next slot holds a whole send that its receive's first segment can
  /// take.
  bool receive_at_once() noexcept;

  bool receive(RecvLimit limit) noexcept;
  bool read_header() noexcept;
  void dispatch() noexcept;
  Step place_payload(Budget& budget) noexcept;
  void drop_input() noexcept;

  [[nodiscard]] bool owes_counters(Output output) const;
  [[nodiscard]] bool has_output(Output output) const;
  void send(Output output) noexcept;
  bool begin_frame(Output output, Budget& budget) noexcept;
  bool begin_request(Budget& budget) noexcept;
  void begin(Writing what, FrameHeader header, const Payload* payload) noexcept;
  Step write_frame(Budget& budget) noexcept;

  /// `cause` is null if the peer closed the connection.
  void end(const char* cause) noexcept;

  KeyCache& keys_;
  QueuePair::Observer& observer_;
  SoftRecvQueue& receives_;
  Requester requester_;
  Responder responder_;
  Transport* transport_ = nullptr;
  ShmTransport* shm_ = nullptr;  // transport_, if that is shared memory.
  Phase phase_ = Phase::unconnected;

  FrameHeader header_;
  std::size_t header_read_ = 0;
  PayloadReader reader_;
  RecvBatcher batcher_;

  FrameWriter writer_;
  Writing writing_ = Writing::other;
  unsigned posts_since_progress_ = 0;

  bool wants_room_ = false;
  bool more_input_ = false;
  bool more_output_ = false;
  bool corked_ = false;
};

}  // namespace dapl::soft
