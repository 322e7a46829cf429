#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "dapltest/dat/objects.hpp"
#include "dapltest/dat/wait_options.hpp"

namespace dapltest {

/// An EVD, with the polling and blocking waits on it. Not thread-safe.
class EventQueue {
 public:
  EventQueue(DAT_IA_HANDLE ia, DAT_COUNT length, DAT_EVD_FLAGS flags, bool through_cno = false);

  [[nodiscard]] DAT_EVD_HANDLE handle() const { return evd_.get(); }
  void set_polling(bool polling) { polling_ = polling; }

  /// The next event, if one arrives within 100 ms.
  std::optional<DAT_EVENT> try_take();
  /// The next event. On a time-out, throws a Failure that names `awaited`.
  DAT_EVENT take(const WaitOptions& wait, std::string_view awaited);
  /// The same, or nothing once `byte` has `value`. An RDMA write wakes nobody, so this never sleeps.
  std::optional<DAT_EVENT> take_unless_written(std::uint8_t& byte, std::uint8_t value,
                                               const WaitOptions& wait, std::string_view awaited);

 private:
  bool try_take(DAT_EVENT& event);
  bool dequeue(DAT_EVENT& event) const;
  bool poll_briefly(const auto& poll);
  bool sleep_briefly(DAT_EVENT& event) const;

  Handle cno_;
  Handle evd_;
  bool polling_ = false;
  int short_polls_left_ = 0;
};

}  // namespace dapltest
