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

// An empty poll scores 1 towards polling mode, and a poll that finds input scores this much.
constexpr std::uint32_t score_of_hit = 16;
// Each time that pollers leave traffic waiting for the tick, the threshold for polling mode grows. So a
// program that polls for a moment and then watches its memory stays in event mode.
constexpr std::uint32_t min_poll_threshold = 64;
constexpr std::uint32_t max_poll_threshold = 1U << 16;
constexpr std::uint32_t threshold_growth = 4;

constexpr std::uint32_t polled_ticks_before_slow = 16;

constexpr std::uint32_t contended_polls_before_yield = 64;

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
      keys_(device.regions, spec.domain, srq_domain_of(spec), spec.lock, [this] { progress(); }),
      receives_(spec, number_, keys_, [this] { request_progress(); }),
      protocol_(spec, device.max_inline, receives_, keys_),
      poll_threshold_(min_poll_threshold),
      cqs_(spec, *this) {
  device.allow_bias(lock_);
}

// First, since a region that is being freed would otherwise call into the protocol.
SoftQueuePair::~SoftQueuePair() { keys_.evict_all(); }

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
    transport_ = std::make_unique<TcpTransport>(std::move(socket), device_.linger, device_.liveness);
  } else {
    LocalChannel channel = negotiation_.take_channel();
    if (negotiation_.kind() == LinkKind::direct) {
      if (negotiation_.may_grant())
        grantor_.emplace(channel.memory->incoming().grants, channel.peer, channel.socket.get());
      copier_.emplace(channel.memory->outgoing(), channel.peer, channel.socket.get());
    }
    transport_ = std::make_unique<ShmTransport>(std::move(channel.memory), std::move(channel.socket));
  }
  Handler& handler = *this;
  watch_ = std::make_unique<Reactor::Watch>(device_.reactor, handler, transport_->descriptor(), EPOLLONESHOT);

  const std::lock_guard guard(lock_);
  if (grantor_) keys_.set_grantor(&*grantor_);
  protocol_.connect(*transport_, {.reads_in = peers_reads_in_, .has_srq = negotiation_.peer_has_srq()},
                    copier_ ? &*copier_ : nullptr);
  cqs_.mark_busy();
  enter_event_mode();
}

bool SoftQueuePair::post_request(Wqe& wqe) noexcept {
  const bool is_in_ring = protocol_.post_request(wqe);
  want_poll();
  if (!is_in_ring || !polls_ring_) [[unlikely]] {
    finish_post(wqe, is_in_ring);
  }
  return true;
}

[[gnu::noinline]] void SoftQueuePair::finish_post(Wqe& wqe, bool is_in_ring) noexcept {
  cqs_.mark_busy();
  // A sender that only dequeues its own completions would never read its credit otherwise, nor enter polling
  // mode.
  if (wqe.opcode == Opcode::send &&
      (protocol_.should_look_for_credit() ||
       (is_in_ring && !cqs_.is_awaited() && ++poll_score_ >= poll_threshold_))) {
    last_poll_found_input_ = true;
    progress_for_poller();
  }
  protocol_.finish_post(wqe);
  schedule_progress();
}

bool SoftQueuePair::post_receive(Wqe& wqe) noexcept {
  if (protocol_.post_receive(wqe)) schedule_progress();
  want_poll();  // The peer may be low on credit.
  return true;
}

std::uint32_t SoftQueuePair::post_bind(Wqe& wqe, MemoryWindow& window, const MemoryRegion* region,
                                       const MrAttr& mr_attr) {
  const std::uint32_t key =
      static_cast<SoftWindow&>(window).bind(keys_, region != nullptr ? &mr_attr : nullptr);
  post_request(wqe);
  return key;
}

void SoftQueuePair::stop() noexcept {
  protocol_.progress();  // An adapter would have placed all input and sent all output by now.
  protocol_.stop();
}

[[gnu::flatten]] bool SoftQueuePair::on_poll() noexcept {
  BiasedLock& lock = lock_;
  if (lock.try_lock()) [[likely]] {
    const std::lock_guard guard(lock, std::adopt_lock);
    return progress_for_poller();
  }
  // The lock's holder schedules the next progress call, but may be waiting for this very core.
  if ((contended_polls_.fetch_add(1, std::memory_order_relaxed) + 1) % contended_polls_before_yield == 0)
    sched_yield();
  return false;
}

bool SoftQueuePair::progress_for_poller() noexcept {
  using RecvLimit = RcProtocol::RecvLimit;
  // After a quiet spell, the poller waits for this very message. In a stream, it must repost receives while
  // the peer still has credit.
  RecvLimit limit = last_poll_found_input_ ? RecvLimit::batch : RecvLimit::one;
  // The first poll after a tick takes all, or a slow poller would hold up what is behind its messages.
  if (!polling_mode_ || !polled_.load(std::memory_order_relaxed)) limit = RecvLimit::all;
  const bool arrived = protocol_.progress(limit);
  last_poll_found_input_ = arrived;
  polled_.store(true, std::memory_order_relaxed);
  if (!polls_ring_) [[unlikely]] {
    score_poll(arrived);
  } else if (arrived || protocol_.wants_room() || protocol_.has_more()) {
    want_poll();
  } else {
    const ShmTransport::Awaited input = protocol_.shared_memory()->awaited_input();
    poll_when(input.word, input.value);
  }
  return arrived;
}

[[gnu::noinline]] void SoftQueuePair::score_poll(bool arrived) noexcept {
  if (!protocol_.running()) return;
  if (!polling_mode_) add_poll_score(arrived ? score_of_hit : 1);
  schedule_progress();
}

void SoftQueuePair::on_polling_stopped() noexcept {
  if (!lock_.try_lock()) return;  // Then the tick will notice.
  const std::lock_guard guard(lock_, std::adopt_lock);
  poll_score_ = 0;
  if (polling_mode_ || protocol_.is_corked()) enter_event_mode();
}

void SoftQueuePair::on_ready() noexcept {
  const std::lock_guard guard(lock_);
  expected_events_ = 0;
  disarmed_ = false;
  if (!protocol_.running()) return;
  transport_->acknowledge_wake();
  const std::uint32_t executed = protocol_.executed();
  const bool arrived = protocol_.progress();
  if (arrived) cqs_.mark_busy();
  if (const std::uint32_t contended_polls = contended_polls_.exchange(0, std::memory_order_relaxed);
      contended_polls > 0) {
    add_poll_score(contended_polls);  // A poller would have done this work, had the lock been free.
  } else if (protocol_.executed() !=
             executed) {  // Mere credit does not show that the program has stopped polling.
    poll_score_ = 0;
  }
  schedule_progress();
}

void SoftQueuePair::on_tick() noexcept {
  const bool polled = polled_.exchange(false, std::memory_order_relaxed);
  if (polled && !corked_.load(std::memory_order_relaxed)) {
    polled_ticks_.fetch_add(1, std::memory_order_relaxed);
    return ++consecutive_polled_ticks_ < polled_ticks_before_slow ? watch_->request_tick()
                                                                  : watch_->request_slow_tick();
  }
  consecutive_polled_ticks_ = 0;

  const std::lock_guard guard(lock_);
  disarmed_ = false;
  // Checked again, since one long progress call may have kept a poller busy for the whole tick.
  if (polling_mode_ && !polled && !polled_.load(std::memory_order_relaxed)) {
    const std::uint32_t halvings = std::min(polled_ticks_.exchange(0, std::memory_order_relaxed) / 4, 31U);
    poll_threshold_ = std::max(poll_threshold_ >> halvings, min_poll_threshold);
    if (protocol_.progress())
      poll_threshold_ = std::min(poll_threshold_ * threshold_growth, max_poll_threshold);
    polling_mode_ = false;
    poll_score_ = 0;
  } else if (protocol_.is_corked() || protocol_.has_more()) {
    protocol_.progress();
  }
  schedule_progress();
}

void SoftQueuePair::add_poll_score(std::uint32_t polls) noexcept {
  poll_score_ = std::min(poll_score_ + polls, max_poll_threshold);
  if (poll_score_ >= poll_threshold_) polling_mode_ = true;
}

void SoftQueuePair::enter_event_mode() noexcept {
  polling_mode_ = false;
  progress();
}

void SoftQueuePair::progress() noexcept {
  protocol_.progress();
  schedule_progress();
}

// EPOLLOUT usually fires at once. The lock's holder may overwrite the event mask, so a poll or the tick is
// the fallback.
void SoftQueuePair::request_progress() noexcept {
  want_poll();
  watch_->request_tick();
  watch_->expect(EPOLLIN | EPOLLOUT | EPOLLONESHOT);
}

[[gnu::noinline]] void SoftQueuePair::schedule_progress() noexcept {
  polls_ring_ = polling_mode_ && protocol_.shared_memory() != nullptr;
  want_poll();
  corked_.store(protocol_.is_corked(), std::memory_order_relaxed);
  if (protocol_.is_corked()) watch_->request_tick();
  if (!protocol_.running() || (polling_mode_ && disarmed_)) return;
  disarmed_ = polling_mode_;
  if (polling_mode_ || protocol_.has_more()) watch_->request_tick();

  std::uint32_t events = polling_mode_ ? transport_->disarm() : transport_->arm(protocol_.wants_room());
  if (!polling_mode_ && protocol_.has_more()) events |= EPOLLOUT;  // Mostly ready, and sooner than the tick.
  // Expecting too much costs one needless wake-up, which is cheaper than a system call now.
  if ((events & ~expected_events_) != 0) {
    watch_->expect(events | EPOLLONESHOT);
    expected_events_ = events;
  }
}

}  // namespace dapl::soft
