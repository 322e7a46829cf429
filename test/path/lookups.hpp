#pragma once

#include "common/util/text.hpp"
#include "provider_scm/sa/path_resolver.hpp"
#include "test/conformance/fixture/results.hpp"
#include "test/conformance/fixture/waiting.hpp"

/// What the tests do alike on a fake, a simulated and a real MAD device. Failures throw.
namespace dapl::test {

/// No query times out because the machine is busy.
constexpr Duration long_timeout = 2 * test_timeout;

/// A lookup that a test can wait for.
class TestLookup {
 public:
  TestLookup(sa::PathResolver& resolver, unsigned lid)
      : lookup_(resolver.find(static_cast<std::uint16_t>(lid), [this] { ++ends_; })) {}

  [[nodiscard]] bool has_ended() const { return ends_ > 0; }
  [[nodiscard]] sa::Record current_result() const { return lookup_->result(); }
  [[nodiscard]] sa::Record record() const {
    expect(eventually([this] { return has_ended(); }) && ends_ == 1, "the lookup to end, once");
    return current_result();
  }
  [[nodiscard]] FabricPath path() const { return record().path; }

 private:
  std::atomic<int> ends_{0};
  sa::PidGuarded<sa::PathResolver::Lookup> lookup_;
};

inline Clock::duration time_of(const auto& action) {
  const auto start = Clock::now();
  action();
  return Clock::now() - start;
}

/// `round` returns how long its step took. A delay of our own making would be in every round, and one of a
/// busy machine's making is not: so the fastest counts.
inline void expect_under_100_ms(std::string_view what, const std::function<Clock::duration()>& round) {
  constexpr Duration limit{100};
  auto fastest = Clock::duration::max();
  for (int count = 0; count < 20 && fastest >= limit; ++count) fastest = std::min(fastest, round());
  expect(fastest < limit, text("{} to take under 100 ms, not {}", what, fastest / Duration(1)));
}

/// A MAD port that counts its callbacks.
struct CountingPort {
  explicit CountingPort(const InfiniBandPort& own)
      : port(own, [this](sa::MadPort&) {
          last_callback = Clock::now();
          ++callbacks;
        }) {}

  std::atomic<Clock::time_point> last_callback;
  std::atomic<unsigned> callbacks{0};
  sa::MadPort port;
};

/// Nothing may arrive on the port. It is left waiting, so its destruction must end that wait.
inline void expect_interruptible(CountingPort& counting) {
  const auto expect_to_sleep = [&] {
    const unsigned before = counting.callbacks;
    counting.port.arm(Clock::time_point::max());
    expect(!eventually([&] { return counting.callbacks != before; }, quiet_period), "the port to sleep");
    return before;
  };
  expect_under_100_ms("a wake-up", [&] {
    const unsigned before = expect_to_sleep();
    const auto start = Clock::now();
    counting.port.arm(start);
    expect(eventually([&] { return counting.callbacks == before + 1; }), "one callback");
    return counting.last_callback.load() - start;
  });
  expect(!counting.port.try_receive(), "a receive to find nothing, without blocking");
  expect_to_sleep();
}

}  // namespace dapl::test
