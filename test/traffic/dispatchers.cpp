#include "test/traffic/dispatchers.hpp"

#include <poll.h>
#include <sched.h>

#include "test/support/checked.hpp"

namespace dapl::test::traffic {

void poll_until(const std::function<bool()>& holds, Duration limit, const char* what) {
  constexpr unsigned polls_before_yield = 200;
  const auto deadline = Clock::now() + limit;
  for (unsigned polls = 1; !holds(); ++polls) {
    if (polls % polls_before_yield != 0) continue;
    expect(Clock::now() < deadline, what);
    sched_yield();
  }
}

Dispatchers::Dispatchers(const Ia& ia, const ProcessPlan& plan, Duration limit, Handler handler)
    : limit_(limit), handler_(std::move(handler)) {
  DAT_CNO_HANDLE cno = DAT_HANDLE_NULL;
  if (plan.cno == CnoKind::plain) cno = plain_cno_.emplace(ia);
  if (plan.cno == CnoKind::descriptor) cno = descriptor_cno_.emplace(ia);
  for (std::size_t evd = 0; evd < plan.evd_lengths.size(); ++evd) {
    unsigned streams = unsigned{DAT_EVD_DTO_FLAG} | DAT_EVD_RMR_BIND_FLAG;
    if (evd == plan.connection_evd) streams |= DAT_EVD_CONNECTION_FLAG;
    evds_.emplace_back(ia, streams, static_cast<DAT_COUNT>(plan.evd_lengths[evd]), cno);
  }
}

void Dispatchers::take(std::size_t evd, WaitMode mode, std::size_t threshold,
                       const std::function<std::size_t()>& missing) {
  const auto deadline = Clock::now() + limit_;
  DAT_TIMEOUT microseconds = 0;
  for (std::size_t events = missing(); events != 0; events = missing()) {
    switch (mode) {
      case WaitMode::dequeue:
        poll_until([&] { return dequeue(evd); }, limit_, "an event to dequeue");
        break;
      case WaitMode::wait:
        expect(wait(evd, std::min(threshold, events), timeout(limit_)), "an event to wait for");
        break;
      case WaitMode::timed_wait:  // The time-outs race with the events.
        if (!wait(evd, std::min(threshold, events), microseconds))
          microseconds = (2 * microseconds + 1) % 1023;
        break;
      case WaitMode::cno:
        if (!dequeue(evd)) await_trigger();
        break;
    }
    // A waiter that has missed its wake-up may still find the event when its time runs out.
    expect(Clock::now() < deadline, "the events to come, and to wake their waiter");
  }
}

void Dispatchers::drain_all() {
  for (std::size_t evd = 0; evd < evds_.size(); ++evd) {
    while (dequeue(evd)) continue;  // The handler throws on any event beyond those that were posted.
  }
}

bool Dispatchers::dequeue(std::size_t evd) {
  const auto event = evds_[evd].dequeue();
  if (!event) return false;
  expect(event->evd_handle == evds_[evd].handle(), "an event to name its EVD");
  handler_(*event, evd);
  return true;
}

bool Dispatchers::wait(std::size_t evd, std::size_t threshold, DAT_TIMEOUT limit) {
  DAT_EVENT event{};
  DAT_COUNT remaining = -1;
  const auto wanted = static_cast<DAT_COUNT>(threshold);
  const DAT_RETURN result = dat_evd_wait(evds_[evd], limit, wanted, &event, &remaining);
  if (result == of_type(DAT_TIMEOUT_EXPIRED)) return false;
  must(result);
  expect(remaining >= wanted - 1, "a wait to last until its threshold");
  expect(event.evd_handle == evds_[evd].handle(), "an event to name its EVD");
  handler_(event, evd);
  return true;
}

void Dispatchers::await_trigger() {
  if (plain_cno_) return expect(plain_cno_->wait(limit_) != DAT_HANDLE_NULL, "the CNO to be triggered");
  pollfd readable{descriptor_cno_.value().fd(), POLLIN, 0};
  expect(checked(poll(&readable, 1, static_cast<int>(limit_.count())), "poll") == 1,
         "the CNO's descriptor to become readable");
  expect(descriptor_cno_.value().take_trigger() != DAT_HANDLE_NULL, "a trigger behind a readable descriptor");
}

}  // namespace dapl::test::traffic
