// What the process that loads us may have done: cancelled a thread, closed descriptors, or set limits.

#include <fcntl.h>
#include <sys/syscall.h>

#include <cstdio>
#include <deque>

#include "common/util/settings.hpp"
#include "test/faults/harness.hpp"
#include "test/support/catch.hpp"
#include "test/support/system_call_filter.hpp"

namespace dapl::test {
namespace {

/// Runs `calls` on a thread that has been cancelled. True if the cancellation acts only afterwards.
bool outlasts_cancellation(const std::function<void()>& calls) {
  struct Job {
    const std::function<void()>& calls;
    bool finished;
  } job{calls, false};
  const auto run = [](void* argument) -> void* {
    auto& job = *static_cast<Job*>(argument);
    pthread_cancel(pthread_self());
    job.calls();
    job.finished = true;
    pthread_testcancel();
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  expect(pthread_create(&thread, nullptr, run, &job) == 0 && pthread_join(thread, &result) == 0, "a thread");
  return job.finished && result == PTHREAD_CANCELED;
}

TEST_CASE("a pending cancellation acts in no call but a wait", "[host][no_asan]") {
  CHECK(passes_in_child([] {
    Pair pair;
    Side& side = pair.client;
    const Region mine(side, pattern(kib), all_rights_and_atomics);
    const Region theirs(pair.server, kib, all_rights_and_atomics);
    Srq srq(side.ia, side.pz);
    const Cno cno(side.ia);
    for (int count = 0; count < 2; ++count) pair.server.ep.receive({theirs.local()});

    constexpr int requests = 6;
    expect(outlasts_cancellation([&] {
             must(dat_evd_modify_cno(side.sends, cno));
             side.ep.receive({mine.local()});
             srq.receive({mine.local()});
             must(side.receives.try_post());
             side.ep.send({mine.local()});
             side.ep.write({mine.local()}, theirs.remote());
             side.ep.read({mine.local()}, theirs.remote());
             must(side.ep.try_write_immediate({mine.local()}, theirs.remote(), 1));
             must(side.ep.try_fetch_and_add(mine.local(0, 8), theirs.remote(0, 8), 1));
             side.ep.send({mine.local()}, 0, DAT_COMPLETION_SOLICITED_WAIT_FLAG);
             pair.server.ep.receive({theirs.local()});
             for (int count = 0; count < requests; ++count) side.sends.poll();
             expect(side.ep.status().requests_idle, "every request to complete");
             must(side.ia.close(DAT_CLOSE_ABRUPT_FLAG));
           }),
           "the calls to return");
    pair.server.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
  }));
}

TEST_CASE("descriptors 0 to 2 stay the program's, even if it has closed them", "[host]") {
  const bool closed_before_open = GENERATE(true, false);
  CAPTURE(closed_before_open);
  CHECK(passes_in_child([&] {
    const auto close_all = [] {
      for (int fd = 0; fd <= STDERR_FILENO; ++fd) close(fd);
    };
    if (closed_before_open) close_all();
    Side client;
    Side server;
    if (!closed_before_open) close_all();
    const DescriptorCno cno(client.ia);
    connect(client, server);
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
      // A handshake that is still accepting may hold the number for a moment.
      expect(eventually([fd] { return fcntl(fd, F_GETFD) < 0; }), "the descriptor to stay closed");
    }

    for (FILE* stream : {stdin, stdout, stderr})
      expect(freopen("/dev/null", "r+", stream) != nullptr, "freopen");
    exchange_messages(client, server);
    disconnect(client, server);
    reconnect(client, server);
    exchange_messages(client, server);
  }));
}

void expect_large_message_over(bool socket) {
  Pair pair;
  const Region source(pair.client, pattern(mib));
  const Region sink(pair.server, mib);
  pair.server.ep.receive({sink.local()});
  pair.client.ep.send({source.local()});
  pair.server.receives.await_successes();
  expect(sink.contents() == source.contents(), "the message to be intact");
  expect((count_memfd_mappings() == 0) == (socket || setting::soft_link.get() == "tcp"), "the other link");
}

TEST_CASE("a local connection takes its socket where shared memory is forbidden", "[host][soft]") {
  const bool by_limit = GENERATE(true, false);
  CAPTURE(by_limit);
  CHECK(passes_in_child([&] {
    std::optional<WithLimit> file_size;
    if (by_limit) {
      file_size.emplace(RLIMIT_FSIZE, 100 * kib);
    } else {
      fail_system_call(SYS_memfd_create, ENOSYS);
    }
    expect_large_message_over(true);
  }));
}

TEST_CASE("connections take further segments where ulimit -f keeps each small", "[host][soft]") {
  CHECK(passes_in_child([] {
    constexpr std::size_t count = 5;
    const WithLimit two_channels(RLIMIT_FSIZE, 1200 * kib);
    Pair pair;
    const Region source(pair.client, pattern(10 * kib));
    const Region sink(pair.server, 10 * kib);
    std::deque<Ep> eps;
    for (std::size_t made = 0; made < count; ++made) {
      Ep& active = eps.emplace_back(pair.client.ia, pair.client.pz, pair.client.dispatchers());
      connect(pair.client, active, pair.server,
              eps.emplace_back(pair.server.ia, pair.server.pz, pair.server.dispatchers()));
      for (int round = 0; round < 40; ++round) active.write({source.local()}, sink.remote());
      pair.client.sends.await_successes(40);
    }
    expect(sink.contents() == source.contents(), "the writes to land");
    expect(count_memfd_mappings() == (setting::soft_link.get() == "tcp" ? 0 : count + 1),
           "three segments at each end");
  }));
}

TEST_CASE("the software device needs little of what batch systems limit", "[host][soft][no_asan][no_tsan]") {
  CHECK(passes_in_child([] {
    const WithLimit locked(RLIMIT_MEMLOCK, 0);
    const WithLimit signals(RLIMIT_SIGPENDING, 0);
    const WithLimit queues(RLIMIT_MSGQUEUE, 0);
    const WithLimit file_locks(RLIMIT_LOCKS, 0);
    const WithLimit files(RLIMIT_NOFILE, 32);
    const WithLimit file_size(RLIMIT_FSIZE, mib);
    const WithLimit data(RLIMIT_DATA, 512 * mib);
    expect_large_message_over(false);
  }));
}

}  // namespace
}  // namespace dapl::test
