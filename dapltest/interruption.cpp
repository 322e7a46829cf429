#include "dapltest/interruption.hpp"

#include <csignal>

#include "dapltest/dat/wait_options.hpp"

namespace dapltest {
namespace {

/// timeout(1) signals a process twice in a row: directly, and through its process group.
constexpr std::chrono::seconds duplicate_signal_window{1};

std::atomic<Clock::time_point> first_signal_time;

void die_by(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_signal(int signal) {
  const auto now = Clock::now();
  Clock::time_point first{};
  if (first_signal_time.compare_exchange_strong(first, now)) {
    detail::interrupting_signal = signal;
  } else if (now - first >= duplicate_signal_window) {
    die_by(signal);
  }
}

}  // namespace

void detail::throw_interruption() {
  throw Failure("DAT_ABORT", text("interrupted by {}", interrupting_signal == SIGINT ? "SIGINT" : "SIGTERM"));
}

void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action {};
    // A shell starts background jobs with SIGINT ignored, which must stay so.
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) continue;
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

void die_if_interrupted() {
  if (is_interrupted()) die_by(detail::interrupting_signal);
}

}  // namespace dapltest
