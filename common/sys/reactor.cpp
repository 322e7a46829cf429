#include "common/sys/reactor.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <array>
#include <span>

#include "common/sys/thread.hpp"
#include "common/util/error.hpp"

namespace dapl {
namespace {

constexpr std::uint64_t timer_serial = 0;

/// Edge-triggered, so that an expiry need not be read.
constexpr std::uint32_t timer_events = EPOLLIN | EPOLLET;

Descriptor open_timer() {
  return Descriptor::open("create a timer", [] { return timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC); });
}

}  // namespace

Reactor::Watch::Watch(Reactor& thread, Handler& handler, int fd, std::uint32_t events)
    : thread_(thread), handler_(handler), fd_(fd) {
  const std::lock_guard guard(thread_.dispatching_);
  serial_ = ++thread_.last_serial_;
  thread_.watches_.emplace(serial_, this);
  if (fd_ >= 0 && control(EPOLL_CTL_ADD, events) != 0) {
    const int error = errno;
    thread_.watches_.erase(serial_);
    throw os_error("watch a descriptor", error);
  }
}

Reactor::Watch::~Watch() {
  const std::lock_guard guard(thread_.dispatching_);
  // Closing alone would leave it registered while a child that is about to exec has a copy.
  if (fd_ >= 0) std::ignore = control(EPOLL_CTL_DEL, 0);
  thread_.watches_.erase(serial_);
  const std::lock_guard ticks(thread_.ticks_lock_);
  unlink();
}

int Reactor::Watch::control(int operation, std::uint32_t events) const noexcept {
  epoll_event event{.events = events, .data = {.u64 = serial_}};
  return epoll_ctl(thread_.epoll_.get(), operation, fd_, &event);
}

void Reactor::Watch::expect(std::uint32_t events) noexcept { std::ignore = control(EPOLL_CTL_MOD, events); }

void Reactor::Watch::request_tick() noexcept {
  const std::lock_guard guard(thread_.ticks_lock_);
  if (is_linked()) return;
  if (thread_.due_.empty()) thread_.set_timer(tick);
  thread_.due_.push_back(*this);
}

Reactor::Timer::Timer(Reactor& thread, Handler& handler)
    : descriptor_(open_timer()), watch_(thread, handler, descriptor_.get(), timer_events) {}

void Reactor::Timer::expire_at(Deadline deadline) noexcept {
  itimerspec once{};
  if (deadline != Deadline::max()) once.it_value = as_timespec(deadline);
  timerfd_settime(descriptor_.get(), TFD_TIMER_ABSTIME, &once, nullptr);
}

Reactor::Reactor(const std::string& name)
    : epoll_(Descriptor::open("create an epoll set", [] { return epoll_create1(EPOLL_CLOEXEC); })),
      timer_(open_timer()) {
  epoll_event event{.events = timer_events, .data = {.u64 = timer_serial}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, timer_.get(), &event) != 0) throw os_error("watch a timer");
  thread_ = start_thread(name, [this] { run(); });
}

Reactor::~Reactor() {
  stopping_ = true;
  set_timer(std::chrono::nanoseconds(1));
  thread_.join();
}

void Reactor::set_timer(std::chrono::nanoseconds delay) noexcept {
  const itimerspec once{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = delay.count()}};
  timerfd_settime(timer_.get(), 0, &once, nullptr);
}

void Reactor::run() noexcept {
  request_short_time_slices();
  std::array<epoll_event, 64> events{};
  while (!stopping_) {
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), -1);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) {
      log(Log::errors, "the device's thread ends, because the program closed one of its descriptors");
      return;
    }
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(count))) {
      dispatch(event.data.u64);
    }
  }
}

void Reactor::dispatch(std::uint64_t serial) noexcept {
  const std::lock_guard guard(dispatching_);
  if (serial == timer_serial) {
    run_ticks();
  } else if (const auto found = watches_.find(serial); found != watches_.end()) {
    found->second->handler_.on_ready();
  }
}

void Reactor::run_ticks() noexcept {
  IntrusiveList<Watch> due;
  std::unique_lock guard(ticks_lock_);
  due.swap(due_);
  while (!due.empty()) {
    Watch& watch = due.front();
    due.pop_front();
    guard.unlock();
    watch.handler_.on_tick();
    guard.lock();
  }
}

}  // namespace dapl
