#include "dapl/soft/progress/engine.hpp"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "common/util/error.hpp"

namespace dapl::soft {
namespace {

/// Where rings are polled too, a system call in each poll would double their latency.
constexpr std::uint32_t ring_polls_per_socket_poll = 8;

/// A poller reads the clock about this often, unless it polls even less often.
constexpr std::chrono::microseconds clock_read_period{50};
constexpr std::uint32_t max_polls_between_reads = 1024;

std::optional<SharedFile> try_to_share_ready_map() {
  try {
    return SharedFile::create("dapl-ready", sizeof(ReadyMap), sizeof(ReadyMap));
  } catch (const Error& error) {
    // A shortage passes, and would cost the HCA its speed for good.
    if (error.failure_cause() == FailureCause::shortage) throw;
    log(Log::warnings, "connections take TCP in place of shared memory: {}", error.what());
    return std::nullopt;
  }
}

/// Without a one-shot, epoll would keep reporting a socket that has hung up.
int control(const Descriptor& epoll, int operation, int socket, std::uint32_t events, std::uint32_t id) {
  epoll_event event{.events = events != 0 ? events : EPOLLONESHOT, .data = {.u64 = id}};
  return epoll_ctl(epoll.get(), operation, socket, &event);
}

}  // namespace

Engine::Attachment::Attachment(Engine& engine, Source& source, std::span<const std::byte> memory,
                               PollSet& requests, PollSet& receives, Activity activity)
    : engine_(engine), source_(source) {
  source.id_ = engine.table_.allocate();
  source.sets_ = {&requests, &receives != &requests ? &receives : nullptr};
  source.may_be_active_ = activity == Activity::when_busy;
  SourceTable::Entry& entry = *engine.table_.find(id());
  const std::lock_guard no_visit(entry.lock);
  entry.memory = memory;
  entry.source = &source;
}

Engine::Attachment::~Attachment() {
  SourceTable::Entry& entry = *engine_.table_.find(id());
  {
    const std::lock_guard no_visit(entry.lock);
    entry.source = nullptr;
  }
  engine_.active_.remove(source_);
  for (PollSet* set : source_.sets_) {
    if (set != nullptr) const std::lock_guard no_poll(set->lock_);
  }
  // Closing alone would leave it registered while a child that is about to exec has a copy.
  if (socket_ >= 0) control(engine_.sockets_, EPOLL_CTL_DEL, socket_, 0, id());
  if (events_ != 0) --engine_.expecting_sockets_;
  engine_.table_.release(id());
}

void Engine::Attachment::wake_later() const noexcept {
  mark();
  engine_.lease_.start_timer();
}

void Engine::Attachment::add_socket(int socket) {
  if (control(engine_.sockets_, EPOLL_CTL_ADD, socket, 0, id()) != 0) throw os_error("watch a socket");
  socket_ = socket;
  source_.has_socket_ = true;
}

void Engine::Attachment::expect(std::uint32_t events) noexcept {
  if (socket_ < 0 || events == events_) return;
  if (events_ == 0) ++engine_.expecting_sockets_;
  if (events == 0) --engine_.expecting_sockets_;
  events_ = events;
  control(engine_.sockets_, EPOLL_CTL_MOD, socket_, events, id());
}

Engine::Engine(Reactor& reactor, bool shares_memory)
    : reactor_(reactor),
      ready_file_(shares_memory ? try_to_share_ready_map() : std::nullopt),
      ready_(ready_map_file(), 0),
      active_([this](std::uint32_t id) { ready_->set(id); }),
      sockets_(Descriptor::open("create an epoll set", [] { return epoll_create1(EPOLL_CLOEXEC); })),
      doorbell_(Descriptor::open("create an eventfd", [] { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); })),
      socket_watch_(reactor, socket_handler_, sockets_.get(), EPOLLIN),
      doorbell_watch_(reactor, *this, doorbell_.get(), EPOLLIN | EPOLLET),  // So that it need not be read.
      trimmer_(reactor),
      lease_(reactor, active_, *this) {}

void Engine::poll(PollSet& set) noexcept {
  if (!set.lock_.try_lock()) return;
  const std::lock_guard polling(set.lock_, std::adopt_lock);
  bool arrived = false;
  for (const auto& member : std::span(set.active_).first(set.count_.load(std::memory_order_acquire))) {
    Source& source = *member.load(std::memory_order_acquire);
    if (source.needs_poll() && source.on_poll(set.is_slow_)) {
      active_.note_traffic(source);
      arrived = true;
    }
  }
  if (ready_->any(std::memory_order_relaxed) || expecting_sockets_.load(std::memory_order_relaxed) != 0)
    poll_quiet_sources(set, arrived);
  const std::uint32_t polls = set.polls_.load(std::memory_order_relaxed) + 1;
  set.polls_.store(polls, std::memory_order_relaxed);
  if (polls == set.next_clock_read_) [[unlikely]] {
    read_clock(set);
  }
}

[[gnu::noinline]] void Engine::poll_quiet_sources(PollSet& set, bool arrived) noexcept {
  // The program is waiting for what has arrived.
  set.skipped_quiet_sources_ = arrived && !set.skipped_quiet_sources_ && !set.is_slow_;
  if (set.skipped_quiet_sources_) return;

  const Caller caller = set.is_slow_ ? Caller::slow_poller : Caller::poller;
  const bool was_ready = ready_->any(std::memory_order_relaxed);
  if (was_ready) visit_ready(caller);
  if (expecting_sockets_.load(std::memory_order_relaxed) == 0) return;
  const bool polls_rings = was_ready || set.has_rings_.load(std::memory_order_relaxed);
  if (set.is_slow_ || !polls_rings || ++set.ring_polls_ % ring_polls_per_socket_poll == 0)
    visit_sockets(caller);
}

[[gnu::noinline]] void Engine::read_clock(PollSet& set) noexcept {
  const Clock::time_point now = Clock::now();
  const Clock::duration elapsed = now - std::exchange(set.last_clock_read_, now);
  const std::uint32_t polls = set.polls_between_reads_;
  set.is_slow_ = elapsed > polls * clock_read_period;
  set.polls_between_reads_ =
      elapsed > clock_read_period ? std::max(polls / 8, 1U) : std::min(2 * polls, max_polls_between_reads);
  set.next_clock_read_ += set.polls_between_reads_;
  lease_.on_polls(polls, now);
}

void Engine::stop_polling(PollSet& set) noexcept {
  lease_.release();
  if (set.count_ > 0) active_.demote_members_of(set);
  visit_ready(Caller::slow_poller);
}

// The waker sets the map and then looks at the lease; whoever ends the lease looks at the map afterwards.
void Engine::wake(std::uint32_t id) noexcept {
  ready_->set(id);
  if (!lease_.is_held()) wake_thread();
}

// A raw call, since a thread that holds our locks must meet no cancellation point.
void Engine::wake_thread() noexcept {
  const eventfd_t one = 1;
  syscall(SYS_write, doorbell_.get(), &one, sizeof one);
}

void Engine::answer_doorbell(std::atomic<std::uint32_t>& rung) noexcept {
  visit_ready(Caller::thread);
  rung.store(0);
  if (ready_->any() && !lease_.is_held()) wake_thread();
}

void Engine::on_polling_changed(bool polling) noexcept {
  ready_->set_polled(polling);
  socket_watch_.expect(polling ? 0U : std::uint32_t{EPOLLIN});
}

bool Engine::serve() noexcept {
  const bool was_awaited = visit_ready(Caller::thread);
  return (expecting_sockets_ != 0 && visit_sockets(Caller::thread)) || was_awaited;
}

bool Engine::visit_ready(Caller caller) noexcept {
  bool was_awaited = false;
  ready_->take([&](std::uint32_t id) { was_awaited = visit(id, caller) || was_awaited; });
  return was_awaited;
}

bool Engine::visit_sockets(Caller caller) noexcept {
  std::array<epoll_event, 64> events;
  const long count = syscall(SYS_epoll_pwait, sockets_.get(), events.data(), events.size(), 0, nullptr, 0);
  bool was_awaited = false;
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0L))))
    was_awaited = visit(static_cast<std::uint32_t>(event.data.u64), caller) || was_awaited;
  // The progress thread has been woken too. Left runnable behind this one, it would get no wake-up for the
  // next message, and so no turn before the scheduler's tick.
  if (count > 0 && caller == Caller::poller && !lease_.is_held()) sched_yield();
  return was_awaited;
}

bool Engine::visit(std::uint32_t id, Caller caller) noexcept {
  using Outcome = Source::Outcome;
  SourceTable::Entry* entry = table_.find(id);
  if (entry == nullptr) return false;
  prefetch(memory_of(*entry));
  const std::unique_lock guard = Source::lock_for(caller, entry->lock);
  if (!guard) {
    wake(id);
    return false;
  }
  Source* source = entry->source;
  if (source == nullptr) return false;
  prefetch(entry->memory);

  const Outcome outcome = source->on_ready(caller);
  if (outcome == Outcome::contended) wake(id);
  if (outcome >= Outcome::traffic && caller != Caller::thread) lease_.on_traffic(*source);
  return outcome == Outcome::awaited_traffic;
}

}  // namespace dapl::soft
