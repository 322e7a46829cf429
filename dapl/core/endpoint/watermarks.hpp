#pragma once

#include <atomic>
#include <cstdint>

#include "dapl/device/wqe.hpp"

namespace dapl {

/// The limits on how many receives an endpoint holds. Any thread, under any lock.
class Watermarks {
 public:
  /// Each is a count, or DAT_WATERMARK_INFINITE; which as an unsigned number is never exceeded.
  void set_soft(DAT_COUNT mark) { soft_ = static_cast<std::uint32_t>(mark); }
  void set_hard(DAT_COUNT mark) { hard_ = static_cast<std::uint32_t>(mark); }

  [[nodiscard]] bool any_set() const {
    return (soft_.load(std::memory_order_relaxed) & hard_.load(std::memory_order_relaxed)) != none;
  }
  [[nodiscard]] bool any_exceeded_by(std::uint32_t held) const {
    return held > soft_.load(std::memory_order_relaxed) || hard_exceeded_by(held);
  }
  [[nodiscard]] bool hard_exceeded_by(std::uint32_t held) const {
    return held > hard_.load(std::memory_order_relaxed);
  }
  /// True once for each setting.
  bool trip_soft(std::uint32_t held) {
    std::uint32_t mark = soft_;
    return held > mark && soft_.compare_exchange_strong(mark, none);
  }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;

  std::atomic<std::uint32_t> soft_{none};
  std::atomic<std::uint32_t> hard_{none};
};

}  // namespace dapl
