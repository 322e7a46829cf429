#pragma once

#include "dapl/soft/protocol/transport.hpp"
#include "dapl/soft/shm/grants.hpp"
#include "dapl/soft/shm/ring_reader.hpp"
#include "dapl/soft/shm/ring_writer.hpp"

/// A large fragment takes one copy, from the writer's memory to the reader's. The writer grants its buffer,
/// and puts the address into the ring. The reader copies the front, and meanwhile offers the back to a writer
/// that polls. It takes back an offer that has not been claimed, and stores the frame's tail last.
///
/// What cannot be copied so, for whatever reason, then comes through the ring.
namespace dapl::soft {

class RendezvousWriter : NonCopyable {
 public:
  /// From this size on, a system call costs less than the second copy, if the reader polls.
  static constexpr std::uint32_t min_size = std::uint32_t{12} << 10;

  /// Without a `copier`, no payload suits.
  RendezvousWriter(const ShmChannel& channel, RingWriter& ring, DirectCopier* copier);

  /// Whether the payload's next fragment should be a rendezvous. Its memory has then been granted.
  bool suits(const Payload& payload, KeyCache& keys) noexcept;
  /// The same for a frame's first. `peers_requests` is the count in its header.
  bool suits_frame(Payload payload, KeyCache& keys, std::uint32_t peers_requests) noexcept;
  /// Needs a slot.
  void begin(Payload payload) noexcept;
  [[nodiscard]] bool is_pending() const { return size_ != 0; }
  /// Whether `resume` has something to do.
  [[nodiscard]] bool is_due() const;
  Transport::Step resume(Payload& payload, KeyCache& keys) noexcept;
  /// That many bytes have gone through the ring.
  void on_written(std::uint32_t size) noexcept { owed_to_ring_ -= std::min(owed_to_ring_, size); }

 private:
  void push(Payload payload, KeyCache& keys) noexcept;

  const ShmChannel& channel_;
  RingWriter& ring_;
  RendezvousState& state_;
  DirectCopier* copier_;
  std::uint32_t size_ = 0;
  std::uint32_t owed_to_ring_ = 0;
  std::uint32_t peers_requests_ = 0;
  bool is_one_way_ = false;  // The peer has made no request since the last such frame.
};

class RendezvousReader : NonCopyable {
 public:
  enum class Step { moved, blocked, denied, faulted, damaged };

  RendezvousReader(const ShmChannel& channel, RingReader& ring, DirectCopier* copier);

  /// For a slot that has a source, until that has been consumed.
  Step read(const RingSlot& slot, Payload& payload, KeyCache& keys) noexcept;
  [[nodiscard]] bool has_offered() const { return has_offered_; }
  /// Whether the writer is copying its part, and will say when it is done.
  [[nodiscard]] bool awaits_writer() const;
  /// Stores a fragment that has come through the ring, but no byte that a rendezvous has stored before.
  bool scatter(Payload& payload, KeyCache& keys, std::span<const std::byte> bytes) noexcept;
  /// Tells a writer that sleeps of a rendezvous that has ended.
  void flush() noexcept {
    if (owes_wake_) [[unlikely]] {
      owes_wake_ = false;
      ring_.wake_writer();
    }
  }

 private:
  enum class Part { missing, copied, denied, faulted };

  Part begin(const Payload& payload, KeyCache& keys) noexcept;
  bool offer(const Payload& payload, KeyCache& keys) noexcept;
  Part pull(Payload payload, KeyCache& keys, std::uint32_t begin, std::uint32_t end) noexcept;
  Step finish(Payload& payload, KeyCache& keys, Part back) noexcept;

  const ShmChannel& channel_;
  RingReader& ring_;
  RendezvousState& state_;
  DirectCopier* copier_;

  RendezvousSource source_{};
  std::uint32_t body_size_ = 0;  // Without the frame's tail.
  std::uint32_t front_size_ = 0;
  Part front_ = Part::missing;
  bool has_offered_ = false;
  bool owes_wake_ = false;

  // Of the bytes to come through the ring, `gap_` are to be stored, and the `placed_` after them are not.
  std::uint32_t gap_ = 0;
  std::uint32_t placed_ = 0;
};

}  // namespace dapl::soft
