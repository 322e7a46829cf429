#pragma once

#include <deque>
#include <functional>

#include "test/conformance/fixture/objects.hpp"
#include "test/traffic/plan.hpp"

namespace dapl::test::traffic {

/// A bounded wait that sees a change at once, and yields the core if that takes long. Throws at `limit`.
void poll_until(const std::function<bool()>& holds, Duration limit, const char* what);

/// The EVDs of a process, and each way of taking events from them. One thread at a time may take.
class Dispatchers {
 public:
  using Handler = std::function<void(const DAT_EVENT& event, std::size_t evd)>;
  /// A wait that lasts as long as `limit` is a failure.
  Dispatchers(const Ia& ia, const ProcessPlan& plan, Duration limit, Handler handler);

  Evd& operator[](std::size_t evd) { return evds_[evd]; }

  /// Handles events until `missing` gives 0. `missing` counts the events that are sure to come on this EVD,
  /// and unless the mode is to dequeue, the last of them wakes a waiter.
  void take(std::size_t evd, WaitMode mode, std::size_t threshold,
            const std::function<std::size_t()>& missing);
  void drain_all();

 private:
  bool dequeue(std::size_t evd);
  bool wait(std::size_t evd, std::size_t threshold, DAT_TIMEOUT limit);
  void await_trigger();

  const Duration limit_;
  const Handler handler_;
  std::optional<Cno> plain_cno_;
  std::optional<DescriptorCno> descriptor_cno_;
  std::deque<Evd> evds_;
};

}  // namespace dapl::test::traffic
