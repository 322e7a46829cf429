#include "test/faults/preemption_injector.hpp"

#include <unistd.h>

#include <csignal>

namespace dapl::test {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds timer_span = 20us;
constexpr std::chrono::nanoseconds stall_time = 500us;   // Enough for a connect to be rejected.
constexpr std::chrono::nanoseconds time_to_block = 4us;  // From the start of a call, with cold caches.

void stall(int /*signal*/) {
  const int saved_errno = errno;
  const timespec span{.tv_sec = 0, .tv_nsec = stall_time.count()};
  nanosleep(&span, nullptr);
  errno = saved_errno;
}

}  // namespace

PreemptionInjector::PreemptionInjector() {
  struct sigaction action {};
  action.sa_handler = stall;
  checked(sigaction(SIGUSR2, &action, nullptr), "sigaction");
  sigevent to_this_thread{};
  to_this_thread.sigev_notify = SIGEV_THREAD_ID;
  to_this_thread.sigev_signo = SIGUSR2;
  to_this_thread._sigev_un._tid = gettid();
  checked(timer_create(CLOCK_MONOTONIC, &to_this_thread, &timer_), "timer_create");
}

void PreemptionInjector::arm(Jitter& jitter) {
  const auto due = Clock::now() + timer_span;
  const itimerspec once{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = timer_span.count()}};
  checked(timer_settime(timer_, 0, &once, nullptr), "timer_settime");
  jitter.pause_until(due - time_to_block, time_to_block);
}

}  // namespace dapl::test
