#include "dapl/soft/shm/segment.hpp"

#include <sys/epoll.h>

#include <bit>
#include <cstring>

#include "common/sys/cross_memory.hpp"
#include "common/sys/net/socket_io.hpp"
#include "common/util/error.hpp"

namespace dapl::soft {
namespace {

/// Enough for either side to accept all the connections that an HCA can have.
constexpr std::uint32_t max_channels = 2 * max_queue_pairs;

SharedDescriptor shared(Descriptor descriptor) {
  return std::make_shared<const Descriptor>(std::move(descriptor));
}

}  // namespace

ShmSegment::ShmSegment(Engine& engine, const Peer& peer)
    : ShmSegment(engine, peer, Descriptor::socket_pair()) {}

ShmSegment::ShmSegment(Engine& engine, const Peer& peer, std::pair<Descriptor, Descriptor> doorbells)
    : ShmSegment(engine, peer,
                 SharedFile::create("dapl-rings", end_of_channel(0), end_of_channel(max_channels - 1)),
                 shared(std::move(doorbells.first)), 0) {
  peers_doorbell_ = shared(std::move(doorbells.second));
}

ShmSegment::ShmSegment(Engine& engine, const Peer& peer, SharedDescriptor memory, SharedDescriptor doorbell)
    : ShmSegment(engine, peer, SharedFile(std::move(memory), end_of_channel(0)), std::move(doorbell), 1) {}

ShmSegment::ShmSegment(Engine& engine, const Peer& peer, SharedFile file, SharedDescriptor doorbell,
                       std::uint32_t side)
    : engine_(engine),
      file_(std::move(file)),
      side_(side),
      doorbell_(std::move(doorbell)),
      peer_process_(peer.process),
      can_observe_peer_(cross_memory::can_observe(peer.process)),
      peers_ready_inode_(peer.ready_map.inode()),
      peers_ready_map_(&peer.ready_map, 0),
      doorbell_rung_(group_of(0).doorbell_rung),
      watch_(engine.reactor(), *this, doorbell_->get(), EPOLLIN) {}

// Closing alone would not tell the peer while a copy of the socket is on its way to this process.
ShmSegment::~ShmSegment() { shutdown(doorbell(), SHUT_RDWR); }

std::vector<SharedDescriptor> ShmSegment::files_to_join() const {
  if (!peers_doorbell_) return {};
  return {file_.descriptor(), peers_doorbell_};
}

// The socket is asked, since the peer may have let the segment go just before it sent its request.
bool ShmSegment::leads_to(const Peer& peer) const {
  return peer.process == peer_process_ && peer.ready_map.inode() == peers_ready_inode_ &&
         !socket_io::hung_up(doorbell());
}

bool ShmSegment::has(std::uint32_t channel) const {
  return channel < max_channels && end_of_channel(channel) <= file_.size();
}

ChannelGroup& ShmSegment::group_of(std::uint32_t channel) {
  const std::size_t index = channel / ChannelGroup::size;
  if (!has(channel))
    throw Error(failure(DAT_INTERNAL_ERROR), "the peer names a channel outside its shared memory");
  if (index >= groups_.size()) groups_.resize(index + 1);
  if (!groups_[index]) groups_[index] = std::make_unique<Mapping<ChannelGroup>>(&file_, index * group_stride);
  return **groups_[index];
}

std::optional<std::uint32_t> ShmSegment::take_released() {
  constexpr std::size_t most_looks = 4;  // A stopped peer closes none.
  for (std::size_t looks = std::min(most_looks, released_.size()); looks > 0; --looks) {
    std::uint32_t& candidate = released_[next_released_++ % released_.size()];
    if ((group_of(candidate).states[candidate % ChannelGroup::size] & ChannelState::reusable) == 0) continue;
    const std::uint32_t channel = std::exchange(candidate, released_.back());
    released_.pop_back();
    return channel;
  }
  return std::nullopt;
}

std::optional<std::uint32_t> ShmSegment::allocate() {
  std::optional<std::uint32_t> channel = take_released();
  if (!channel) {
    const std::uint32_t group = 2 * (ever_allocated_ / ChannelGroup::size) + side_;
    channel = group * ChannelGroup::size + ever_allocated_ % ChannelGroup::size;
    if (!has(*channel)) return std::nullopt;
    group_of(*channel);
    released_.reserve(std::bit_ceil(ever_allocated_ + 1));  // Now, so that `release` cannot fail.
    ++ever_allocated_;
  }
  ChannelGroup& group = group_of(*channel);
  auto& heads = group.heads[*channel % ChannelGroup::size];
  std::memset(static_cast<void*>(&heads), 0, sizeof heads);
  std::atomic<std::uint32_t>& state = group.states[*channel % ChannelGroup::size];
  state = (state | ChannelState::all_bits) + 1;
  return channel;
}

void ShmSegment::add(User& user) noexcept {
  const std::lock_guard guard(users_lock_);
  users_.push_back(user);
}

void ShmSegment::remove(User& user) noexcept {
  const std::lock_guard guard(users_lock_);
  user.unlink();
}

// Each segment has its own flag, so that a process which stops before it rings keeps no other from ringing.
void ShmSegment::notify_peer(std::uint32_t ready_id) noexcept {
  peers_ready_map_->set(ready_id);
  std::atomic<std::uint32_t>& rung = doorbell_rung_[1 - side_];
  if (!peer_polls() && rung == 0 && rung.exchange(1) == 0 && !socket_io::ring_doorbell(doorbell())) rung = 0;
}

void ShmSegment::on_ready() noexcept {
  if (!socket_io::drain_doorbell(doorbell()) && !peer_is_gone_.exchange(true)) {
    watch_.expect(EPOLLONESHOT);  // The hang-up is reported once more, and then no more.
    const std::lock_guard guard(users_lock_);
    for (const User& user : users_) engine_.mark(user.ready_id);
  }
  engine_.answer_doorbell(doorbell_rung_[side_]);
}

}  // namespace dapl::soft
