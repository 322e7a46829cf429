// iWARP's rules, as docs/api.md has them.

#include <atomic>
#include <tuple>

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"
#include "test/support/with_setting.hpp"

namespace dapl::test {
namespace {

/// Keeps an HCA's thread in a CNO's agent, so that the thread handles no event.
class StalledHca {
 public:
  explicit StalledHca(const Ia& ia)
      : cno_(ia, {this, [](void* self, DAT_EVD_HANDLE) { static_cast<StalledHca*>(self)->stall(); }}),
        trigger_(ia, DAT_EVD_SOFTWARE_FLAG, 1, cno_) {
    must(trigger_.try_post());
    expect(eventually([this] { return is_stalled_.load(); }), "the agent to be called");
  }
  StalledHca(const StalledHca&) = delete;
  StalledHca& operator=(const StalledHca&) = delete;
  ~StalledHca() {
    is_released_ = true;
    std::ignore = eventually([this] { return !is_stalled_; });
  }

 private:
  void stall() {
    is_stalled_ = true;
    std::ignore = eventually([this] { return is_released_.load(); });
    is_stalled_ = false;
  }

  std::atomic<bool> is_stalled_{false};
  std::atomic<bool> is_released_{false};
  Cno cno_;
  Evd trigger_;
};

TEST_CASE("scm refuses an iWARP adapter", "[iwarp]") { CHECK(try_open("scm") != DAT_SUCCESS); }

TEST_CASE("a send that finds no receive breaks the connection, as the provider says", "[iwarp]") {
  Pair pair;
  CHECK(pair.client.ia.named_attribute("DAT_IB_RNR_RETRY") == "FALSE");
  pair.client.ep.send({}, 1);
  CHECK(pair.client.sends.completion() == failed(1, DAT_DTO_ERR_RECEIVER_NOT_READY));
  CHECK_NOTHROW(await_break(pair.client, pair.server));
}

TEST_CASE("a read's sink needs the remote write right, as the provider says", "[iwarp]") {
  Pair pair;
  CHECK(pair.client.ia.provider_attributes().rdma_write_for_rdma_read_req == DAT_TRUE);
  const Region offered(pair.server, pattern(100));
  const Region sink(pair.client, 100, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
  pair.client.ep.read({sink.local()}, offered.remote(), 1);
  CHECK(pair.client.sends.completion() == failed(1, DAT_DTO_ERR_LOCAL_PROTECTION));
  CHECK(sink.untouched());
}

TEST_CASE("posts that the driver refuses after an error are flushed", "[iwarp]") {
  Pair pair;
  Ep& ep = pair.client.ep;
  {
    const StalledHca stalled(pair.client.ia);
    ep.receive({}, 0);
    ep.send({}, 0);
    REQUIRE(pair.client.sends.completion() == failed(0, DAT_DTO_ERR_RECEIVER_NOT_READY));
    REQUIRE(pair.client.receives.completion() == flushed(0));
    for (const std::uint64_t cookie : {1U, 2U}) {
      REQUIRE(ep.try_send({}, cookie, cookie == 2 ? suppress : DAT_COMPLETION_DEFAULT_FLAG) == DAT_SUCCESS);
      REQUIRE(ep.try_receive({}, cookie) == DAT_SUCCESS);
    }
  }
  CHECK_NOTHROW(await_break(pair.client, pair.server));
  for (Evd* evd : {&pair.client.sends, &pair.client.receives}) {
    for (const std::uint64_t cookie : {1U, 2U}) CHECK(evd->completion() == flushed(cookie));
    CHECK_FALSE(evd->dequeue());
  }
}

TEST_CASE("a graceful disconnect delivers the sends that have completed and are still in the socket",
          "[iwarp]") {
  const WithSetting slow_network("DAPL_TEST_TCP", "stalled");
  Pair pair;
  const Region message(pair.client, pattern(300));
  const Region inbox(pair.server, 300);
  pair.server.ep.receive({inbox.local()}, 1);
  pair.client.ep.send({message.local()});
  pair.client.sends.await_successes();
  REQUIRE(inbox.untouched());

  pair.client.ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  for (Side* side : {&pair.client, &pair.server})
    CHECK(side->connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK(pair.server.receives.completion() == done(1, 300));
  CHECK(inbox.contents() == message.contents());
  CHECK_FALSE(pair.client.sends.dequeue());
}

TEST_CASE("a connect that the driver does not give up holds up no other connection", "[iwarp]") {
  const WithSetting slow_driver("DAPL_TEST_MPA_TIMEOUT_MS", std::to_string(test_timeout.count()));
  Listening both;
  both.client.ep.connect(both.psp.destination());
  const Request unanswered = both.server.requests.request();
  const auto start = Clock::now();
  BlockedCall freeing([&] { return both.client.ep.free(); });

  Pair others;
  CHECK_NOTHROW(exchange_messages(others.client, others.server));
  CHECK(Clock::now() - start < test_timeout);
  unanswered.reject();
  CHECK(freeing.result() == DAT_SUCCESS);
}

}  // namespace
}  // namespace dapl::test
