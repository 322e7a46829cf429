#pragma once

#include "common/util/text.hpp"
#include "provider_scm/sa/path_resolver.hpp"
#include "test/conformance/fixture/results.hpp"
#include "test/conformance/fixture/waiting.hpp"

/// What the tests do alike on a fake, a simulated and a real MAD device. Failures throw.
namespace dapl::test {

/// Takes no query for lost because the machine is busy.
constexpr sa::Pace patient{.first_patience = 2 * patience};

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

/// Nothing may arrive on `port`. It ends up stopped.
inline void expect_cancellable(sa::MadPort& port) {
  using Outcome = sa::MadPort::Outcome;
  sa::Mad mad;
  const auto expect_next = [&](Outcome wanted, std::string_view what) {
    expect(port.receive(mad, Clock::now() + a_moment) == wanted, what);
  };
  const auto end_blocked_receive = [&](void (sa::MadPort::*end)(), Outcome wanted) {
    std::atomic<Clock::time_point> returned;
    BlockedCall receive([&] {
      const Outcome outcome = port.receive(mad);
      returned = Clock::now();
      return static_cast<DAT_RETURN>(outcome);
    });
    expect(receive.stays_blocked(), "the receive to block");
    const auto start = Clock::now();
    (port.*end)();
    expect(receive.result() == static_cast<DAT_RETURN>(wanted), "the receive to say what has ended it");
    return returned.load() - start;
  };

  expect_under_100_ms("a cancel",
                      [&] { return end_blocked_receive(&sa::MadPort::cancel, Outcome::cancelled); });
  port.cancel();
  port.cancel();
  expect_next(Outcome::cancelled, "a cancel that comes first to count");
  expect_next(Outcome::timed_out, "the port to be usable afterwards");

  end_blocked_receive(&sa::MadPort::stop, Outcome::stopped);
  port.cancel();
  expect_next(Outcome::stopped, "a cancel not to hide the stop");
  expect_next(Outcome::stopped, "the stop to last");
}

}  // namespace dapl::test
