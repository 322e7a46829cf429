// Guarantee 4: fork, exit and dlclose are safe at any moment.

#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <future>

#include "common/util/text.hpp"
#include "test/faults/harness.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/process.hpp"

namespace {

std::atomic<bool> simulate_old_kernel{false};
std::atomic<int> fork_inits{0};

template <typename Function>
Function* from_libibverbs(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libibverbs.so.1", RTLD_NOW | RTLD_NOLOAD), name));
}

}  // namespace

// These two functions interpose on libibverbs to simulate an old kernel: the guest's kernel copies pinned
// pages on fork.
[[gnu::visibility("default")]] ibv_fork_status ibv_is_fork_initialized() {
  if (simulate_old_kernel && fork_inits == 0) return IBV_FORK_DISABLED;
  return from_libibverbs<ibv_fork_status()>("ibv_is_fork_initialized")();
}

[[gnu::visibility("default")]] int ibv_fork_init() {
  ++fork_inits;
  return from_libibverbs<int()>("ibv_fork_init")();
}

namespace dapl::test {
namespace {

/// Threads that open, connect, transfer and close on both HCAs, until finish().
class Churn {
 public:
  Churn() {
    for (const std::string& entry : {target().entry, target().other_entry}) {
      threads_.push_back(std::async(std::launch::async, [this, entry] {
        const auto deadline = Clock::now() + std::chrono::hours(1);
        while (!finishing_ && Clock::now() < deadline) {
          Pair pair(entry);
          exchange_messages(pair.client, pair.server);
        }
      }));
    }
  }
  Churn(const Churn&) = delete;
  Churn& operator=(const Churn&) = delete;
  ~Churn() { finishing_ = true; }

  /// Joins the threads, and rethrows their exceptions.
  void finish() {
    finishing_ = true;
    for (auto& thread : threads_) thread.get();
  }

 private:
  std::atomic<bool> finishing_{false};
  std::vector<std::future<void>> threads_;
};

/// Counts the descriptors that hold a port, a connection or a QP open.
std::size_t count_network_descriptors() {
  return static_cast<std::size_t>(std::ranges::count_if(described_descriptors(), [](const std::string& one) {
    return one.find("socket:") != std::string::npos || one.find("/dev/infiniband/") != std::string::npos;
  }));
}

void call_system() {
  expect(std::system("true") == 0, "system to succeed");  // NOLINT(cert-env33-c): it is under test.
}

// Neither sanitizer keeps its own locks out of a fork, and ThreadSanitizer lets no such child start a thread.
// The busy threads make some forks fall while a descriptor is being opened, or a global lock of rdma-core is
// held.
TEST_CASE("a child may do anything, while its parent's threads connect, post and close",
          "[fork][no_asan][no_tsan]") {
  static_cast<void>(Pair(target().other_entry));  // librdmacm keeps one descriptor for each device, for good.
  static_cast<void>(Pair());
  const std::size_t not_ours = count_network_descriptors() + 1;  // With the child's channel.

  Pair long_lived;
  Region source(long_lived.client, 64 * kib);
  const Region sink(long_lived.server, 64 * kib);
  const std::vector<std::function<void()>> actions{
      [] { std::exit(0); }, [] { checked(execlp("true", "true", nullptr), "exec"); }, call_system,
      [&] {
        must(dat_lmr_free(sink));
        must(long_lived.client.ep.free());
        must(long_lived.client.ia.close(DAT_CLOSE_ABRUPT_FLAG));
        must(long_lived.server.ia.close(DAT_CLOSE_ABRUPT_FLAG));
        std::exit(0);
      },
      [] {
        Pair own;
        exchange_messages(own.client, own.server);
      }};

  Churn churn;
  Jitter jitter(0);
  for (std::size_t round = 0; round < iterations({.slow = 15, .soft = 100, .soak = 5000}); ++round) {
    CAPTURE(round);
    jitter.pause(Duration(2));
    Child child([&](const Channel& parent) {
      expect(count_network_descriptors() == not_ours, "to hold none of the parent's sockets or channels");
      parent.await();
      actions[round % actions.size()]();
    });
    // While the child shares the pages, copy-on-write could move the parent off the registered ones.
    source.store(pattern(64 * kib, round + 1));
    child.channel().notify();
    REQUIRE(child.succeeds());
    long_lived.client.ep.write({source.local()}, sink.remote());
    long_lived.client.sends.await_successes();
    REQUIRE(sink.contents() == source.contents());
  }
  CHECK_NOTHROW(churn.finish());
  CHECK(long_lived.server.connections.stays_empty());
}

TEST_CASE("a parent's death is seen, and frees its port, while its child sleeps on", "[fork][idle_death]") {
  PeerProcess parent(kib, [](PeerProcess::Self self) {
    const Psp psp(self.side.ia, self.side.requests);
    if (checked(fork(), "fork") == 0) {
      self.parent.send(psp.destination());
      self.parent.await();
      self.parent.notify();
      _exit(0);
    }
    pause();
  });
  Side side;
  parent.connect(side);
  const auto listening = parent.channel().receive<Destination>();
  parent.kill();
  CHECK(side.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK(try_listen(side.ia, side.requests, listening.qualifier) == DAT_SUCCESS);

  parent.channel().notify();
  CHECK_NOTHROW(parent.channel().await());  // So the child was alive all along.
}

TEST_CASE("a process may exit while its threads wait, post and connect", "[fork]") {
  for (std::size_t round = 0; round < iterations({.slow = 2, .soft = 10, .soak = 500}); ++round) {
    REQUIRE(passes_in_child([round] {
      Side side;
      const BlockedCall waiter([&] { return side.receives.try_wait(DAT_TIMEOUT_INFINITE); });
      // Copies, since exit() destroys the fixture's statics under these threads.
      for (const std::string& entry : {target().entry, target().other_entry}) {
        std::thread([entry] {
          const auto deadline = Clock::now() + test_timeout;
          while (Clock::now() < deadline) {
            Pair pair(entry);
            exchange_messages(pair.client, pair.server);
          }
        }).detach();
      }
      Jitter(round).pause(Duration(target().is_soft ? 20 : 500));
      std::exit(0);
    }));
  }
}

TEST_CASE("a program may unload libdat2 with an IA open, and then exit", "[fork]") {
  Process host({paths::build().bin / "faults_plugin_host", paths::build().lib / "libdat2.so", target().entry},
               {{"DAT_OVERRIDE", paths::source() / "test/faults/dat.conf"}});
  const Arguments printed = words(host.wait_for_line("qualifier"));

  // The host's EVD holds one request, so the connection thread has to run to reject the other.
  const WithSetting quiet("DAPL_DBG_TYPE", "0");
  Side side;
  Ep second = side.new_ep();
  Destination destination{side.ia.address(), std::stoull(printed.at(1))};
  if (auto ucm = destination.address.ucm()) {
    ucm->qpn = static_cast<std::uint32_t>(std::stoul(printed.at(2)));
    destination.address = Address(*ucm);
  }
  side.ep.connect(destination);
  second.connect(destination);
  CHECK(side.connections.next() == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  CHECK(eventually([&] { return host.err().find("full") != std::string::npos; }));

  host.kill(SIGUSR1);
  CHECK(host.wait().status == 0);
  if (!target().is_ucm) CHECK(side.connections.next() == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

TEST_CASE("libibverbs is prepared for fork where the kernel needs that, and only there", "[fork][verbs]") {
  const bool old_kernel = GENERATE(false, true);
  CHECK(passes_in_child([old_kernel] {
    simulate_old_kernel = old_kernel;
    const Ia ia;
    expect(fork_inits == (old_kernel ? 1 : 0), text("another number of calls than {}", fork_inits.load()));
  }));
}

}  // namespace
}  // namespace dapl::test
