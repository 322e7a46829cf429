#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/util/non_copyable.hpp"

namespace dapl::soft {

constexpr const char* memory_is_gone = "registered memory is not mapped any more";

class ShmTransport;

/// A byte stream to the peer and one back, with one descriptor to sleep on. No call blocks.
/// All are made under the queue pair's lock.
class Transport : NonCopyable {
 public:
  enum class State { open, closed, failed };

  struct Traits {
    /// Whether what is written back to back is better held back and sent together.
    bool coalesces;
    /// How many bytes can reach the peer after flush, even if the peer's process does not run.
    std::size_t safe_bytes;
  };

  virtual ~Transport() = default;

  /// Null for another transport.
  virtual ShmTransport* as_shm() noexcept { return nullptr; }
  [[nodiscard]] const Traits& traits() const { return traits_; }
  /// The state is `closed` only after all that the peer sent has been read.
  [[nodiscard]] State state() const { return state_; }
  /// The cause, as a literal, once the transport has failed.
  [[nodiscard]] const char* failure() const { return failure_; }

  /// Both move what they can now, and return how much that was.
  virtual std::size_t write(std::span<const iovec> parts) noexcept = 0;
  virtual std::size_t read(std::span<std::byte> bytes) noexcept = 0;
  /// What has been written so far is to arrive even if the connection, or this process, ends.
  virtual void must_deliver() noexcept {}
  /// Ends a progress call. False if something that was written is still held back, for lack of room.
  virtual bool flush() noexcept = 0;

  [[nodiscard]] virtual int descriptor() const = 0;
  /// Arranges for the descriptor to become ready when there is input or, if wanted, room for output.
  /// Returns the epoll events to wait for.
  virtual std::uint32_t arm(bool wants_room) noexcept = 0;
  /// Says that a thread polls, so that the peer need not wake us. Returns the events that still matter.
  virtual std::uint32_t disarm() noexcept = 0;
  /// The descriptor was ready.
  virtual void acknowledge_wake() noexcept = 0;

 protected:
  explicit Transport(Traits traits) : traits_(traits) {}

  void set_closed() {
    if (state_ == State::open) state_ = State::closed;
  }
  void set_failed(const char* cause) {
    state_ = State::failed;
    failure_ = cause;
  }

 private:
  Traits traits_;
  State state_ = State::open;
  const char* failure_ = nullptr;
};

inline std::size_t total_size(std::span<const iovec> parts) {
  std::size_t size = 0;
  for (const iovec& part : parts) size += part.iov_len;
  return size;
}

}  // namespace dapl::soft
