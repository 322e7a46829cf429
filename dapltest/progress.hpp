#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>

namespace dapltest {

/// A counter that one thread advances and another reads. An increment is a plain store.
class ProgressCounter {
 public:
  void advance() { steps_.store(get() + 1, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const { return steps_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> steps_ = 0;
};

/// While it lives, shows a run's progress on the terminal, after a delay of one second. Does nothing without
/// a terminal.
class ProgressLine {
 public:
  /// `fraction_done` is called on another thread.
  ProgressLine(std::string label, std::function<double()> fraction_done);

 private:
  std::jthread redraw_thread_;
};

}  // namespace dapltest
