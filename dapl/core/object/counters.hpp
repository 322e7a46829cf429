#pragma once

#include <dat2/dat_ib_extensions.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string>

namespace dapl {

/// One of the counters of dat_ib_counters.h. Any thread may read and reset it.
class Counter {
 public:
  void add(std::uint64_t amount = 1) noexcept { total_.fetch_add(amount, std::memory_order_relaxed); }
  /// Cheaper, for a counter that changes under one lock only.
  [[gnu::always_inline]] void add_locked(std::uint64_t amount = 1) noexcept {
#ifdef __x86_64__
    asm("addq %1, %0" : "+m"(total_) : "er"(amount));  // Compilers make three instructions of the other.
#else
    set_total(total() + amount);
#endif
  }

  /// Whatever the resets.
  [[nodiscard]] std::uint64_t total() const noexcept { return total_.load(std::memory_order_relaxed); }
  void set_total(std::uint64_t total) noexcept { total_.store(total, std::memory_order_relaxed); }

  /// A reset leaves the total alone, so that it cannot undo a count that races with it.
  std::uint64_t read(bool reset) noexcept;

 private:
  std::atomic<std::uint64_t> total_{0};
  std::atomic<std::uint64_t> at_reset_{0};
};

using IaCounters = std::array<Counter, DCNT_IA_ALL_COUNTERS>;
using EndpointCounters = std::array<Counter, DCNT_EP_ALL_COUNTERS>;
using EvdCounters = std::array<Counter, DCNT_EVD_ALL_COUNTERS>;

/// "NAME = VALUE" lines for the counters of an object of this kind: for the one at `index`; or, if that is
/// their number, for all that are not 0.
std::string describe_counters(DAT_HANDLE_TYPE kind, std::span<Counter> counters, std::size_t index,
                              bool reset);

/// Logs all that are not 0, if DAPL_DBG_TYPE asks for that.
void log_counters(const char* entry_name, DAT_HANDLE_TYPE kind, std::span<Counter> counters) noexcept;

}  // namespace dapl
