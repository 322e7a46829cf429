// Transfers that must fail: the right status, a broken connection, and no byte touched.

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

enum class Fault { wrong_key, before_start, past_end, missing_right, other_zone, freed };

auto each_fault() {
  return Catch::Generators::values({Fault::wrong_key, Fault::before_start, Fault::past_end,
                                    Fault::missing_right, Fault::other_zone, Fault::freed});
}

template <typename Triplet>
Triplet with_fault(Triplet segment, Fault fault, DAT_UINT32 Triplet::*key) {
  if (fault == Fault::wrong_key) segment.*key ^= 0x00a5a55aU;
  if (fault == Fault::before_start) --segment.virtual_address;
  if (fault == Fault::past_end) ++segment.virtual_address;
  return segment;
}

/// Zeroed memory, and a segment that asks for `right` over it but has `fault`.
class InvalidSegment : public GuardedMemory {
 public:
  InvalidSegment(const Side& side, std::size_t size, Fault fault, unsigned right)
      : GuardedMemory(size),
        other_zone_(side.ia),
        lmr_(side.ia, fault == Fault::other_zone ? other_zone_ : side.pz, inside(), rights(fault, right)),
        local_(with_fault(lmr_.local(), fault, &DAT_LMR_TRIPLET::lmr_context)),
        remote_(with_fault(lmr_.remote(), fault, &DAT_RMR_TRIPLET::rmr_context)) {
    if (fault == Fault::freed) {
      must(lmr_.free());
      // A new registration of the same memory must not revive the old key.
      successor_.emplace(side.ia, side.pz, inside());
    }
  }

  [[nodiscard]] DAT_LMR_TRIPLET local() const { return local_; }
  [[nodiscard]] DAT_RMR_TRIPLET remote() const { return remote_; }

 private:
  static unsigned rights(Fault fault, unsigned right) {
    if (fault != Fault::missing_right) return DAT_MEM_PRIV_ALL_FLAG;
    // Verbs grants no remote write without local write.
    if (right == DAT_MEM_PRIV_LOCAL_WRITE_FLAG) return DAT_MEM_PRIV_READ_FLAG;
    return DAT_MEM_PRIV_ALL_FLAG & ~right;
  }

  Pz other_zone_;
  Lmr lmr_;
  std::optional<Lmr> successor_;
  DAT_LMR_TRIPLET local_;
  DAT_RMR_TRIPLET remote_;
};

/// DAT lets a provider refuse a bad local segment when it is posted, in place of failing it later.
bool refused_at_once(DAT_RETURN posting) {
  if (posting == error(DAT_INVALID_PARAMETER) || posting == error(DAT_PROTECTION_VIOLATION) ||
      posting == error(DAT_PRIVILEGES_VIOLATION)) {
    return true;
  }
  must(posting);
  return false;
}

void check_failed_locally(Evd& evd, DAT_DTO_COMPLETION_STATUS specified) {
  const Completion completion = evd.completion();
  CAPTURE(completion);
  CHECK(failed_locally(completion, 1, specified));
}

TEST_CASE("a write to memory that was not granted fails, and so does all that follows", "[protection]") {
  const Fault fault = GENERATE(each_fault());
  const std::size_t size = GENERATE(from_range(each_size()));
  CAPTURE(fault, size);
  Pair pair;
  const Region source(pair.client, pattern(size));
  const Region before(pair.server, size);
  const InvalidSegment invalid(pair.server, size, fault, DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
  const Region after(pair.server, size);
  pair.client.ep.receive({}, 9);
  pair.client.ep.write({source.local()}, before.remote(), 1);
  pair.client.ep.write({source.local()}, invalid.remote(), 2, DAT_COMPLETION_SUPPRESS_FLAG);
  pair.client.ep.write({source.local()}, after.remote(), 3);

  CHECK(pair.client.sends.completion() == done(1, size));
  CHECK(pair.client.sends.completion() == failed(2, DAT_DTO_ERR_REMOTE_ACCESS));
  CHECK(pair.client.sends.completion() == flushed(3));
  CHECK(pair.client.receives.completion() == flushed(9));
  CHECK_NOTHROW(await_break(pair.client, pair.server));
  CHECK(before.contents() == source.contents());
  CHECK(invalid.untouched());
  CHECK(after.untouched());
}

TEST_CASE("a failed transfer breaks the connection before anyone dequeues it", "[protection]") {
  Pair pair;
  const Region source(pair.client, 300);
  const Region sink(pair.server, 200);
  SECTION("a request") {
    pair.client.ep.write({source.local()}, sink.remote());
    CHECK_NOTHROW(await_break(pair.client, pair.server));
  }
  SECTION("a receive") {
    pair.server.ep.receive({sink.local()});
    pair.client.ep.send({source.local()});
    CHECK_NOTHROW(await_break(pair.server, pair.client));
  }
}

TEST_CASE("a read of memory that was not granted fails", "[protection]") {
  const Fault fault = GENERATE(each_fault());
  const std::size_t size = GENERATE(from_range(each_size()));
  CAPTURE(fault, size);
  Pair pair;
  const Region sink(pair.client, pattern(size));
  const InvalidSegment invalid(pair.server, size, fault, DAT_MEM_PRIV_REMOTE_READ_FLAG);
  pair.client.ep.read({sink.local()}, invalid.remote(), 1);

  CHECK(pair.client.sends.completion() == failed(1, DAT_DTO_ERR_REMOTE_ACCESS));
  CHECK_NOTHROW(await_break(pair.client, pair.server));
  CHECK(sink.contents() == pattern(size));
}

TEST_CASE("a remote range that wraps around the address space fails", "[protection][soft]") {
  Pair pair;
  const Region source(pair.client, pattern(300));
  const Region sink(pair.server, 300);
  DAT_RMR_TRIPLET wrapping = sink.remote();
  wrapping.virtual_address = ~DAT_VADDR{0} - 100;
  pair.client.ep.write({source.local()}, wrapping, 1);
  CHECK(pair.client.sends.completion() == failed(1, DAT_DTO_ERR_REMOTE_ACCESS));
}

TEST_CASE("a send or write from memory that was not granted fails", "[protection]") {
  // Verbs always grants local read, so there is no right to miss.
  const Fault fault = GENERATE(Fault::wrong_key, Fault::past_end, Fault::other_zone, Fault::freed);
  const bool is_send = GENERATE(true, false);
  const std::size_t size = GENERATE(from_range(each_size()));
  CAPTURE(fault, is_send, size);
  Pair pair;
  const InvalidSegment invalid(pair.client, size, fault, DAT_MEM_PRIV_LOCAL_READ_FLAG);
  const Region sink(pair.server, pattern(size));
  pair.server.ep.receive({sink.local()}, 9);
  Ep& ep = pair.client.ep;
  if (refused_at_once(is_send ? ep.try_send({invalid.local()}, 1)
                              : ep.try_write({invalid.local()}, sink.remote(), 1))) {
    ep.disconnect();
  } else {
    check_failed_locally(pair.client.sends, DAT_DTO_ERR_LOCAL_PROTECTION);
    CHECK_NOTHROW(await_break(pair.client, pair.server));
  }
  CHECK(pair.server.receives.completion() == flushed(9));
  CHECK(sink.contents() == pattern(size));
}

TEST_CASE("a read into memory that was not granted fails", "[protection]") {
  const Fault fault = GENERATE(each_fault());
  const std::size_t size = GENERATE(from_range(each_size()));
  CAPTURE(fault, size);
  Pair pair;
  const InvalidSegment invalid(pair.client, size, fault, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
  const Region offered(pair.server, pattern(size));
  if (!refused_at_once(pair.client.ep.try_read({invalid.local()}, offered.remote(), 1))) {
    CHECK(pair.client.sends.completion() == failed(1, DAT_DTO_ERR_LOCAL_PROTECTION));
    CHECK_NOTHROW(await_break(pair.client, pair.server));
  }
  CHECK(invalid.untouched());
}

TEST_CASE("a receive into memory that was not granted fails", "[protection]") {
  const Fault fault = GENERATE(each_fault());
  const std::size_t size = GENERATE(from_range(each_size()));
  CAPTURE(fault, size);
  Pair pair;
  const Region source(pair.client, pattern(size));
  const InvalidSegment invalid(pair.server, size, fault, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
  if (!refused_at_once(pair.server.ep.try_receive({invalid.local()}, 1))) {
    pair.client.ep.send({source.local()});
    check_failed_locally(pair.server.receives, DAT_DTO_ERR_LOCAL_PROTECTION);
    CHECK_NOTHROW(await_break(pair.server, pair.client));
  }
  CHECK(invalid.untouched());
}

TEST_CASE("a receive whose region is freed after the post touches nothing", "[protection]") {
  const std::size_t size = GENERATE(from_range(each_size()));
  Pair pair;
  const Region source(pair.client, pattern(size));
  Region sink(pair.server, size);
  pair.server.ep.receive({sink.local()}, 1);
  must(sink.free());
  pair.client.ep.send({source.local()});

  check_failed_locally(pair.server.receives, DAT_DTO_ERR_LOCAL_PROTECTION);
  CHECK_NOTHROW(await_break(pair.server, pair.client));
  CHECK(sink.untouched());
}

// A device may cache an rkey, and check it on another path from then on.
TEST_CASE("a key that has worked is still checked for bounds, rights and validity", "[protection]") {
  const Fault fault = GENERATE(Fault::before_start, Fault::past_end, Fault::missing_right, Fault::freed);
  const std::size_t size = GENERATE(from_range(each_size()));
  CAPTURE(fault, size);
  Pair pair;
  Region local(pair.client, size);
  Region remote(pair.server, size,
                fault == Fault::missing_right ? DAT_MEM_PRIV_READ_FLAG : DAT_MEM_PRIV_ALL_FLAG);
  for (int i = 0; i < 3; ++i) {
    pair.client.ep.read({local.local()}, remote.remote());
    pair.client.sends.await_successes();
  }
  if (fault == Fault::freed) must(remote.free());

  local.store(pattern(size));
  pair.client.ep.write({local.local()}, with_fault(remote.remote(), fault, &DAT_RMR_TRIPLET::rmr_context), 1);
  CHECK(pair.client.sends.completion() == failed(1, DAT_DTO_ERR_REMOTE_ACCESS));
  CHECK(remote.untouched());
}

TEST_CASE("a receive that is too short fails, and the endpoints can connect again", "[protection]") {
  const std::size_t size = GENERATE(as<std::size_t>(), 8, 300 * kib);
  Pair pair;
  const Region source(pair.client, pattern(size));
  const Region sink(pair.server, 2 * size);
  pair.server.ep.receive({sink.local(0, size - 1)}, 1);
  pair.server.ep.receive({sink.local(size, size)}, 2);
  pair.client.ep.send({source.local()}, 3);

  check_failed_locally(pair.server.receives, DAT_DTO_ERR_LOCAL_LENGTH);
  CHECK(pair.server.receives.completion() == flushed(2));
  CHECK_NOTHROW(await_break(pair.server, pair.client));
  CHECK(sink.contents(size - 1, size + 1) == zeros(size + 1));
  const Completion send = pair.client.sends.completion();
  CHECK(send.cookie == 3);
  // On the software device a send may complete before it lands.
  if (!target().is_soft) CHECK(send.status == DAT_DTO_ERR_REMOTE_RESPONDER);

  must(dat_ep_reset(pair.client.ep));
  must(dat_ep_reset(pair.server.ep));
  connect(pair.client, pair.server);
  CHECK_NOTHROW(exchange_messages(pair.client, pair.server));
}

TEST_CASE("a failure on one connection does not affect another on the same EVDs", "[protection]") {
  Pair pair;
  Ep active = pair.client.new_ep();
  Ep passive = pair.server.new_ep();
  connect(pair.client, active, pair.server, passive);
  const Region source(pair.client, 300);
  const InvalidSegment invalid(pair.server, 300, Fault::wrong_key, DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
  active.write({source.local()}, invalid.remote(), 1);
  CHECK(pair.client.sends.completion() == failed(1, DAT_DTO_ERR_REMOTE_ACCESS));
  CHECK(pair.client.connections.wait().event_data.connect_event_data.ep_handle == active.handle());
  CHECK_NOTHROW(exchange_messages(pair.client, pair.server));
}

TEST_CASE("overlapping regions have their own keys and lifetimes", "[protection]") {
  Pair pair;
  const Region source(pair.client, pattern(600));
  Region whole(pair.server, 1000);
  Lmr twin(pair.server.ia, pair.server.pz, whole.memory());
  const Lmr part(pair.server.ia, pair.server.pz, whole.memory().subspan(300, 600));
  must(twin.free());
  must(whole.free());

  pair.client.ep.write({source.local()}, part.remote());
  pair.client.sends.await_successes();
  CHECK(whole.contents(300, 600) == source.contents());
}

}  // namespace
}  // namespace dapl::test
