// Guarantee 8: a lock that is biased to one thread still excludes the others.

#include <sys/syscall.h>

#include <future>

#include "common/sys/biased_lock.hpp"
#include "common/sys/membarrier.hpp"
#include "test/faults/harness.hpp"
#include "test/support/catch.hpp"
#include "test/support/system_call_filter.hpp"

namespace dapl::test {
namespace {

/// Under the lock. An owner leaves the plain lock free.
bool is_held_by_bias(BiasedLock& lock) { return bool{std::unique_lock(lock.plain(), std::try_to_lock)}; }

/// Returns with the lock held, and whether that is by its bias.
bool earn_bias(BiasedLock& lock) {
  constexpr int plenty = 1 << 16;
  for (int turn = 0; turn < plenty; ++turn) {
    lock.lock();
    if (is_held_by_bias(lock)) return true;
    lock.unlock();
  }
  lock.lock();
  return false;
}

struct Biased : BiasedLock {
  Biased() {
    expect(membarrier::register_process(), "membarrier");
    allow_bias();
  }
};

bool another_thread_gets(BiasedLock& lock) {
  return std::async(std::launch::async, [&] { return bool{std::unique_lock(lock, std::try_to_lock)}; }).get();
}

TEST_CASE("another thread gets a biased lock only once its owner has left", "[bias][soft][tcp]") {
  Biased lock;
  REQUIRE(earn_bias(lock));
  CHECK_FALSE(another_thread_gets(lock));
  bool has_left = false;
  std::atomic<bool> is_locking{false};
  auto sees_owner_gone = std::async(std::launch::async, [&] {
    is_locking = true;
    const std::lock_guard guard(lock);
    return has_left;
  });
  // The waiter holds the plain lock while it waits for the owner.
  CHECK(spin_until([&] { return is_locking && !is_held_by_bias(lock); }));
  has_left = true;
  lock.unlock();
  CHECK(sees_owner_gone.get());

  REQUIRE(earn_bias(lock));
  lock.unlock();
  CHECK(another_thread_gets(lock));  // With no help from the owner.
}

TEST_CASE("a bias passes to another thread only after its last owner has come by", "[bias][soft][tcp]") {
  Biased lock;
  const auto earned_by_another = [&] {
    return std::async(std::launch::async,
                      [&] {
                        const bool earned = earn_bias(lock);
                        lock.unlock();
                        return earned;
                      })
        .get();
  };
  REQUIRE(earn_bias(lock));
  lock.unlock();
  CHECK_FALSE(earned_by_another());
  { const std::lock_guard come_by(lock); }
  CHECK(earned_by_another());
}

/// One thread streams, long enough to earn every bias, and another posts on the same endpoint now and then.
void interrupt_a_stream() {
  constexpr std::uint64_t interruptions = 20;
  constexpr std::uint64_t messages_between = 3000;
  Pair pair;
  for (int ahead = 0; ahead < 4; ++ahead) pair.server.ep.receive({});
  std::atomic<std::uint64_t> streamed{0};
  std::atomic<std::uint64_t> interrupted{0};
  std::uint64_t sum_of_cookies = 0;

  const auto take_message = [&] {
    const Completion sent = completion_of(pair.client.sends.poll());
    expect(sent.status == DAT_DTO_SUCCESS && completion_of(pair.server.receives.poll()) == done(0, 0),
           "a message");
    pair.server.ep.receive({});
    sum_of_cookies += sent.cookie;
    return sent.cookie;
  };
  const auto stream = [&] {
    while (interrupted < interruptions) {
      pair.client.ep.send({}, 0);
      while (take_message() != 0) ++interrupted;
      ++streamed;
    }
  };
  const auto interrupt = [&] {
    for (std::uint64_t cookie = 1; cookie <= interruptions; ++cookie) {
      const std::uint64_t due = streamed + messages_between;
      expect(spin_until([&] { return streamed >= due; }), "the stream to go on");
      pair.client.ep.send({}, cookie);
    }
  };
  in_parallel({stream, interrupt});
  expect(sum_of_cookies == interruptions * (interruptions + 1) / 2, "each send to complete once");
}

TEST_CASE("a second thread may post on an endpoint that one has had to itself", "[bias][soft]") {
  CHECK_NOTHROW(interrupt_a_stream());
}

TEST_CASE("a sandbox may forbid membarrier, before the open or after", "[bias][soft][tcp]") {
  CHECK(passes_in_child([] {
    fail_system_call(SYS_membarrier, EPERM);
    interrupt_a_stream();
  }));
  CHECK(passes_in_child([] {
    Biased lock;
    expect(earn_bias(lock), "a bias");
    fail_system_call(SYS_membarrier, EPERM);
    expect(!another_thread_gets(lock), "the owner to keep the lock");
    lock.unlock();
    expect(another_thread_gets(lock), "the lock to pass");
    expect(!earn_bias(lock), "no further bias");
    lock.unlock();
  }));
}

}  // namespace
}  // namespace dapl::test
