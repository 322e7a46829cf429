#pragma once

#include <span>

#include "common/sys/tsan_ordering.hpp"
#include "dapl/soft/shm/segment.hpp"

namespace dapl::soft {

class SegmentTable;

/// One end of a connection's part of a segment. A SegmentTable makes it. Its destruction is the disconnect.
class ShmChannel : ShmSegment::User, NonCopyable {
 public:
  /// What the passive end tells the active one.
  struct Place {
    std::uint64_t segment;  // The inode.
    std::uint32_t channel;
    std::uint32_t state;  // Which tells this use of the channel from earlier ones.
  };
  /// The two queue pairs', in their HCAs' ready maps.
  struct ReadyIds {
    std::uint32_t own;
    std::uint32_t peers;
  };
  struct Ring {
    RingHead& head;
    RingBody& body;
    GrantTable grants;
  };

  /// Under the table's mutex. With a `state`, joins the channel, and throws if it has had another since.
  ShmChannel(SegmentTable& table, ShmSegment& segment, std::uint32_t channel, ReadyIds ids,
             std::optional<std::uint32_t> state);
  ~ShmChannel();

  [[nodiscard]] Place place() const { return {segment_.file().inode(), channel_, first_state_}; }
  [[nodiscard]] ShmSegment& segment() const { return segment_; }
  [[nodiscard]] Ring outgoing() const { return ring_written_by(segment_.side()); }
  [[nodiscard]] Ring incoming() const { return ring_written_by(1 - segment_.side()); }
  [[nodiscard]] ordering::Medium medium() const { return medium_; }

  void notify_peer() const noexcept { segment_.notify_peer(peers_ready_id_); }
  /// All that the peer has written is then in the ring.
  [[nodiscard]] bool peer_has_closed() const noexcept;
  /// What peer_has_closed reads.
  [[nodiscard]] std::atomic<std::uint32_t>& state() const { return group_.states[index()]; }
  /// For a part of the channel's body.
  bool discard(std::span<const std::byte> memory) const noexcept;

 private:
  [[nodiscard]] std::uint32_t index() const { return channel_ % ChannelGroup::size; }
  [[nodiscard]] Ring ring_written_by(std::uint32_t side) const;

  SegmentTable& table_;
  ShmSegment& segment_;
  ChannelGroup& group_;
  std::uint32_t channel_;
  std::uint32_t first_state_;
  std::uint32_t peers_ready_id_;
  [[no_unique_address]] ordering::Medium medium_;
};

}  // namespace dapl::soft
