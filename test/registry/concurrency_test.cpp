// Threads, cancellation, fork and exit.

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <future>
#include <thread>

#include "test/registry/fake_provider.hpp"
#include "test/support/catch.hpp"
#include "test/support/eventually.hpp"

namespace dapl::test {
namespace {

const std::string two_entries = FakeProvider::entry("a") + FakeProvider::entry("b");

bool opens_and_closes(const std::string& name) {
  Adapter adapter(name);
  return adapter.status() == DAT_SUCCESS && adapter.close() == DAT_SUCCESS;
}

/// Whether `work` returns true in a forked child, which then ends through `leave`.
bool in_child(const std::function<bool()>& work, void (*leave)(int) = _exit) {
  static_cast<void>(std::fflush(nullptr));
  const pid_t child = fork();
  if (child == 0) leave(work() ? EXIT_SUCCESS : EXIT_FAILURE);
  REQUIRE(child > 0);
  int status = -1;
  if (eventually([&] { return waitpid(child, &status, WNOHANG) == child; })) return status == 0;
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  return false;
}

/// A thread that opens and closes "a", and is held inside one of the provider's calls while this exists.
class HeldCall {
 public:
  HeldCall(FakeProvider& fake, const std::string& held) {
    fake.on_call = [this, held](const std::string& call) {
      if (call.starts_with(held) && !arrived_.exchange(true))
        static_cast<void>(eventually([&] { return released_.load(); }));
      return DAT_SUCCESS;
    };
    finished_ = std::async(std::launch::async, opens_and_closes, "a");
    REQUIRE(eventually([&] { return arrived_.load(); }));
  }
  HeldCall(const HeldCall&) = delete;
  HeldCall& operator=(const HeldCall&) = delete;
  ~HeldCall() { released_ = true; }

  /// Whether the thread was still held, and then succeeded.
  bool release() {
    const bool was_held = finished_.wait_for(Duration(0)) == std::future_status::timeout;
    released_ = true;
    return finished_.get() && was_held;
  }

 private:
  std::atomic<bool> arrived_ = false;
  std::atomic<bool> released_ = false;
  std::future<bool> finished_;
};

TEST_CASE("a provider that is slow for one entry holds up neither another entry nor a fork", "[threads]") {
  FakeProvider fake(two_entries);
  const std::string call = GENERATE("init a", "open a", "close a", "fini a");
  CAPTURE(call);
  HeldCall held(fake, call);
  CHECK(opens_and_closes("b"));
  CHECK(in_child([] { return opens_and_closes("a") && opens_and_closes("b"); }));
  CHECK(held.release());
}

TEST_CASE("racing opens and closes find the provider started, and start it once at a time", "[threads]") {
  FakeProvider fake(two_entries);
  const auto cycle = [](const std::string& name) {
    bool good = true;
    for (int round = 0; round < 300; ++round) good = opens_and_closes(name) && good;
    return good;
  };
  std::vector<std::future<bool>> threads;
  for (const char* name : {"a", "a", "a", "b", "b", "b"})
    threads.push_back(std::async(std::launch::async, cycle, name));
  for (auto& thread : threads) CHECK(thread.get());

  std::map<char, bool> started;
  std::map<char, int> open;
  for (const std::string& call : fake.take_calls()) {
    const char name = call[call.find(' ') + 1];
    const bool is_init = call.starts_with("init");
    REQUIRE(started[name] != is_init);
    started[name] = !call.starts_with("fini");
    open[name] += call.starts_with("open") ? 1 : call.starts_with("close") ? -1 : 0;
    if (!started[name]) REQUIRE(open[name] == 0);
  }
  CHECK_FALSE(FakeProvider::is_loaded());
}

TEST_CASE("a child closes what it inherited and opens its own", "[threads]") {
  FakeProvider fake(two_entries);
  Adapter adapter("a");
  const DAT_PROVIDER_INFO info = FakeProvider::info("a");
  CHECK(in_child([&] { return adapter.close() == DAT_SUCCESS && opens_and_closes("a"); }));
  CHECK(in_child([&] {
    fake_provider_fini(&info);
    return opens_and_closes("a") && adapter.close() == DAT_SUCCESS && opens_and_closes("a");
  }));
  CHECK(adapter.close() == DAT_SUCCESS);
}

TEST_CASE("a fork never inherits the registry's lock", "[threads]") {
  FakeProvider fake(two_entries);
  const Adapter keeps_the_loader_idle("a");
  // Takes the registry's lock and none of the fake's, which is not safe across a fork.
  const std::jthread busy([table = fake.make_object("a")->table](const std::stop_token& stop) {
    const DAT_PROVIDER_INFO info = FakeProvider::info("a");
    while (!stop.stop_requested()) dat_registry_remove_provider(table, &info);
  });
  for (int round = 0; round < 50; ++round) REQUIRE(in_child([] { return opens_and_closes("a"); }));
}

TEST_CASE("exit with an IA open calls no provider", "[threads]") {
  FakeProvider fake(two_entries);
  const Adapter adapter("a");
  const auto forbid_calls = [&] {
    fake.on_call = [](const std::string&) -> DAT_RETURN { _exit(EXIT_FAILURE); };
    return true;
  };
  CHECK(in_child(forbid_calls, std::exit));
}

std::atomic<bool> waiting = false;

/// AddressSanitizer unpoisons the stack before a noreturn call, but not on a cancellation.
[[noreturn]] void sleep_until_cancelled() {
  waiting = true;
  std::this_thread::sleep_for(test_timeout);
  pthread_exit(nullptr);
}

DAT_RETURN wait_for_cancellation(DAT_EVD_HANDLE, DAT_TIMEOUT, DAT_COUNT, DAT_EVENT*, DAT_COUNT*) {
  sleep_until_cancelled();
}

void* result_of_cancelling(void* (*body)(void*), void* argument) {
  waiting = false;
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, nullptr, body, argument) == 0);
  CHECK(eventually([] { return waiting.load(); }));
  pthread_cancel(thread);
  waiting = false;
  void* result = nullptr;
  pthread_join(thread, &result);
  return result;
}

TEST_CASE("a thread can be cancelled in dat_evd_wait", "[threads]") {
  FakeProvider fake(two_entries);
  const Adapter adapter("a");
  struct Waiter {
    FakeProvider::Object* evd;
    int cancel_type;
  } waiter{fake.make_object("a"), GENERATE(as<int>(), PTHREAD_CANCEL_DEFERRED, PTHREAD_CANCEL_ASYNCHRONOUS)};
  waiter.evd->table->evd_wait_func = wait_for_cancellation;
  const auto body = [](void* argument) -> void* {
    const auto [evd, cancel_type] = *static_cast<Waiter*>(argument);
    pthread_setcanceltype(cancel_type, nullptr);
    dat_evd_wait(evd, DAT_TIMEOUT_INFINITE, 1, nullptr, nullptr);
    return nullptr;
  };
  CHECK(result_of_cancelling(body, &waiter) == PTHREAD_CANCELED);
}

TEST_CASE("a cancellation waits for the end of an open or a close", "[threads]") {
  FakeProvider fake(two_entries);
  fake.on_call = [](const std::string& call) {
    if (call.starts_with("init")) waiting = true;
    static_cast<void>(eventually([] { return !waiting; }));
    pthread_testcancel();
    return DAT_SUCCESS;
  };
  const auto body = [](void*) -> void* {
    opens_and_closes("a");
    sleep_until_cancelled();
  };
  CHECK(result_of_cancelling(body, nullptr) == PTHREAD_CANCELED);
  CHECK(fake.take_calls() == Calls{"init a dev 1", "open a", "close a", "fini a"});
}

TEST_CASE("an asynchronous cancellation ends the thread as a call returns, not the process", "[threads]") {
  FakeProvider fake(two_entries);
  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  DAT_IA_HANDLE ia = DAT_HANDLE_NULL;
  REQUIRE(dat_ia_open(std::string("a").data(), 8, &async_evd, &ia) == DAT_SUCCESS);
  fake.on_call = [](const std::string& call) {
    if (call.starts_with("close")) waiting = true;
    static_cast<void>(eventually([] { return !waiting; }));
    return DAT_SUCCESS;
  };
  const auto body = [](void* adapter) -> void* {
    // NOLINTNEXTLINE(concurrency-thread-canceltype-asynchronous): MVAPICH2 does it.
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
    dat_ia_close(adapter, DAT_CLOSE_ABRUPT_FLAG);
    return nullptr;
  };
  CHECK(result_of_cancelling(body, ia) == PTHREAD_CANCELED);
  CHECK(fake.take_calls() == Calls{"init a dev 1", "open a", "close a", "fini a"});
}

}  // namespace
}  // namespace dapl::test
