// Guarantee 8: many connections, cycles and processes.

#include <malloc.h>
#include <sys/socket.h>

#include <deque>
#include <set>

#include "common/util/text.hpp"
#include "test/faults/harness.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// Many endpoints, with EVDs that hold all of their events. Each exchanges one number with its peer.
struct EndpointGroup {
  explicit EndpointGroup(std::size_t count) : size(count) {
    for (std::size_t i = 0; i < size; ++i) {
      eps.emplace_back(side.ia, side.pz, Ep::Dispatchers{completions, completions, connections},
                       ep_attributes(1))
          .receive({numbers.local(i * word, word)});
    }
  }

  void await_established() {
    for (std::size_t i = 0; i < size; ++i) connections.wait_for(DAT_CONNECTION_EVENT_ESTABLISHED);
  }

  /// Sends `first`, `first` + `step` and so on, and returns the numbers that arrive.
  std::set<std::uint64_t> exchange(std::uint64_t first, std::uint64_t step) {
    for (std::size_t i = 0; i < size; ++i) {
      numbers.store_word(first + i * step, size + i);
      eps[i].send({numbers.local((size + i) * word, word)});
    }
    completions.await_successes(2 * size);
    std::set<std::uint64_t> arrived;
    for (std::size_t i = 0; i < size; ++i) arrived.insert(numbers.word(i));
    return arrived;
  }

  static constexpr std::size_t word = sizeof(std::uint64_t);

  WithLimit descriptors{RLIMIT_NOFILE, RLIM_INFINITY};
  std::size_t size;
  DAT_COUNT length = static_cast<DAT_COUNT>(2 * size);
  Side side;
  Evd requests{side.ia, DAT_EVD_CR_FLAG, length};
  Evd connections{side.ia, DAT_EVD_CONNECTION_FLAG, length};
  Evd completions{side.ia, DAT_EVD_DTO_FLAG, length};
  Region numbers{side, std::size_t{2} * word* size};
  std::deque<Ep> eps;
};

/// Stands in for a small net.core.somaxconn. cma has no socket.
void shrink_backlog(std::size_t backlog) {
  for (const int fd : open_descriptors()) {
    int listening = 0;
    socklen_t size = sizeof listening;
    if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening != 0) {
      checked(listen(fd, static_cast<int>(backlog)), "listen");
    }
  }
}

// The listener accepts in batches. The later connects time out unless the listener comes back for the rest.
TEST_CASE("a storm of connects that overflows the listener's backlog completes", "[load]") {
  const std::size_t count = iterations({.slow = 40, .soft = 300, .soak = 2000});
  Child server([count](const Channel& parent) {
    EndpointGroup group(count);
    const Psp psp(group.side.ia, group.requests);
    shrink_backlog(count / 2);
    parent.send(psp.destination());
    for (const Ep& ep : group.eps) group.requests.request().accept(ep);
    group.await_established();
    expect(group.exchange(0, 1).size() == count, "a message from each client");
    parent.await();
  });
  EndpointGroup group(count);
  const auto destination = server.channel().receive<Destination>();
  server.stop();  // So that all the connects are pending at once.
  for (Ep& ep : group.eps) ep.connect(destination);
  const auto start = Clock::now();
  server.resume();
  REQUIRE_NOTHROW(group.await_established());
  report_figure(text("{} connects at once: established in {}", count, in_milliseconds(Clock::now() - start)));
  CHECK(group.exchange(0, 1).size() == count);
  server.channel().notify();
  CHECK(server.succeeds());
}

TEST_CASE("cycles of open, connect and close leave descriptors, threads and memory level", "[load]") {
  const std::size_t cycles = iterations({.slow = 10, .soft = 200, .soak = 10'000});
  const ResourceUsage before = usage_after_first_use();
  const std::size_t bytes_before = mallinfo2().uordblks;
  for (std::size_t cycle = 0; cycle < cycles; ++cycle) {
    Pair pair;
    exchange_messages(pair.client, pair.server);
    if (cycle % 2 == 0) disconnect(pair.client, pair.server);
    if (cycle % 3 == 0) must(pair.server.ia.close(DAT_CLOSE_ABRUPT_FLAG));
  }
  const ResourceUsage after = before.remeasure();
  // mallinfo2 also counts what the C libraries allocate, and what malloc keeps in its caches.
  const auto growth = static_cast<std::ptrdiff_t>(mallinfo2().uordblks - bytes_before);
  CHECK(after == before);
  CHECK(growth < static_cast<std::ptrdiff_t>(128 * kib));
  report_figure(text("{} cycles: malloc's bytes in use changed by {}", cycles, growth));
}

/// Each rank connects to those below it, and accepts those above.
void run_rank(std::size_t rank, std::size_t ranks, const Channel& launcher) {
  EndpointGroup group(ranks - 1);
  const Psp psp(group.side.ia, group.requests);
  launcher.send(psp.destination());
  for (std::size_t other = 0; other < rank; ++other)
    group.eps[other].connect(launcher.receive<Destination>());
  for (std::size_t other = rank + 1; other < ranks; ++other)
    group.requests.request().accept(group.eps[other - 1]);
  group.await_established();
  launcher.notify();
  launcher.await();
  const std::set<std::uint64_t> received = group.exchange(rank, 0);
  expect(received.size() == ranks - 1 && !received.contains(rank), "a message from each other rank");
  launcher.notify();
  launcher.await();
}

TEST_CASE("many processes connect all to all, and exchange data", "[load]") {
  const std::size_t ranks = iterations({.slow = 4, .soft = 12, .soak = 64});
  std::deque<Child> children;
  std::vector<Destination> destinations;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    children.emplace_back([=](const Channel& launcher) { run_rank(rank, ranks, launcher); });
    destinations.push_back(children.back().channel().receive<Destination>());
  }
  const auto barrier = [&] {
    for (const Child& child : children) child.channel().await();
    for (const Child& child : children) child.channel().notify();
  };

  const auto start = Clock::now();
  for (std::size_t other = 0; other < ranks; ++other) {
    for (std::size_t rank = other + 1; rank < ranks; ++rank)
      children[rank].channel().send(destinations[other]);
  }
  barrier();
  barrier();
  report_figure(
      text("{} processes: connected and exchanged in {}", ranks, in_milliseconds(Clock::now() - start)));
  for (Child& child : children) CHECK(child.succeeds());
}

}  // namespace
}  // namespace dapl::test
