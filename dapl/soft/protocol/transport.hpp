#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "common/util/non_copyable.hpp"
#include "dapl/soft/protocol/frame.hpp"
#include "dapl/soft/protocol/payload.hpp"

namespace dapl::soft {

constexpr const char* memory_is_gone = "registered memory is not mapped any more";

/// Carries frames to the peer and back. A frame moves in fragments: the
/// first has the whole header, and the last has the payload's whole tail.
///
/// No call blocks. All are made under the queue pair's lock.
class Transport : NonCopyable {
 public:
  enum class State { open, closed, failed };
  enum class Step { moved, blocked, denied };
  using Bytes = std::span<const std::byte>;

  virtual ~Transport() = default;

  /// Whether output is held back until `flush`, so that several frames can leave together.
  [[nodiscard]] virtual bool coalesces() const noexcept = 0;
  /// How many bytes can reach the peer after flush, even if the peer's process does not run.
  [[nodiscard]] virtual std::size_t safe_bytes() const noexcept = 0;

  /// What has been written and is not yet at the peer's host.
  [[nodiscard]] virtual std::size_t queued_bytes() const noexcept { return 0; }

  /// The state is `closed` only after all that the peer sent has been read.
  [[nodiscard]] State state() const { return state_; }
  /// The cause, as a literal, once the transport has failed.
  [[nodiscard]] const char* failure() const { return failure_; }

  // Output:

  /// Whether write_frame may follow.
  virtual bool has_room() noexcept = 0;
  /// Writes a first fragment. False, with nothing written, if a key does not allow it.
  virtual bool write_frame(const FrameHeader& header, Payload& payload, KeyCache& keys) noexcept = 0;
  /// Writes a further one.
  virtual Step write_payload(Payload& payload, KeyCache& keys) noexcept = 0;
  /// Whether the peer may have all of the payload already, which the next write_payload would then tell.
  [[nodiscard]] virtual bool is_in_rendezvous() const noexcept { return false; }
  /// What has been written so far is to arrive even if the connection, or this process, ends.
  virtual void must_deliver() noexcept {}
  /// Ends a progress call. False if something that was written is still held back, for lack of room.
  virtual bool flush() noexcept = 0;

  // Input:

  /// Reads the header of a first fragment, if one has come, and returns the payload's bytes in it.
  virtual std::optional<Bytes> peek_frame(FrameHeader& header) noexcept = 0;
  /// Frees what peek_frame has returned.
  virtual void consume(Bytes bytes) noexcept = 0;
  /// The frame that has come is likely to be answered.
  virtual void prepare_to_answer() noexcept {}
  /// So many more frames are likely to have come, and to be read soon.
  virtual void prefetch_frames(std::uint32_t /*count*/) noexcept {}
  /// Reads a further fragment.
  virtual Step read_payload(Payload& payload, KeyCache& keys) noexcept = 0;

  // For a transport that has no socket, and tells of its events through the ready map:

  /// Arranges to be visited when there is input or, if wanted, room for output. Returns whether there is
  /// some already that may bring no visit.
  virtual bool arm(bool /*wants_room*/) noexcept { return false; }
  /// Says that a thread polls this very transport.
  virtual void disarm() noexcept {}
  /// A visit begins.
  virtual void acknowledge_wake() noexcept {}

 protected:
  void set_closed() {
    if (state_ == State::open) state_ = State::closed;
  }
  void set_failed(const char* cause) {
    state_ = State::failed;
    failure_ = cause;
  }

 private:
  State state_ = State::open;
  const char* failure_ = nullptr;
};

}  // namespace dapl::soft
