#pragma once

#include "dapl/soft/protocol/requester.hpp"
#include "dapl/soft/protocol/responder.hpp"
#include "dapl/soft/shm/shm_transport.hpp"

namespace dapl::soft {

/// The RC protocol of one connection: a requester and a responder over a transport. No call sleeps; whichever
/// thread holds the queue pair's lock progresses the protocol.
///
/// The member templates are compiled for ShmTransport, which leaves no virtual call in a message's path, and
/// for any Transport.
class RcProtocol : NonCopyable {
 public:
  RcProtocol(const QueuePairSpec& spec, std::uint32_t max_inline, SoftRecvQueue& receives, KeyCache& keys);

  /// `transport` must last until `drain` has returned true.
  void connect(Transport& transport, Requester::Peer peer) noexcept;
  [[nodiscard]] bool running() const { return phase_ <= Phase::refusing; }
  /// Null on another transport.
  [[nodiscard]] ShmTransport* shared_memory() const { return shm_; }

  /// Writes the request's frame, unless it has to wait. True if all of it is then in a ring, so that only a
  /// flush is owed, which any progress call makes. Otherwise finish_post must follow.
  bool post_request(Wqe& wqe) noexcept;
  void finish_post(Wqe& wqe) noexcept;
  /// Returns whether credit was sent.
  bool post_receive(Wqe& wqe) noexcept;

  /// How many frames a progress call may take. With `one`, what is not urgent is left for the next call,
  /// which the caller must schedule. With `few`, a lone frame is taken to be answered, and so brings the
  /// peer no frame of credit.
  enum class RecvLimit { one = 1, batch = 16, few = 32, all = 512 };
  /// Takes what has arrived, and sends what is due. Returns whether anything had arrived.
  bool progress(RecvLimit limit = RecvLimit::all) noexcept;
  /// Asks for the cache lines that the next message in either direction will need.
  void prefetch() const noexcept;
  void stop() noexcept;
  /// After stop: false while the peer may be copying. The requests are flushed only then.
  bool drain() noexcept;

  /// Moves, and wraps, whenever this end has done something that the peer had to wait for.
  [[nodiscard]] std::uint32_t awaited_requests() const {
    return responder_.answered_requests() + long_frames_;
  }
  [[nodiscard]] bool peer_is_low_on_credit() const { return running() && responder_.peer_is_low_on_credit(); }
  /// Whether a request waits for credit, which may be in the ring.
  [[nodiscard]] bool should_look_for_credit() const {
    return shm_ != nullptr && has_backlog_ && requester_.lacks_credit();
  }

  [[nodiscard]] QueuePair::Backlog backlog() const;

  // What the last call left for later:

  [[nodiscard]] bool is_in_mid_frame() const { return incoming_.left > 0; }
  [[nodiscard]] bool wants_room() const { return wants_room_; }
  /// Whether another progress call would have work at once.
  [[nodiscard]] bool has_more() const {
    return running() && (more_input_ || more_output_ || (!wants_room_ && responder_.owes_credit()));
  }
  /// Whether output is held back to be coalesced.
  [[nodiscard]] bool is_corked() const { return corked_; }

 private:
  enum class Phase {
    running,
    refusing,  // A request of the peer's has failed. Input is dropped, until the failure frame is sent.
    unconnected,
    draining,  // Stopped, but a direct copy of the peer's has not ended.
    stopped,
  };
  enum class Writing { request, response, other, failure };
  enum class Output { cork, flush, flush_with_credit };

  [[nodiscard]] WaitReason wait_reason() const;

  // Output:

  template <typename T>
  bool try_send(T& transport, Wqe& wqe, Opcode opcode) noexcept;
  bool try_send_on_any(Wqe& wqe, Opcode opcode) noexcept;
  void try_copy(Wqe& wqe) noexcept;
  template <typename T>
  bool write_frame(T& transport, Frame& frame, Writing what) noexcept;
  void on_written(Writing what) noexcept;
  void on_source_denied(Writing what, bool has_begun) noexcept;
  [[nodiscard]] bool owes_counters(Output output) const;
  [[nodiscard]] bool has_frames() const;
  void send(Output output) noexcept;
  Transport::Step resume_frame() noexcept;
  bool begin_frame(Output output, Budget& budget) noexcept;
  bool begin_request(Requester::Next next, Frame& frame, Budget& budget) noexcept;
  void begin(Writing what, Frame& frame, Budget& budget) noexcept;

  // Input:

  template <typename T>
  bool progress(T& transport, RecvLimit limit) noexcept;
  bool progress_on_any(RecvLimit limit) noexcept;
  // These three return how many frames' worth they have taken.
  template <typename T>
  int receive_frame(T& transport, RecvLimit limit) noexcept;
  int place_any(Transport::Bytes bytes, Payload destination) noexcept;
  int receive_rest() noexcept;
  bool accept_counters() noexcept;
  bool on_flags() noexcept;
  /// Acts on a header that is not a send's, and returns where its payload goes.
  Payload dispatch() noexcept;
  Payload not_placed(Responder::Admission admission) noexcept;
  template <typename T>
  bool place(T& transport, Transport::Bytes bytes, Payload destination) noexcept;
  void on_placed() noexcept;
  void on_destination_denied() noexcept;

  void refuse() noexcept;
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
  Payload incoming_;  // The rest of that frame.
  std::uint32_t long_frames_ = 0;
  bool more_input_ = false;

  /// Whether a new request has to wait for `send`: behind other frames, or since the protocol does not run.
  bool has_backlog_ = true;
  bool wants_room_ = false;
  bool corked_ = false;
  Payload outgoing_;  // The rest of the last frame.
  Writing writing_ = Writing::other;
  bool outgoing_must_arrive_ = false;
  unsigned posts_since_progress_ = 0;
  unsigned last_burst_ = 0;

  bool more_output_ = false;
};

}  // namespace dapl::soft
