#include "dapltest/progress.hpp"

#include <cmath>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "dapltest/console.hpp"
#include "dapltest/dat/wait_options.hpp"

namespace dapltest {
namespace {

constexpr std::chrono::milliseconds first_delay{1000};
constexpr std::chrono::milliseconds redraw_interval{250};

std::string format_duration(Seconds time) {
  const long long seconds = std::llround(time.count());
  if (seconds < 120) return text("{} s", seconds);
  return seconds < 7200 ? text("{} min", seconds / 60) : text("{} h", seconds / 3600);
}

std::string describe_progress(const std::string& label, double fraction, Seconds elapsed) {
  std::string line =
      text("{}: {}% after {}", label, static_cast<int>(100 * fraction), format_duration(elapsed));
  if (fraction > 0) line += text(", about {} to go", format_duration(elapsed * (1 - fraction) / fraction));
  return line;
}

void redraw(const std::stop_token& stop, const std::string& label,
            const std::function<double()>& fraction_done) {
  const auto start = Clock::now();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  const auto stopped = [&stop] { return stop.stop_requested(); };
  for (auto pause = first_delay; !alarm.wait_for(lock, stop, pause, stopped); pause = redraw_interval) {
    show_status(describe_progress(label, fraction_done(), Clock::now() - start));
  }
  show_status({});
}

}  // namespace

ProgressLine::ProgressLine(std::string label, std::function<double()> fraction_done) {
  if (has_terminal()) redraw_thread_ = std::jthread(redraw, std::move(label), std::move(fraction_done));
}

}  // namespace dapltest
