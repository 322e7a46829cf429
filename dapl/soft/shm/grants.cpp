#include "dapl/soft/shm/grants.hpp"

#include <dat2/udat.h>

#include <algorithm>
#include <ctime>

#include "common/sys/cross_memory.hpp"
#include "common/sys/net/socket_io.hpp"
#include "common/sys/per_process.hpp"
#include "common/util/arithmetic.hpp"

namespace dapl::soft {
namespace {

/// Tells a forked child's threads from its parent's, whose cached ids they inherit.
struct ProcessIdentity {
  pid_t pid = getpid();
};

pid_t own_thread_id() noexcept {
  thread_local pid_t process = 0;
  thread_local pid_t thread = 0;
  if (const pid_t now = PerProcess<ProcessIdentity>::get().pid; process != now) {
    process = now;
    thread = gettid();
  }
  return thread;
}

using Direction = DirectCopier::Direction;

std::uint64_t origin_of(const Grant& grant, Direction direction) {
  const bool for_peer = direction == Direction::pull || direction == Direction::push;
  return for_peer ? 0 : grant.origin.load(std::memory_order_relaxed);
}

bool allows(const Grant& grant, Direction direction, const DirectCopier::Target& target,
            std::uint64_t origin) {
  unsigned right = local_read_right;
  if (direction == Direction::write) right = DAT_MEM_PRIV_REMOTE_WRITE_FLAG;
  if (direction == Direction::read) right = DAT_MEM_PRIV_REMOTE_READ_FLAG;
  if (direction == Direction::push) right = DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
  return grant.key.load() == target.key && (grant.rights.load(std::memory_order_relaxed) & right) != 0 &&
         origin_of(grant, direction) == origin &&
         contains(grant.begin.load(std::memory_order_relaxed), grant.length.load(std::memory_order_relaxed),
                  target.address + origin, target.length);
}

}  // namespace

void Grantor::grant(std::size_t index, std::uint32_t key, const Extent& extent) noexcept {
  Grant& grant = grants_[index];
  grant.rights.store(extent.rights, std::memory_order_relaxed);
  grant.begin.store(extent.begin, std::memory_order_relaxed);
  grant.length.store(extent.length, std::memory_order_relaxed);
  grant.origin.store(extent.origin, std::memory_order_relaxed);
  grant.key.store(key, std::memory_order_release);
  if (index >= grants_.count()) grants_.count() = static_cast<std::uint32_t>(index + 1);
}

bool Grantor::try_revoke(std::size_t index) noexcept {
  Grant& grant = grants_[index];
  const std::uint32_t key = grant.key.exchange(0);
  if (!in_use(index)) return true;
  grant.key.store(key);
  return false;
}

bool Grantor::revoke(std::size_t index) noexcept {
  Grant& grant = grants_[index];
  grant.key.store(0);
  if (!in_use(index)) return true;

  // The tail first: with only the body cancelled, the first bytes would land where the last belong.
  std::atomic_ref(grant.target[1].iov_len).store(0);
  std::atomic_ref(grant.target[0].iov_len).store(0);

  // Only a copy that is already inside the kernel is left.
  return socket_io::hung_up(segment_.doorbell()) ||
         !cross_memory::may_be_copying(segment_.peer_process(), grants_.use().copier.load()) ||
         !in_use(index);
}

std::optional<std::uint32_t> DirectCopier::index_of(std::uint32_t key) const noexcept {
  const auto count = std::min<std::uint32_t>(grants_.count().load(std::memory_order_acquire), key_cache_size);
  for (std::uint32_t index = 0; index < count && key != 0; ++index) {
    if (grants_[index].key.load(std::memory_order_relaxed) == key) return index;
  }
  return std::nullopt;
}

// A dead peer's process id may pass to another process, though not within a tick of the coarse clock.
bool DirectCopier::peer_is_alive() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  if (now.tv_nsec != last_seen_.tv_nsec || now.tv_sec != last_seen_.tv_sec) {
    last_seen_ = now;
    if (socket_io::hung_up(segment_.doorbell())) usable_ = false;
  }
  return usable_;
}

DirectCopier::Outcome DirectCopier::copy(Direction direction, Local local, const Target& target,
                                         std::size_t tail) noexcept {
  const std::optional<std::uint32_t> index = index_of(target.key);
  if (!index || !peer_is_alive()) return Outcome::not_granted;
  Grant* grant = &grants_[*index];

  const std::size_t size = local.size;
  const std::uint64_t origin = origin_of(*grant, direction);
  std::byte* start = bytes_at(target.address + origin);
  grant->target = {iovec{start, size - tail}, iovec{start + (size - tail), tail}};
  grants_.use().copier.store(own_thread_id(), std::memory_order_relaxed);
  grants_.use().in_use.store(*index + 1);

  Outcome outcome = Outcome::not_granted;
  if (allows(*grant, direction, target, origin)) {
    const bool outwards = direction == Direction::write || direction == Direction::push;
    const auto call = outwards ? process_vm_writev : process_vm_readv;
    const ssize_t moved = call(segment_.peer_process(), local.parts.data(), local.parts.size(),
                               grant->target.data(), tail > 0 ? 2 : 1, 0);
    if (moved == static_cast<ssize_t>(size)) {
      outcome = Outcome::copied;
    } else if ((moved < 0 && errno != EFAULT) || socket_io::hung_up(segment_.doorbell())) {
      usable_ = false;
    } else if (grant->key.load() == target.key &&
               grant->target[0].iov_len + grant->target[1].iov_len == size) {
      outcome = Outcome::fault;  // The copy was not cancelled.
    }
  }
  grants_.use().in_use.store(0, std::memory_order_release);
  return outcome;
}

}  // namespace dapl::soft
