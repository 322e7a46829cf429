// Threads that block on EVDs and CNOs, and threads that share objects.

#include <algorithm>
#include <csignal>
#include <ctime>

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// A waiter sleeps in one way when completions can wake it, and perhaps in another when they cannot.
auto either_kind_of_evd() {
  return Catch::Generators::values<unsigned>(
      {DAT_EVD_SOFTWARE_FLAG, DAT_EVD_SOFTWARE_FLAG | DAT_EVD_DTO_FLAG});
}

BlockedCall waiter_on(const Cno& cno, DAT_EVD_HANDLE& triggered) {
  return BlockedCall([&] { return dat_cno_wait(cno, DAT_TIMEOUT_INFINITE, &triggered); });
}

TEST_CASE("a waiter owns its EVD until a software event releases it", "[waiter]") {
  const Ia ia;
  const Cno cno(ia);
  Evd evd(ia, GENERATE(either_kind_of_evd()), 8, cno);
  auto waiter = waiter_on(evd, 2);
  CHECK(evd.try_wait(0) == error(DAT_INVALID_STATE));
  CHECK(evd.try_dequeue() == error(DAT_INVALID_STATE));

  must(evd.try_post());
  CHECK(waiter.stays_blocked());
  CHECK(cno.wait(quiet_period) == nullptr);
  must(evd.try_post());
  CHECK(waiter.result() == DAT_SUCCESS);
  CHECK(evd.try_dequeue() == DAT_SUCCESS);
}

TEST_CASE("a sleeping waiter wakes for a completion, a flush and a connection event", "[waiter]") {
  Pair pair;
  pair.server.ep.receive({});
  pair.server.ep.receive({});
  auto for_message = waiter_on(pair.server.receives);
  pair.client.ep.send({});
  CHECK(for_message.result() == DAT_SUCCESS);

  auto for_flush = waiter_on(pair.server.receives);
  auto for_disconnect = waiter_on(pair.server.connections);
  pair.client.ep.disconnect();
  CHECK(for_flush.result() == DAT_SUCCESS);
  CHECK(for_disconnect.result() == DAT_SUCCESS);
}

TEST_CASE("making an EVD unwaitable releases its waiter", "[waiter]") {
  Ia ia;
  Evd evd(ia, GENERATE(either_kind_of_evd()));
  auto waiter = waiter_on(evd);
  must(dat_evd_set_unwaitable(evd));
  CHECK(waiter.result() == error(DAT_INVALID_STATE));

  must(dat_evd_clear_unwaitable(evd));
  auto next_waiter = waiter_on(evd);
  CHECK(next_waiter.stays_blocked());
  // The waiter is released even if it is not scheduled between these calls.
  must(dat_evd_set_unwaitable(evd));
  must(dat_evd_clear_unwaitable(evd));
  CHECK(next_waiter.result() == error(DAT_INVALID_STATE));

  must(dat_evd_set_unwaitable(evd));  // A cancel that nobody takes must not hold up the close.
  CHECK(ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
}

TEST_CASE("freeing an EVD aborts its waiter and releases those of its CNO", "[waiter]") {
  const Ia ia;
  Cno cno(ia);
  Evd evd(ia, GENERATE(either_kind_of_evd()), 8, cno);
  DAT_EVD_HANDLE triggered = evd;
  auto on_evd = waiter_on(evd);
  auto on_cno = waiter_on(cno, triggered);
  CHECK(evd.free() == DAT_SUCCESS);
  CHECK(on_evd.result() == error(DAT_ABORT));
  on_cno.result();
  CHECK(triggered == nullptr);
  CHECK(cno.free() == DAT_SUCCESS);
}

TEST_CASE("an abrupt close releases every waiter", "[waiter]") {
  Pair pair;
  Side& side = pair.server;
  const Cno cno(side.ia);
  const Evd notifying(side.ia, DAT_EVD_DTO_FLAG, 8, cno);
  DAT_EVD_HANDLE first_triggered = notifying;
  DAT_EVD_HANDLE second_triggered = notifying;
  auto on_completions = waiter_on(side.receives);
  auto on_requests = waiter_on(side.requests);
  BlockedCall on_async([&] {
    DAT_EVENT event{};
    DAT_COUNT left = 0;
    return dat_evd_wait(side.ia.async_evd(), DAT_TIMEOUT_INFINITE, 1, &event, &left);
  });
  auto first_on_cno = waiter_on(cno, first_triggered);
  auto second_on_cno = waiter_on(cno, second_triggered);

  REQUIRE(side.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
  for (BlockedCall* waiter : {&on_completions, &on_requests, &on_async, &first_on_cno, &second_on_cno}) {
    CHECK(waiter->result() == error(DAT_ABORT));
  }
  CHECK(first_triggered == nullptr);
  CHECK(second_triggered == nullptr);
}

TEST_CASE("a CNO cannot be freed under a waiter, who wakes for a completion", "[waiter]") {
  Pair pair;
  Cno cno(pair.server.ia);
  DAT_EVD_HANDLE triggered = DAT_HANDLE_NULL;
  must(dat_evd_modify_cno(pair.server.receives, cno));
  auto waiter = waiter_on(cno, triggered);
  CHECK(cno.free() == error(DAT_INVALID_STATE, DAT_INVALID_STATE_CNO_IN_USE));
  pair.server.ep.receive({});
  pair.client.ep.send({});
  CHECK(waiter.result() == DAT_SUCCESS);
  CHECK(triggered == pair.server.receives.handle());
}

TEST_CASE("a thread cancelled in a wait leaves everything usable", "[waiter]") {
  const int cancel_type = GENERATE(as<int>(), PTHREAD_CANCEL_DEFERRED, PTHREAD_CANCEL_ASYNCHRONOUS);
  Side client;
  Side server;
  Cno cno(server.ia);
  const auto cancelled_in = [&](const std::function<DAT_RETURN()>& wait) {
    BlockedCall waiter([&] {
      pthread_setcanceltype(cancel_type, nullptr);  // MVAPICH2 asks for the asynchronous kind.
      return wait();
    });
    return waiter.cancel();
  };
  DAT_EVD_HANDLE triggered = DAT_HANDLE_NULL;
  CHECK(cancelled_in([&] { return server.requests.try_wait(DAT_TIMEOUT_INFINITE); }));
  CHECK(cancelled_in([&] { return server.receives.try_wait(timeout(test_timeout)); }));
  CHECK(cancelled_in([&] { return dat_cno_wait(cno, DAT_TIMEOUT_INFINITE, &triggered); }));

  connect(client, server);
  exchange_messages(client, server);
  CHECK(cno.free() == DAT_SUCCESS);
  must(server.ep.free());
  CHECK(server.requests.free() == DAT_SUCCESS);
  CHECK(server.receives.free() == DAT_SUCCESS);
}

TEST_CASE("a wait without a time-out does not spin", "[waiter][soft]") {
  const Ia ia;
  Evd evd(ia, GENERATE(either_kind_of_evd()));
  auto waiter = waiter_on(evd);
  constexpr int periods = 5;
  const std::clock_t start = std::clock();
  for (int period = 0; period < periods; ++period) CHECK(waiter.stays_blocked());
  CHECK(Duration((std::clock() - start) * 1000 / CLOCKS_PER_SEC) < periods * quiet_period / 4);
}

TEST_CASE("a signal does not end a wait", "[waiter]") {
  static std::atomic<int> handled;
  handled = 0;
  struct sigaction action {};
  action.sa_handler = [](int) { ++handled; };
  checked(sigaction(SIGUSR1, &action, nullptr), "sigaction");

  const Ia ia;
  Evd evd(ia, GENERATE(either_kind_of_evd()));
  BlockedCall waiter([&] { return evd.try_wait(timeout(test_timeout)); });
  waiter.signal(SIGUSR1);
  CHECK(eventually([] { return handled == 1; }));
  CHECK(waiter.stays_blocked());
  must(evd.try_post());
  CHECK(waiter.result() == DAT_SUCCESS);
}

TEST_CASE("two blocking threads play ping-pong without losing a wake-up", "[threads]") {
  const int rounds = target().is_soft ? 5000 : 300;
  Pair pair;
  const auto run_side = [rounds](Side& side, bool serves) {
    for (int round = 0; round < rounds; ++round) {
      if (serves) side.ep.send({});
      side.receives.await_successes();
      side.ep.receive({});
      if (!serves) side.ep.send({});
      side.sends.await_successes();
    }
  };
  pair.client.ep.receive({});
  pair.server.ep.receive({});
  CHECK_NOTHROW(in_parallel({[&] { run_side(pair.client, true); }, [&] { run_side(pair.server, false); }}));
}

TEST_CASE("several threads post on one endpoint and dequeue from one EVD", "[threads]") {
  constexpr std::size_t posters = 4;
  constexpr std::size_t slot = 16;
  const std::size_t writes = target().is_soft ? 8000 : 400;
  Pair pair;
  const Region source(pair.client, pattern(writes * slot));
  const Region sink(pair.server, writes * slot);
  std::vector<std::atomic<int>> completions(writes);
  std::atomic<std::size_t> completed{0};

  const auto reap = [&] {
    const auto event = pair.client.sends.dequeue();
    if (!event) return;
    const Completion completion = completion_of(*event);
    expect(completion == done(completion.cookie, slot), "each write to succeed");
    ++completions.at(completion.cookie);
    ++completed;
  };
  const auto post = [&](std::size_t i) {
    reap();
    const DAT_RETURN result =
        pair.client.ep.try_write({source.local(i * slot, slot)}, sink.remote(i * slot, slot), i);
    if (result == error(DAT_INSUFFICIENT_RESOURCES)) return false;
    must(result);
    return true;
  };
  const auto all_completed = [&] {
    reap();
    return completed >= writes;
  };
  std::vector<std::function<void()>> jobs;
  for (std::size_t first = 0; first < posters; ++first) {
    jobs.emplace_back([&, first] {
      for (std::size_t i = first; i < writes; i += posters) {
        expect(spin_until([&] { return post(i); }), "room in the queue");
      }
      expect(spin_until(all_completed), "every write to complete");
    });
  }
  in_parallel(jobs);

  CHECK(std::all_of(completions.begin(), completions.end(), [](const auto& count) { return count == 1; }));
  CHECK(sink.contents() == source.contents());
}

TEST_CASE("several threads open, connect, transfer and close at once", "[threads]") {
  const int rounds = target().is_soft ? 20 : 2;
  const auto cycle = [rounds] {
    for (int round = 0; round < rounds; ++round) {
      Pair pair;
      exchange_messages(pair.client, pair.server);
    }
  };
  CHECK_NOTHROW(in_parallel({cycle, cycle, cycle, cycle}));
}

}  // namespace
}  // namespace dapl::test
