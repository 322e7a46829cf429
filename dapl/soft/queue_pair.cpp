#include "dapl/soft/queue_pair.hpp"

#include <sched.h>
#include <sys/epoll.h>

#include <algorithm>

#include "common/util/error.hpp"
#include "dapl/soft/mr/window.hpp"
#include "dapl/soft/shm/shm_transport.hpp"
#include "dapl/soft/tcp/tcp_transport.hpp"

namespace dapl::soft {
namespace {

// A poll counts 1 towards a connection's being left to pollers, and one that finds something counts more.
constexpr std::uint32_t fruitful_poll = 16;
// Each time that pollers leave traffic waiting for the tick, they must show more before they are trusted
// again. So a program that polls for a moment and then watches its memory keeps the device's thread.
constexpr std::uint32_t least_eagerness_needed = 64;
constexpr std::uint32_t most_eagerness_needed = 1U << 16;
constexpr std::uint32_t distrust = 4;

constexpr std::uint32_t good_ticks_before_slow = 16;

constexpr std::uint32_t lockouts_before_yield = 64;

const QueuePairAddress::Details& details_of(const QueuePairAddress& address) {
  if (!address.details) throw Error(failure(DAT_INTERNAL_ERROR), "the peer has no software device");
  return *address.details;
}

}  // namespace

SoftQueuePair::SoftQueuePair(DeviceContext& device, const QueuePairSpec& spec)
    : device_(device),
      lock_(spec.lock),
      number_(++device.last_queue_pair),
      reads_in_(spec.reads_in),
      negotiation_(device.allowed_link, spec.srq != nullptr),
      keys_(device.regions, spec.domain, shared_domain_of(spec), spec.lock, [this] { take_turn(); }),
      receives_(spec, number_, keys_, [this] { ask_for_turn(); }),
      link_(spec, device.max_inline, receives_, keys_),
      eagerness_needed_(least_eagerness_needed),
      membership_(spec, *this) {}

// First, since a region that is being freed would otherwise reach the link.
SoftQueuePair::~SoftQueuePair() { keys_.forget_all(); }

QueuePairAddress SoftQueuePair::offer() { return {.reads_in = reads_in_, .details = negotiation_.offer()}; }

QueuePairAddress SoftQueuePair::answer(const QueuePairAddress& offer) {
  peers_reads_in_ = offer.reads_in;
  return {.reads_in = reads_in_, .details = negotiation_.answer(details_of(offer))};
}

void SoftQueuePair::confirm(const QueuePairAddress& answer) {
  peers_reads_in_ = answer.reads_in;
  negotiation_.confirm(details_of(answer));
}

void SoftQueuePair::start(Descriptor& stream) {
  // A connection keeps one descriptor: on one host, the TCP socket has served its purpose.
  Descriptor socket = std::move(stream);
  if (negotiation_.kind() == LinkKind::tcp) {
    pipe_ = std::make_unique<TcpTransport>(std::move(socket), device_.linger, device_.silence);
  } else {
    LocalChannel channel = negotiation_.take_channel();
    if (negotiation_.kind() == LinkKind::direct) {
      if (negotiation_.may_grant())
        grantor_.emplace(channel.memory->incoming().grants, channel.peer, channel.socket.get());
      copier_.emplace(channel.memory->outgoing(), channel.peer, channel.socket.get());
    }
    pipe_ = std::make_unique<ShmTransport>(std::move(channel.memory), std::move(channel.socket));
  }
  Handler& handler = *this;
  watch_ = std::make_unique<Reactor::Watch>(device_.thread, handler, pipe_->descriptor(), EPOLLONESHOT);

  const std::lock_guard guard(lock_);
  if (grantor_) keys_.set_grantor(&*grantor_);
  link_.connect(*pipe_, {.reads_in = peers_reads_in_, .has_srq = negotiation_.peer_has_srq()},
                copier_ ? &*copier_ : nullptr);
  membership_.mark_busy();
  take_over();
}

bool SoftQueuePair::post_request(const WorkRequest& work) {
  membership_.mark_busy();
  // A sender that only dequeues its own completions visits the link no other way.
  if (work.opcode == Opcode::send && link_.should_look_for_credit()) [[unlikely]] {
    last_poll_found_input_ = true;
    take_pollers_turn();
  }
  if (link_.send_at_once(work)) {
    if (!left_to_pollers_ && !membership_.is_awaited() && ++eagerness_ >= eagerness_needed_)
      take_pollers_turn();
    return true;
  }
  link_.post_request(work);
  arrange_next_turn();
  return true;
}

bool SoftQueuePair::post_receive(const WorkRequest& work) {
  if (link_.post_receive(work)) arrange_next_turn();
  return true;
}

std::uint32_t SoftQueuePair::post_bind(const WorkRequest& work, MemoryWindow& window,
                                       const MemoryRegion* region, const MrAttr& mr_attr) {
  const std::uint32_t key =
      static_cast<SoftWindow&>(window).bind(keys_, region != nullptr ? &mr_attr : nullptr);
  post_request(work);
  return key;
}

void SoftQueuePair::stop() noexcept {
  link_.take_turn();  // On a wire, what has arrived would have landed, and what is held back would have left.
  link_.stop();
}

bool SoftQueuePair::on_poll(bool for_one) noexcept {
  if (!lock_.try_lock()) {
    // Whoever has the lock arranges the next turn, but may be waiting for this very core.
    if ((lockouts_.fetch_add(1, std::memory_order_relaxed) + 1) % lockouts_before_yield == 0) sched_yield();
    return false;
  }
  const std::lock_guard guard(lock_, std::adopt_lock);
  if (!polled_.load(std::memory_order_relaxed)) [[unlikely]] {
    // The first poll after a tick takes all, or a slow poller would hold up what is behind its messages.
    last_poll_found_input_ = true;
  } else if (for_one && left_to_pollers_ && disarmed_) {
    if (const RcProtocol::Glance glance = link_.glance(); glance != RcProtocol::Glance::needs_turn)
        [[likely]] {
      last_poll_found_input_ = false;
      return glance == RcProtocol::Glance::message;
    }
  }
  return take_pollers_turn();
}

[[gnu::noinline]] bool SoftQueuePair::take_pollers_turn() noexcept {
  if (!link_.running()) return false;
  // After a quiet spell, the poller waits for this very message. The rest can wait for its next poll, or the
  // tick.
  const bool awaited = left_to_pollers_ && !last_poll_found_input_;
  const bool arrived =
      link_.take_turn(awaited ? RcProtocol::Appetite::one_message : RcProtocol::Appetite::all);
  last_poll_found_input_ = arrived;
  polled_.store(true, std::memory_order_relaxed);
  if (!left_to_pollers_) add_eagerness(arrived ? fruitful_poll : 1);
  arrange_next_turn();
  return arrived;
}

void SoftQueuePair::on_poller_left() noexcept {
  if (!lock_.try_lock()) return;  // Then the tick will notice.
  const std::lock_guard guard(lock_, std::adopt_lock);
  eagerness_ = 0;
  if (left_to_pollers_ || link_.holds_back()) take_over();
}

void SoftQueuePair::on_ready() noexcept {
  const std::lock_guard guard(lock_);
  expected_events_ = 0;
  disarmed_ = false;
  if (!link_.running()) return;
  pipe_->acknowledge_wake();
  const std::uint32_t executed = link_.executed();
  const bool arrived = link_.take_turn();
  if (arrived) membership_.mark_busy();
  if (const std::uint32_t lockouts = lockouts_.exchange(0, std::memory_order_relaxed); lockouts > 0) {
    add_eagerness(lockouts);  // A poller would have done this, had we let it.
  } else if (link_.executed() !=
             executed) {  // Mere credit does not show that the program has stopped polling.
    eagerness_ = 0;
  }
  arrange_next_turn();
}

void SoftQueuePair::on_tick() noexcept {
  const bool polled = polled_.exchange(false, std::memory_order_relaxed);
  if (polled && !holds_back_.load(std::memory_order_relaxed)) {
    good_ticks_.fetch_add(1, std::memory_order_relaxed);
    return ++good_ticks_in_a_row_ < good_ticks_before_slow ? watch_->request_tick()
                                                           : watch_->request_slow_tick();
  }
  good_ticks_in_a_row_ = 0;

  const std::lock_guard guard(lock_);
  disarmed_ = false;
  // Looked at again, since one long turn may have kept a poller busy for the whole tick.
  if (left_to_pollers_ && !polled && !polled_.load(std::memory_order_relaxed)) {
    const std::uint32_t earned = std::min(good_ticks_.exchange(0, std::memory_order_relaxed) / 4, 31U);
    eagerness_needed_ = std::max(eagerness_needed_ >> earned, least_eagerness_needed);
    if (link_.take_turn()) eagerness_needed_ = std::min(eagerness_needed_ * distrust, most_eagerness_needed);
    left_to_pollers_ = false;
    eagerness_ = 0;
  } else if (link_.holds_back() || link_.has_more()) {
    link_.take_turn();
  }
  arrange_next_turn();
}

void SoftQueuePair::add_eagerness(std::uint32_t polls) noexcept {
  eagerness_ = std::min(eagerness_ + polls, most_eagerness_needed);
  if (eagerness_ >= eagerness_needed_) left_to_pollers_ = true;
}

void SoftQueuePair::take_over() noexcept {
  left_to_pollers_ = false;
  take_turn();
}

void SoftQueuePair::take_turn() noexcept {
  link_.take_turn();
  arrange_next_turn();
}

// The descriptor is mostly writable, and so is the quick way. But whoever has the lock may undo that.
void SoftQueuePair::ask_for_turn() noexcept {
  watch_->request_tick();
  watch_->expect(EPOLLIN | EPOLLOUT | EPOLLONESHOT);
}

void SoftQueuePair::arrange_next_turn() noexcept {
  holds_back_.store(link_.holds_back(), std::memory_order_relaxed);
  if (link_.holds_back()) watch_->request_tick();
  if (!link_.running() || (left_to_pollers_ && disarmed_)) return;
  disarmed_ = left_to_pollers_;
  if (left_to_pollers_ || link_.has_more()) watch_->request_tick();

  std::uint32_t events = left_to_pollers_ ? pipe_->disarm() : pipe_->arm(link_.wants_room());
  if (!left_to_pollers_ && link_.has_more()) events |= EPOLLOUT;  // Mostly ready, and sooner than the tick.
  // Expecting too much costs one needless wake-up, which is cheaper than a system call now.
  if ((events & ~expected_events_) != 0) {
    watch_->expect(events | EPOLLONESHOT);
    expected_events_ = events;
  }
}

}  // namespace dapl::soft
