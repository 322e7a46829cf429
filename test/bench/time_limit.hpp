#pragma once

#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace dapl::bench {

/// The one limit on every wait, so that the polling loops need not read a clock.
inline void set_time_limit(unsigned seconds) {
  std::signal(SIGALRM, [](int) {
    static constexpr char message[] = "the benchmark's time limit has passed\n";
    [[maybe_unused]] const auto written = write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
  });
  alarm(seconds);
}

}  // namespace dapl::bench
