// What datinfo makes of two reports of one connection.

#include "datinfo/processes/comparison.hpp"

#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

struct TwoReports {
  [[nodiscard]] datinfo::ConnectionReport compared() const {
    const auto process_with = [](const status::Connection& record, int second, std::uint64_t rnr_naks) {
      const datinfo::ConnectionReport connection{record,
                                                 dapl::Clock::time_point(std::chrono::seconds(second))};
      return datinfo::ProcessReport{
          .id = 1, .ias = {{.socket = "s", .record = {}, .connections = {connection}, .rnr_naks = rnr_naks}}};
    };
    datinfo::ProcessReport later = process_with(now, 12, new_rnr_naks);
    compare(later, process_with(before, 10, 0));
    return later.ias.at(0).connections.at(0);
  }

  status::Connection before{
      .sends = 5, .requests_outstanding = 2, .bytes_under_way = 100, .peer_requests = 7, .waits_for = "room"};
  status::Connection now = before;
  std::uint64_t new_rnr_naks = 0;
};

TEST_CASE_METHOD(TwoReports, "a connection that only takes more posts is stalled", "[soft]") {
  now.sends += 6;
  now.send_bytes += 1000;
  *now.requests_outstanding += 6;
  CHECK(compared().is_stalled);
  CHECK(compared().per_second == datinfo::Traffic<double>{3, 500, 0, 0});
}

TEST_CASE_METHOD(TwoReports, "any progress keeps a connection from being stalled", "[soft]") {
  SECTION("a request has ended") { now.requests_outstanding = 1; }
  SECTION("a message has come") { now.receives = 1; }
  SECTION("a long one has moved") { now.bytes_under_way = 99; }
  SECTION("the peer has written or read") { now.peer_requests = 8; }
  SECTION("it waits for something else") { now.waits_for = "ack"; }
  SECTION("it waits for nothing") { now.waits_for = before.waits_for = ""; }
  SECTION("it is another connection") { ++now.id; }
  CHECK_FALSE(compared().is_stalled);
}

TEST_CASE_METHOD(TwoReports, "on verbs, only RNR NAKs show that the peer has posted no receive", "[soft]") {
  before.waits_for = GENERATE("receive_or_ack", "receive");  // As a watch has left it.
  now.waits_for = "receive_or_ack";
  new_rnr_naks = GENERATE(0U, 1U);
  CHECK(compared().is_stalled);
  CHECK(compared().record.waits_for == (new_rnr_naks > 0 ? "receive" : "receive_or_ack"));
}

}  // namespace
}  // namespace dapl::test
