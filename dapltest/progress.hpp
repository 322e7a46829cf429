#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>

namespace dapltest {

/// Counts the steps of one thread, for another to read. It costs that thread a plain store.
class ProgressCounter {
 public:
  void advance() { steps_.store(get() + 1, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const { return steps_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> steps_ = 0;
};

/// Shows on the terminal how far a run is, from its second second on and for as long as this object lives.
/// Without a terminal it does nothing.
class ProgressLine {
 public:
  /// `fraction_done` is called on another thread.
  ProgressLine(std::string label, std::function<double()> fraction_done);

 private:
  std::jthread redraw_thread_;
};

}  // namespace dapltest
