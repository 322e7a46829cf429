#include "dapl/soft/shm/channel.hpp"

#include "common/util/error.hpp"
#include "dapl/soft/shm/segment_table.hpp"

namespace dapl::soft {

ShmChannel::ShmChannel(SegmentTable& table, ShmSegment& segment, std::uint32_t channel, ReadyIds ids,
                       std::optional<std::uint32_t> state)
    : table_(table),
      segment_(segment),
      group_(segment.group_of(channel)),
      channel_(channel),
      first_state_(group_.states[index()] & ~ChannelState::all_bits),
      peers_ready_id_(ids.peers),
      medium_(ordering::Medium::of_shared_memory(segment.file().inode() + channel)) {
  if (state && !group_.states[index()].compare_exchange_strong(*state, *state | ChannelState::joined))
    throw Error(failure(DAT_INTERNAL_ERROR), "the peer gave up before the connection was established");
  ready_id = ids.own;
  segment_.add(*this);
}

ShmChannel::~ShmChannel() {
  const std::uint32_t side = segment_.side();
  medium_.before_sending();
  const std::uint32_t before = state().fetch_or(ChannelState::closed_by(side));
  if ((before & ChannelState::joined) != 0 && (before & ChannelState::closed_by(1 - side)) == 0 &&
      !segment_.peer_is_gone()) {
    notify_peer();
  } else if (discard(memory_of(group_.bodies[index()]))) {
    state().fetch_or(ChannelState::reusable);
  }
  table_.close(segment_, *this, channel_);
}

ShmChannel::Ring ShmChannel::ring_written_by(std::uint32_t side) const {
  return {group_.heads[index()][side], group_.bodies[index()][side], {group_, index(), side}};
}

bool ShmChannel::peer_has_closed() const noexcept {
  return (state() & ChannelState::closed_by(1 - segment_.side())) != 0 || segment_.peer_is_gone();
}

bool ShmChannel::discard(std::span<const std::byte> memory) const noexcept {
  const auto into_group = static_cast<std::uint64_t>(memory.data() - reinterpret_cast<std::byte*>(&group_));
  return segment_.file().discard(channel_ / ChannelGroup::size * group_stride + into_group, memory.size());
}

}  // namespace dapl::soft
