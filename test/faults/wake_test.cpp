// Guarantees 1 to 3: waiters wake, cancels and closes end, and HCAs are independent.

#include <algorithm>
#include <csignal>
#include <ctime>
#include <deque>
#include <future>

#include "common/util/text.hpp"
#include "test/faults/harness.hpp"
#include "test/faults/preemption_injector.hpp"
#include "test/interop/guest_network.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// Longer than a wait polls before it sleeps.
constexpr std::chrono::microseconds widest_race{200};

/// Takes the events of one EVD by blocking, on the EVD itself or on a CNO.
class BlockingWaiter {
 public:
  BlockingWaiter(const Ia& ia, Evd& evd, bool on_cno, std::size_t seed) : evd_(evd), jitter_(seed) {
    if (on_cno) must(dat_evd_modify_cno(evd, cno_.emplace(ia)));
  }

  /// The event may arrive at any point between the first poll and the sleep.
  DAT_EVENT next(bool preempt) {
    preempt ? preemption_.arm(jitter_) : random_delay();
    if (!cno_) return evd_.wait();
    const auto deadline = Clock::now() + test_timeout;
    std::optional<DAT_EVENT> event;
    while (!(event = evd_.dequeue())) {
      expect(cno_->wait() == evd_.handle() && Clock::now() < deadline, "the event to wake the CNO's waiter");
    }
    return *event;
  }

  void random_delay() { jitter_.pause(widest_race); }

 private:
  Evd& evd_;
  std::optional<Cno> cno_;
  Jitter jitter_;
  PreemptionInjector preemption_;
};

enum class Stream { software, completions };

/// Two threads wake each other in turn, so one lost event stops both.
void run_ping_pong(Stream stream, bool on_cno, std::size_t rounds) {
  Pair pair;
  const auto run_side = [&](Side& own, Side& other, bool serves) {
    BlockingWaiter waiter(own.ia, own.receives, on_cno, serves ? 1 : 2);
    const auto wake_other = [&](std::size_t round) {
      waiter.random_delay();
      if (stream == Stream::software) return must(other.receives.try_post(reinterpret_cast<void*>(round)));
      own.ep.send({});
      own.sends.await_successes();
    };
    const auto await = [&](std::size_t round) {
      const DAT_EVENT event = waiter.next(round % 8 == (serves ? 0 : 4));
      if (stream == Stream::software) {
        return expect(event.event_data.software_event_data.pointer == reinterpret_cast<void*>(round),
                      "each software event once");
      }
      expect(completion_of(event) == done(round, 0), "each completion once");
      own.ep.receive({}, round + 1);
    };
    for (std::size_t round = 0; round < rounds; ++round) {
      if (serves) wake_other(round);
      await(round);
      if (!serves) wake_other(round);
    }
  };
  pair.client.ep.receive({});
  pair.server.ep.receive({});
  in_parallel({[&] { run_side(pair.client, pair.server, true); },
               [&] { run_side(pair.server, pair.client, false); }});
}

/// A periodic timer whose signals interrupt system calls.
class SignalStorm {
 public:
  SignalStorm() {
    struct sigaction action {};
    action.sa_handler = [](int) { ++handled; };
    checked(sigaction(SIGALRM, &action, nullptr), "sigaction");
    checked(timer_create(CLOCK_MONOTONIC, nullptr, &timer_), "timer_create");
    const timespec period{.tv_sec = 0, .tv_nsec = 2'000'000};
    const itimerspec repeating{period, period};
    checked(timer_settime(timer_, 0, &repeating, nullptr), "timer_settime");
    sigaddset(&alarm_, SIGALRM);
  }
  SignalStorm(const SignalStorm&) = delete;
  SignalStorm& operator=(const SignalStorm&) = delete;
  ~SignalStorm() { timer_delete(timer_); }

  /// Runs `body` on a thread that receives the signals in place of the calling thread.
  void run(const std::function<void()>& body) const {
    auto running = std::async(std::launch::async, body);
    pthread_sigmask(SIG_BLOCK, &alarm_, nullptr);
    running.wait();
    pthread_sigmask(SIG_UNBLOCK, &alarm_, nullptr);
    running.get();
  }

  static inline std::atomic<int> handled{0};

 private:
  timer_t timer_{};
  sigset_t alarm_{};
};

TEST_CASE("a completion or software event that races with arming wakes its waiter", "[wake]") {
  const Stream stream = GENERATE(Stream::software, Stream::completions);
  const bool on_cno = GENERATE(false, true);
  const std::size_t rounds = iterations({.slow = 200, .soft = 3000, .soak = 250'000});
  CAPTURE(stream, on_cno);
  CHECK_NOTHROW(run_ping_pong(stream, on_cno, rounds));
}

TEST_CASE("a connection event that races with arming wakes its waiter", "[wake]") {
  const bool on_cno = GENERATE(false, true);
  const std::size_t rounds = iterations({.slow = 10, .soft = 600, .soak = 10'000});
  Listening both;
  const auto call = [&] {
    BlockingWaiter waiter(both.client.ia, both.client.connections, on_cno, 1);
    for (std::size_t round = 0; round < rounds; ++round) {
      both.client.ep.connect(both.psp.destination());
      expect(waiter.next(round % 2 == 0).event_number == DAT_CONNECTION_EVENT_PEER_REJECTED, "the rejection");
      must(dat_ep_reset(both.client.ep));
    }
  };
  const auto answer = [&] {
    BlockingWaiter waiter(both.server.ia, both.server.requests, on_cno, 2);
    for (std::size_t round = 0; round < rounds; ++round) {
      Request{waiter.next(round % 2 == 1).event_data.cr_arrival_event_data}.reject();
    }
  };
  CHECK_NOTHROW(in_parallel({call, answer}));
}

TEST_CASE("under a timer's signals, waiters get each event once", "[wake]") {
  const bool on_cno = GENERATE(false, true);
  const SignalStorm storm;
  const int before = SignalStorm::handled;
  const std::size_t rounds = iterations({.slow = 50, .soft = 1000, .soak = 20'000});
  CHECK_NOTHROW(storm.run([&] { run_ping_pong(Stream::completions, on_cno, rounds); }));
  CHECK(SignalStorm::handled > before);
}

TEST_CASE("signals neither cut a time-out short nor stretch it", "[cancel]") {
  constexpr Duration limit{150};
  Side side;
  const Cno cno(side.ia);
  std::function<bool()> times_out;
  SECTION("of an EVD") {
    times_out = [&] { return side.receives.try_wait(timeout(limit)) == of_type(DAT_TIMEOUT_EXPIRED); };
  }
  SECTION("of a CNO") {
    times_out = [&] { return cno.wait(limit) == nullptr; };
  }

  // The signals never stop, so a wait that began anew after each would not end.
  const SignalStorm storm;
  const int before = SignalStorm::handled;
  const auto start = Clock::now();
  CHECK_NOTHROW(storm.run([&] { expect(times_out(), "a time-out"); }));
  CHECK(Clock::now() - start >= limit);
  CHECK(Clock::now() - start < test_timeout);
  CHECK(SignalStorm::handled > before);
}

TEST_CASE("setting the clock does not move a time-out", "[cancel][guest][scm]") {
  REQUIRE_NOTHROW(require_guest());
  const auto move_clock = [](std::chrono::seconds by) {
    timespec now{};
    checked(clock_gettime(CLOCK_REALTIME, &now), "clock_gettime");
    now.tv_sec += by.count();
    checked(clock_settime(CLOCK_REALTIME, &now), "clock_settime");
  };
  Side side;
  BlockedCall short_wait([&] { return side.receives.try_wait(timeout(Duration(1000))); });
  move_clock(-std::chrono::hours(1));
  CHECK(short_wait.result() == of_type(DAT_TIMEOUT_EXPIRED));
  BlockedCall long_wait([&] { return side.receives.try_wait(timeout(test_timeout)); });
  move_clock(std::chrono::hours(1));
  CHECK(long_wait.stays_blocked());
}

TEST_CASE("making an EVD unwaitable and closing its IA takes under 100 ms", "[cancel]") {
  const bool has_waiter = GENERATE(false, true);
  const std::size_t rounds = iterations({.slow = 10, .soft = 20, .soak = 1000});
  std::vector<Clock::duration> spans;
  for (std::size_t round = 0; round < rounds; ++round) {
    Ia ia;
    Evd evd(ia, DAT_EVD_DTO_FLAG);
    std::optional<BlockedCall> waiter;
    if (has_waiter) waiter.emplace([&] { return evd.try_wait(DAT_TIMEOUT_INFINITE); });

    const auto start = Clock::now();
    must(dat_evd_set_unwaitable(evd));
    must(ia.close(DAT_CLOSE_ABRUPT_FLAG));
    spans.push_back(Clock::now() - start);
    if (!waiter) continue;
    const DAT_RETURN result = waiter->result();
    REQUIRE((result == error(DAT_INVALID_STATE) || result == error(DAT_ABORT)));
  }
  // Check the shortest time: a delay in the stack would show in every round, and one from load would not.
  std::ranges::sort(spans);
  CHECK(spans.front() < Duration(100));
  report_figure(text("cancel and close {} a waiter, {} times: median {}, longest {}",
                     has_waiter ? "with" : "without", rounds, in_milliseconds(spans[rounds / 2]),
                     in_milliseconds(spans.back())));
}

TEST_CASE("a cancellation that races with an event neither loses it nor wedges the EVD", "[cancel]") {
  struct Waiter {
    Side side;
    std::atomic<bool> started{false};
    std::atomic<std::size_t> taken{0};
  } waiter;
  const auto wait_twice = [](void* data) -> void* {
    auto& self = *static_cast<Waiter*>(data);
    self.started = true;
    for (int wait = 0; wait < 2; ++wait) {
      if (self.side.receives.try_wait(DAT_TIMEOUT_INFINITE) == DAT_SUCCESS) ++self.taken;
    }
    return nullptr;
  };

  Jitter jitter(0);
  const std::size_t rounds = iterations({.slow = 20, .soft = 200, .soak = 20'000});
  for (std::size_t round = 0; round < rounds; ++round) {
    waiter.started = false;
    pthread_t thread{};
    REQUIRE(pthread_create(&thread, nullptr, wait_twice, &waiter) == 0);
    CHECK(spin_until([&] { return waiter.started.load(); }));
    jitter.pause(widest_race);
    must(waiter.side.receives.try_post());
    jitter.pause(widest_race);
    pthread_cancel(thread);
    void* outcome = nullptr;
    pthread_join(thread, &outcome);
    REQUIRE(outcome == PTHREAD_CANCELED);
    if (waiter.side.receives.dequeue()) ++waiter.taken;
    REQUIRE(waiter.taken == round + 1);
  }
}

TEST_CASE("a storm, a stopped peer and a close that are stuck on one HCA delay no other", "[hca]") {
  PeerProcess stopped(kib, [](PeerProcess::Self self) { self.parent.await(); });
  Listening busy;
  Ia closing;
  stopped.connect(busy.client);
  stopped.stop();
  busy.client.ep.send({});  // The peer has no receive, so the disconnect cannot finish.
  busy.client.ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);

  std::deque<Ep> storm;
  for (std::size_t i = 0; i < iterations({.slow = 8, .soft = 100, .soak = 200}); ++i) {
    storm.emplace_back(busy.client.ia, busy.client.pz, busy.client.dispatchers())
        .connect(busy.psp.destination());
  }

  // An agent runs on the HCA's thread. While the agent stalls, all of that HCA's work queues up.
  enum Stage { coming, inside, released, gone };
  std::atomic<Stage> agent{coming};
  const auto stall_agent = [](void* data, DAT_EVD_HANDLE) {
    auto& stage = *static_cast<std::atomic<Stage>*>(data);
    stage = inside;
    static_cast<void>(eventually([&] { return stage == released; }));
    stage = gone;
  };
  const Cno cno(busy.server.ia, {&agent, stall_agent});
  Evd trigger(busy.server.ia, DAT_EVD_SOFTWARE_FLAG, 8, cno);
  must(trigger.try_post());
  REQUIRE(eventually([&] { return agent == inside; }));
  BlockedCall close([&] { return closing.close(DAT_CLOSE_ABRUPT_FLAG); });

  CHECK_NOTHROW([] {
    Pair other(target().other_entry);
    exchange_messages(other.client, other.server);
  }());
  CHECK(agent.exchange(released) == inside);
  CHECK(close.result() == DAT_SUCCESS);
  for (std::size_t i = 0; i < storm.size(); ++i) busy.server.requests.request().reject();
}

}  // namespace
}  // namespace dapl::test
