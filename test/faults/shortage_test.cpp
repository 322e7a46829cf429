// Guarantee 7: resource exhaustion gives an error, and never a crash or a hang.

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include <array>
#include <fstream>

#include "common/util/last_failure.hpp"
#include "common/util/text.hpp"
#include "test/faults/attempt.hpp"
#include "test/faults/harness.hpp"
#include "test/faults/heap.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// Takes all descriptors but `spare`.
class DescriptorShortage {
 public:
  explicit DescriptorShortage(std::size_t spare) {
    for (int fd = 0; (fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0;) taken_.emplace_back(fd);
    taken_.resize(taken_.size() - spare);
  }

 private:
  WithLimit limit_{RLIMIT_NOFILE, 200};
  std::vector<Descriptor> taken_;
};

/// Throws unless the attempt worked, or failed cleanly for lack of resources.
void expect_orderly(const Attempt& attempt) {
  expect(!attempt.hung, "every event to come");
  expect(attempt.closed, "both IAs to close");
  if (attempt.refusal != DAT_SUCCESS && attempt.refusal != of_type(DAT_INSUFFICIENT_RESOURCES)) {
    throw_expected(text("a lack of resources, not {:#x}: {}", attempt.refusal, last_failure()));
  }
}

bool failure_names(std::string_view limit) { return last_failure().find(limit) != std::string::npos; }

TEST_CASE("with any number of descriptors left, a call works or names the limit, and nothing leaks",
          "[shortage]") {
  // A listener that cannot accept keeps its client waiting.
  const Duration connect_limit(target().is_soft ? 300 : 2000);
  constexpr std::size_t plenty = 64;
  const auto sweep = [&] {
    const ResourceUsage before = usage_after_first_use();
    for (std::size_t spare = 0; spare < plenty; ++spare) {
      {
        const CapturedStderr captured;
        std::optional<DescriptorShortage> shortage(spare);
        const Attempt attempt = attempt_transfer(timeout(connect_limit));
        shortage.reset();
        expect_orderly(attempt);
        if (attempt.transferred) return spare;
        const bool named =
            attempt.refusal != DAT_SUCCESS ? failure_names("ulimit -n") : mentions(captured, "ulimit -n");
        if (!named && !attempt.timed_out)
          throw_expected(text("the limit to be named with {} left: {}", spare, last_failure()));
      }
      if (before.remeasure() != before) throw_expected(text("no leak with {} left", spare));
    }
    return plenty;
  };
  const std::size_t needed = sweep();
  CHECK(needed > 0);
  CHECK(needed < plenty);
}

TEST_CASE("a listener without descriptors does not spin, says why once, and recovers", "[shortage][scm]") {
  Child client([](const Channel& parent) {
    Side side;
    side.ep.connect(parent.receive<Destination>());
    parent.notify();
    side.await_established();
    parent.await();
  });
  const CapturedStderr captured;
  Side server;
  const Psp psp(server.ia, server.requests);
  {
    const DescriptorShortage shortage(0);
    client.channel().send(psp.destination());
    client.channel().await();
    constexpr Duration watched{500};
    const std::clock_t start = std::clock();
    CHECK(server.requests.try_wait(timeout(watched)) == of_type(DAT_TIMEOUT_EXPIRED));
    CHECK(Duration((std::clock() - start) * 1000 / CLOCKS_PER_SEC) < watched / 10);
  }
  server.requests.request().accept(server.ep);
  CHECK(server.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
  CHECK(captured.lines().size() == 1);
  CHECK(mentions(captured, "ulimit -n"));
}

TEST_CASE("an adapter opens and closes 400 times under a limit of 50 descriptors", "[shortage]") {
  const ResourceUsage before = usage_after_first_use();
  {
    const WithLimit limit(RLIMIT_NOFILE, 50);
    for (std::size_t round = 0; round < iterations({.slow = 20, .soft = 400, .soak = 400}); ++round) {
      if (round % 4 != 0) {
        must(try_open(target().entry));
        continue;
      }
      Side side;
      const Cno cno(side.ia);
      must(dat_evd_modify_cno(side.receives, cno));
    }
  }
  const ResourceUsage after = before.remeasure();
  CHECK(after == before);
}

// Both sanitizers have a malloc of their own.
// A hang here usually means that a wait of the CM thread allocates, and so has failed to start.
TEST_CASE("whichever allocation fails, a call works or says so, and nothing hangs or leaks",
          "[shortage][no_asan][no_tsan]") {
  const std::ptrdiff_t failures = GENERATE(as<std::ptrdiff_t>(), 1, PTRDIFF_MAX);
  const auto stride = static_cast<std::ptrdiff_t>(iterations({.slow = 7, .soft = 1, .soak = 1}));
  constexpr std::ptrdiff_t plenty = 5000;
  const auto sweep = [&] {
    const CapturedStderr silenced;
    const ResourceUsage before = usage_after_first_use();
    for (std::ptrdiff_t successes = 0; successes < plenty; successes += stride) {
      std::optional<heap::Shortage> shortage(std::in_place, successes, failures);
      const Attempt attempt = attempt_transfer(DAT_TIMEOUT_INFINITE);
      shortage.reset();
      try {
        expect_orderly(attempt);
        expect(attempt.refusal == DAT_SUCCESS || failure_names("ulimit -v"), "the limit to be named");
        expect(attempt.transferred || heap::has_failed(), "a transfer, once there is memory");
        expect(before.remeasure() == before, "no leak");
      } catch (const std::exception& failure) {
        throw std::runtime_error(text("after {} allocations: {}", successes, failure.what()));
      }
      if (!heap::has_failed()) return successes;
    }
    return plenty;
  };
  CAPTURE(failures);
  const std::ptrdiff_t needed = sweep();
  CHECK(needed > 0);
  CHECK(needed < plenty);
  report_figure(text("about {} allocations from open to close", needed));
}

// Both sanitizers reserve terabytes of address space, and more as they go.
TEST_CASE("an open that cannot start a thread names the limits, and leaks nothing",
          "[shortage][no_asan][no_tsan]") {
  const rlim_t threads_allowed = GENERATE(as<rlim_t>(), 0, 1);
  CHECK(passes_in_child([threads_allowed] {
    const WithSetting quiet("DAPL_DBG_TYPE", "0");
    const ResourceUsage before = usage_after_first_use();
    // Root is exempt from ulimit -u, so make the thread stacks exceed the address space limit.
    constexpr rlim_t stack_size = 1024 * mib;
    pthread_attr_t attributes{};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    pthread_setattr_default_np(&attributes);
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    {
      const WithLimit limit(RLIMIT_AS, pages * static_cast<rlim_t>(getpagesize()) +
                                           threads_allowed * stack_size + stack_size / 2);
      expect(try_open(target().entry) == error(DAT_INSUFFICIENT_RESOURCES), "a lack of resources");
    }
    expect(failure_names("ulimit -u") && failure_names("ulimit -v"), "the limits to be named");
    expect(before.remeasure() == before, "no leak");
    must(try_open(target().entry));
  }));
}

TEST_CASE("registering beyond the locked-memory limit names it, and harms nothing", "[shortage]") {
  CHECK(passes_in_child([] {
    const WithSetting quiet("DAPL_DBG_TYPE", "0");
    __user_cap_header_struct self{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    checked(syscall(SYS_capset, &self, none.data()), "capset");  // Root is exempt from the limit.
    Pair pair;
    const WithLimit limit(RLIMIT_MEMLOCK, mib);

    std::vector<std::uint8_t> memory(2 * mib);
    DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
    const DAT_RETURN result = dat_lmr_create(pair.client.ia, DAT_MEM_TYPE_VIRTUAL, {.for_va = memory.data()},
                                             memory.size(), pair.client.pz, DAT_MEM_PRIV_ALL_FLAG,
                                             DAT_VA_TYPE_VA, &lmr, nullptr, nullptr, nullptr, nullptr);
    if (target().is_soft) {
      must(result);  // The software device pins nothing.
      must(dat_lmr_free(lmr));
    } else {
      expect(result == error(DAT_INSUFFICIENT_RESOURCES), "a lack of resources");
      expect(failure_names("ulimit -l is 1024 KiB") && failure_names(text("{}", memory.size())),
             "the limit and the amount to be named");
    }
    exchange_messages(pair.client, pair.server);
    must(pair.client.ep.free());
    expect(pair.client.pz.free() == DAT_SUCCESS, "nothing to be left in the zone");
  }));
}

}  // namespace
}  // namespace dapl::test
