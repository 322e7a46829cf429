#include "dapltest/dat/event_queue.hpp"

#include <atomic>
#include <cmath>
#include <thread>
#include <utility>

namespace dapltest {
namespace {

using namespace std::chrono_literals;

// A poller may occupy the core of the thread that it waits for, so it polls for a limited time and then
// blocks. After a long poll that found nothing, the next polls are short. sched_yield would lose a whole time
// slice on a busy machine.
constexpr auto long_poll = 1000us;
constexpr auto short_poll = 10us;
constexpr int short_polls_after_a_miss = 128;
constexpr int polls_per_clock_reading = 8;
constexpr DAT_TIMEOUT sleep_microseconds = 100'000;

bool got_event(DAT_RETURN code) {
  const auto type = DAT_GET_TYPE(code);
  if (type == DAT_QUEUE_EMPTY || type == DAT_TIMEOUT_EXPIRED || type == DAT_INTERRUPTED_CALL) return false;
  check(code, "wait for an event");
  return true;
}

/// Repeats `attempt`, which gives up after a short time, until it succeeds or `wait` ends.
void repeat(const auto& attempt, const WaitOptions& wait, std::string_view awaited) {
  // The clock is read only after the first attempt, which nearly always succeeds.
  if (attempt()) return;
  const auto heartbeat = [&wait] { return wait.peer_heartbeat ? wait.peer_heartbeat() : 0; };
  std::uint64_t last_beat = heartbeat();
  for (auto start = Clock::now(); Clock::now() - start < wait.timeout;) {
    wait.throw_if_stopped();
    if (wait.peer_is_gone && wait.peer_is_gone()) {
      throw Failure(name_of(DAT_CONNECTION_EVENT_DISCONNECTED),
                    text("the peer went away during the wait for {}", awaited));
    }
    if (attempt()) return;
    if (const std::uint64_t beat = heartbeat(); std::exchange(last_beat, beat) != beat) start = Clock::now();
  }
  throw Failure("DAT_TIMEOUT_EXPIRED", text("the peer has stalled: waited {} s for {}",
                                            std::llround(wait.timeout.count()), awaited));
}

}  // namespace

EventQueue::EventQueue(DAT_IA_HANDLE ia, DAT_COUNT length, DAT_EVD_FLAGS flags, bool through_cno)
    : cno_(through_cno ? create_cno(ia) : nullptr), evd_(create_evd(ia, length, flags, cno_.get())) {}

bool EventQueue::poll_briefly(const auto& poll) {
  if (poll()) return true;
  const bool is_long = short_polls_left_ == 0;
  if (!is_long) --short_polls_left_;
  const auto deadline = Clock::now() + (is_long ? long_poll : short_poll);
  do {
    for (int i = 0; i < polls_per_clock_reading; ++i) {
      if (poll()) return true;
    }
  } while (Clock::now() < deadline);
  if (is_long) short_polls_left_ = short_polls_after_a_miss;
  return false;
}

bool EventQueue::try_take(DAT_EVENT& event) {
  return (polling_ && poll_briefly([&] { return dequeue(event); })) || sleep_briefly(event);
}

std::optional<DAT_EVENT> EventQueue::try_take() {
  DAT_EVENT event{};
  if (try_take(event)) return event;
  return std::nullopt;
}

DAT_EVENT EventQueue::take(const WaitOptions& wait, std::string_view awaited) {
  DAT_EVENT event{};
  repeat([&] { return try_take(event); }, wait, awaited);
  return event;
}

std::optional<DAT_EVENT> EventQueue::take_unless_written(std::uint8_t& byte, std::uint8_t value,
                                                         const WaitOptions& wait, std::string_view awaited) {
  DAT_EVENT event{};
  bool is_written = false;
  const auto poll = [&] {
    is_written = std::atomic_ref(byte).load(std::memory_order_acquire) == value;
    return is_written || dequeue(event);
  };
  const auto poll_or_yield = [&] {
    if (poll_briefly(poll)) return true;
    std::this_thread::yield();  // A timed sleep would add to the latency even on an idle machine.
    return false;
  };
  repeat(poll_or_yield, wait, awaited);
  if (is_written) return std::nullopt;
  return event;
}

bool EventQueue::dequeue(DAT_EVENT& event) const { return got_event(dat_evd_dequeue(handle(), &event)); }

bool EventQueue::sleep_briefly(DAT_EVENT& event) const {
  if (!cno_) {
    DAT_COUNT remaining = 0;
    return got_event(dat_evd_wait(handle(), sleep_microseconds, 1, &event, &remaining));
  }
  // One CNO trigger may stand for several events, or for one that is already dequeued.
  if (dequeue(event)) return true;
  DAT_EVD_HANDLE triggered = nullptr;
  return got_event(dat_cno_wait(cno_.get(), sleep_microseconds, &triggered)) && dequeue(event);
}

}  // namespace dapltest
