// The bridge under a thread that has a pthread_cancel pending.

#include <pthread.h>

#include <functional>

#include "test/mpi/harness.hpp"

namespace dapl::test {
namespace {

/// Whether a thread with a cancellation pending gets to the end of `calls`.
bool survives(std::function<void()> calls) {
  const auto body = [](void* argument) -> void* {
    pthread_cancel(pthread_self());
    (*static_cast<std::function<void()>*>(argument))();
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  REQUIRE(pthread_create(&thread, nullptr, body, &calls) == 0);
  REQUIRE(pthread_join(thread, &result) == 0);
  return result != PTHREAD_CANCELED;
}

}  // namespace

TEST_CASE("a pending cancellation interrupts no call but a wait", "[cancel]") {
  Pair pair;
  Side& client = pair.client;
  pair.server.post_receive(0, 8);
  std::vector<ssize_t> results;
  CHECK(survives([&] {
    fi_cq_data_entry entry{};
    results.push_back(fi_close(&client.domain->fid));  // Refused, and logged.
    results.push_back(fi_inject(client.endpoint.get(), "x", 1, 0));
    results.push_back(fi_cq_read(client.completions.get(), &entry, 1));
    results.push_back(fi_close(&client.endpoint.release()->fid));  // This close lingers.
  }));
  CHECK(results == std::vector<ssize_t>{-FI_EBUSY, 0, -FI_EAGAIN, 0});
  CHECK(pair.server.next_completion().len == 1);
}

// AddressSanitizer leaves a stack poisoned after a cancellation has unwound it, and then reports false
// errors.
#ifndef DAPL_WITH_ASAN
TEST_CASE("a thread that is cancelled in a wait leaves the queue usable", "[cancel]") {
  Pair pair;
  Side& server = pair.server;
  fi_cq_data_entry completion{};
  fi_eq_entry event{};
  std::uint32_t type = 0;
  CHECK_FALSE(
      survives([&] { fi_cq_sread(server.completions.get(), &completion, 1, nullptr, wait_limit_ms); }));
  CHECK_FALSE(
      survives([&] { fi_eq_sread(server.events.get(), &type, &event, sizeof event, wait_limit_ms, 0); }));

  server.post_receive(0, 8);
  REQUIRE(fi_inject(pair.client.endpoint.get(), "x", 1, 0) == 0);
  CHECK(server.next_completion().len == 1);
  pair.client.endpoint.reset();
  CHECK(server.next_event(FI_SHUTDOWN).subject == &server.endpoint->fid);
}
#endif

}  // namespace dapl::test
