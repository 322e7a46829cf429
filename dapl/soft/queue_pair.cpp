#include "dapl/soft/queue_pair.hpp"

#include <sys/epoll.h>

#include "dapl/soft/mr/window.hpp"
#include "dapl/soft/tcp/tcp_transport.hpp"

namespace dapl::soft {
namespace {

using RecvLimit = RcProtocol::RecvLimit;

/// A program that only sends finds a CQE in each dequeue, and so would never run the engine by itself.
bool is_due_to_poll(const Wqe& wqe) {
  constexpr std::uint32_t sends_per_poll = 32;
  return wqe.number % sends_per_poll == 0 && wqe.opcode == Opcode::send;
}

}  // namespace

SoftQueuePair::SoftQueuePair(DeviceContext& device, const QueuePairSpec& spec)
    : device_(device),
      lock_(spec.lock),
      request_cq_(cq_of(spec.requests)),
      core_memory_(spec.core_memory),
      number_(++device.last_queue_pair),
      reads_in_(spec.reads_in),
      keys_(device.regions, spec, srq_domain_of(spec), [this] { progress(); }),
      receives_(spec, number_, keys_, [this] { engine_.wake(); }),
      protocol_(spec, device.max_inline, receives_, keys_),
      engine_(device.engine, *this, memory_of(*this), request_cq_.poll_set(), cq_of(spec.receives).poll_set(),
              Engine::Attachment::Activity::when_busy) {
  device.allow_bias(lock_);
}

// First, since a region that is being freed would otherwise call into the protocol.
SoftQueuePair::~SoftQueuePair() { keys_.evict_all(); }

Negotiation& SoftQueuePair::begin_negotiation() {
  negotiation_ = std::make_unique<Negotiation>(
      device_.segments,
      Negotiation::Terms{device_.allowed_link, receives_.has_srq(), engine_.id(), device_.pid_namespace});
  return *negotiation_;
}

QueuePairAddress SoftQueuePair::offer() {
  QueuePairAddress own = begin_negotiation().offer();
  own.reads_in = reads_in_;
  return own;
}

QueuePairAddress SoftQueuePair::answer(const QueuePairAddress& offer) {
  peers_reads_in_ = offer.reads_in;
  QueuePairAddress own = begin_negotiation().answer(offer);
  own.reads_in = reads_in_;
  return own;
}

void SoftQueuePair::confirm(const QueuePairAddress& answer) {
  peers_reads_in_ = answer.reads_in;
  negotiation_->confirm(answer);
}

void SoftQueuePair::start(Descriptor& stream) {
  Descriptor socket = std::move(stream);  // With shared memory, it has served its purpose.
  const std::unique_ptr<Negotiation> negotiation = std::move(negotiation_);
  if (std::unique_ptr<ShmChannel> channel = negotiation->take_channel()) {
    channel_ = channel.get();
    transport_ = std::make_unique<ShmTransport>(std::move(channel), negotiation->kind() == LinkKind::direct);
  }
  const int descriptor = transport_ ? -1 : socket.get();
  if (!transport_)
    transport_ = std::make_unique<TcpTransport>(std::move(socket), device_.linger, device_.liveness);

  const std::lock_guard guard(lock_);
  if (descriptor >= 0) engine_.add_socket(descriptor);
  protocol_.connect(*transport_, {.reads_in = peers_reads_in_, .has_srq = negotiation->peer_has_srq()});
  ring_ = protocol_.shared_memory();
  transport_->acknowledge_wake();  // The peer may have come and gone.
  progress();
}

QueuePair::Link SoftQueuePair::link() const {
  if (const ShmChannel* channel = channel_) return {"shared_memory", channel->segment().peer_process()};
  return {transport_ ? "tcp" : ""};
}

bool SoftQueuePair::post_request(Wqe& wqe) noexcept {
  if (!polls_ring_ || is_due_to_poll(wqe)) [[unlikely]] {
    post_and_schedule(wqe);
  } else if (protocol_.post_request(wqe)) [[likely]] {
    want_poll();
  } else {
    finish_post(wqe);
  }
  return true;
}

[[gnu::noinline, gnu::flatten]] void SoftQueuePair::post_and_schedule(Wqe& wqe) noexcept {
  if (!is_disarmed_ && request_cq_.turn_to(*this)) {
    prefetch(memory_of(*this));
    prefetch_queues();
    protocol_.prefetch();
    engine_.prefetch_entry();  // For the answer.
  }
  const bool is_due = is_due_to_poll(wqe);
  const bool is_in_ring = protocol_.post_request(wqe);
  want_poll();
  if (!is_in_ring || !polls_ring_) finish_post(wqe);
  if (!is_due || !is_in_ring) return;
  request_cq_.request_progress();
  sends_a_stream_ = true;
  if (!is_disarmed_) engine_.mark();
}

// A quiet connection has often left the caches, and its message would take a dozen misses in a row.
void SoftQueuePair::prefetch_queues() const noexcept {
  if (const ShmTransport* ring = ring_.load(std::memory_order_acquire)) {
    prefetch(memory_of(*ring));
    prefetch(memory_of(*channel_.load(std::memory_order_relaxed)));
  }
  for (const std::span<const std::byte> memory : core_memory_) prefetch(memory);
  prefetch(keys_.first_entries());
}

[[gnu::noinline]] void SoftQueuePair::finish_post(Wqe& wqe) noexcept {
  set_moving_data(true);
  if (wqe.opcode == Opcode::send && protocol_.should_look_for_credit()) protocol_.progress(RecvLimit::batch);
  protocol_.finish_post(wqe);
  set_moving_data(false);
  schedule_progress();
}

bool SoftQueuePair::post_receive(Wqe& wqe) noexcept {
  if (protocol_.post_receive(wqe)) schedule_progress();
  want_poll();  // The peer may be low on credit.
  if (!is_disarmed_ && protocol_.peer_is_low_on_credit()) [[unlikely]] {
    engine_.mark();
  }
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

[[gnu::flatten]] bool SoftQueuePair::on_poll(bool is_slow) noexcept {
  BiasedLock& lock = lock_;
  if (!lock.try_lock()) [[unlikely]] {
    return false;
  }
  const std::lock_guard guard(lock, std::adopt_lock);
  // After a quiet spell, the poller waits for this very message. In a stream, it must repost receives while
  // the peer still has credit.
  const RecvLimit limit = is_slow                  ? RecvLimit::all
                          : last_poll_found_input_ ? RecvLimit::batch
                                                   : RecvLimit::one;
  set_moving_data(true);
  const bool arrived = protocol_.progress(limit);
  set_moving_data(false);
  last_poll_found_input_ = arrived && !protocol_.is_in_mid_frame();
  if (!polls_ring_) [[unlikely]] {
    schedule_progress();
  } else if (arrived || protocol_.wants_room() || protocol_.has_more()) {
    want_poll();
  } else {
    const RingReader::Awaited input = protocol_.shared_memory()->awaited_input();
    poll_when(input.word, input.value);
  }
  return arrived || std::exchange(sends_a_stream_, false);
}

Source::Outcome SoftQueuePair::on_ready(Caller caller) noexcept {
  const bool may_be_cold = request_cq_.turn_to(*this);
  if (may_be_cold) prefetch_queues();
  const std::unique_lock guard = lock_for(caller, lock_);
  if (!guard) return Outcome::contended;
  if (may_be_cold) protocol_.prefetch();
  if (protocol_.running()) transport_->acknowledge_wake();
  const std::uint32_t awaited_requests = protocol_.awaited_requests();
  const bool arrived = protocol_.progress(caller == Caller::poller ? RecvLimit::few : RecvLimit::all);
  schedule_progress();
  if (protocol_.awaited_requests() != awaited_requests ||
      (arrived && (receives_.is_awaited() || request_cq_.is_armed())))
    return Outcome::awaited_traffic;
  return arrived || std::exchange(sends_a_stream_, false) ? Outcome::traffic : Outcome::idle;
}

bool SoftQueuePair::trim() noexcept {
  const std::unique_lock guard(lock_, std::try_to_lock);
  if (!guard) return true;
  ShmTransport* transport = protocol_.shared_memory();
  if (!protocol_.running() || transport == nullptr) return false;
  return awaits_trim_ = transport->trim();
}

void SoftQueuePair::progress() noexcept {
  protocol_.progress();
  schedule_progress();
}

// A source that is demoted after the look at is_active is visited, which brings it here again.
[[gnu::noinline]] void SoftQueuePair::schedule_progress() noexcept {
  want_poll();
  const ShmTransport* ring = protocol_.shared_memory();
  is_disarmed_ = is_active() && protocol_.running();
  polls_ring_ = is_disarmed_ && ring != nullptr;
  if (is_disarmed_) transport_->disarm();
  if (is_disarmed_ || !protocol_.running()) return engine_.expect(0);

  engine_.expect(protocol_.wants_room() ? EPOLLIN | EPOLLOUT : EPOLLIN);
  if (transport_->arm(protocol_.wants_room()) || protocol_.has_more()) {
    engine_.wake();
  } else if (protocol_.is_corked()) {
    engine_.wake_later();
  }
  if (ring != nullptr && ring->holds_memory() && !std::exchange(awaits_trim_, true)) engine_.request_trim();
}

}  // namespace dapl::soft
