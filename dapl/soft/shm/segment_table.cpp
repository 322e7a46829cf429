#include "dapl/soft/shm/segment_table.hpp"

#include <algorithm>

#include "common/util/error.hpp"

namespace dapl::soft {
namespace {

/// The ready map is the first of `count` files.
ShmSegment::Peer peer_with_files(const LocalPeer& peer, std::size_t count) {
  if (peer.lost_files) throw os_error("receive the peer's shared memory", EMFILE);
  if (peer.files.size() != count)
    throw Error(failure(DAT_INTERNAL_ERROR), "the peer has sent no shared memory");
  return {peer.process, SharedFile(peer.files.front(), sizeof(ReadyMap))};
}

}  // namespace

SegmentTable::Offer::Offer(SegmentTable& table) : table_(table) {
  const std::lock_guard guard(table_.mutex_);
  ++table_.offers_;
}

SegmentTable::Offer::~Offer() {
  const std::lock_guard guard(table_.mutex_);
  if (--table_.offers_ == 0) table_.drop_unused();
}

std::vector<SharedDescriptor> SegmentTable::Offer::files() const {
  return {table_.engine_.ready_map_file()->descriptor()};
}

SegmentTable::Opened SegmentTable::open(const LocalPeer& local_peer, ShmChannel::ReadyIds ids) {
  const ShmSegment::Peer peer = peer_with_files(local_peer, 1);
  const std::lock_guard guard(mutex_);
  std::list<ShmSegment> made;  // Spliced into the table once nothing can throw.
  std::optional<std::uint32_t> channel;
  auto segment = std::ranges::find_if(
      segments_, [&](ShmSegment& known) { return known.leads_to(peer) && (channel = known.allocate()); });
  if (!channel) {
    segment = made.emplace(made.end(), engine_, peer);
    channel = segment->allocate();
  }

  Opened opened{.channel = nullptr, .files = segment->files_to_join()};
  if (!opened.files.empty())
    opened.files.insert(opened.files.begin(), engine_.ready_map_file()->descriptor());
  opened.channel = std::make_unique<ShmChannel>(*this, *segment, channel.value(), ids, std::nullopt);
  segments_.splice(segments_.end(), made);
  return opened;
}

std::unique_ptr<ShmChannel> SegmentTable::join(const LocalPeer& peer, ShmChannel::Place place,
                                               ShmChannel::ReadyIds ids) {
  const std::uint32_t side = 1 - ShmSegment::owner_of(place.channel);
  const std::lock_guard guard(mutex_);
  auto segment = std::ranges::find_if(segments_, [&](const ShmSegment& known) {
    return known.file().inode() == place.segment && known.side() == side &&
           known.peer_process() == peer.process;
  });
  if (segment == segments_.end()) {
    const ShmSegment::Peer creator = peer_with_files(peer, 3);
    if (side != 1) throw Error(failure(DAT_INTERNAL_ERROR), "the peer names a channel that is not its own");
    segment = segments_.emplace(segments_.end(), engine_, creator, peer.files[1], peer.files[2]);
  }
  segment->on_peer_joined();
  return std::make_unique<ShmChannel>(*this, *segment, place.channel, ids, place.state);
}

void SegmentTable::on_joined(const ShmChannel& channel) noexcept {
  const std::lock_guard guard(mutex_);
  channel.segment().on_peer_joined();
}

void SegmentTable::close(ShmSegment& segment, ShmSegment::User& user, std::uint32_t channel) noexcept {
  const std::lock_guard guard(mutex_);
  segment.remove(user);
  if (ShmSegment::owner_of(channel) == segment.side()) segment.release(channel);
  if (segment.is_unused()) drop_unused();
}

void SegmentTable::drop_unused() noexcept {
  segments_.remove_if([this](const ShmSegment& segment) {
    return segment.is_unused() && (offers_ == 0 || segment.peer_is_gone());
  });
}

}  // namespace dapl::soft
