// A failed open, listen, connect or registration logs one line, with the entry, the cause and the peer.

#include "common/util/last_failure.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/datinfo/harness.hpp"
#include "test/interop/guest_network.hpp"

namespace dapl::test {
namespace {

/// Throws unless `action` logs just one line, which begins with the entry's name. Returns the rest of it.
std::string line_from(const std::string& entry, const std::function<void()>& action) {
  const CapturedStderr captured;
  action();
  const auto lines = captured.lines();
  expect(lines.size() == 1,
         text("one line, not {}{}", lines.size(), lines.empty() ? "" : ", from " + lines[0]));
  const std::string head = text("dapl[{}]: {}: ", getpid(), entry);
  expect(lines[0].starts_with(head), text("the entry's name in {}", lines[0]));
  return lines[0].substr(head.size());
}

std::string line_from(const std::function<void()>& action) { return line_from(target().entry, action); }

/// The connect may fail at once or by an event.
void fail_to_connect(Side& client, const Destination& to, const std::string& data = {},
                     DAT_TIMEOUT limit = DAT_TIMEOUT_INFINITE) {
  if (client.ep.try_connect(to, data, limit) != DAT_SUCCESS) return;
  expect(client.connections.next() != DAT_CONNECTION_EVENT_ESTABLISHED, "no connection");
}

void expect_in(const std::string& line, const std::string& part) {
  expect(line.find(part) != std::string::npos, text("\"{}\" in {}", part, line));
}

TEST_CASE("a listen on a qualifier that is taken") {
  const Listening both;
  const DAT_CONN_QUAL qualifier = both.psp.destination().qualifier;
  CHECK_THAT(line_from([&] { try_listen(both.client.ia, both.client.requests, qualifier); }),
             contains(text("cannot listen on qualifier {}", qualifier)) && contains("in use"));
  CHECK_THAT(line_from([&] { try_listen(both.server.ia, both.server.requests, qualifier); }),
             contains("this IA does already"));
}

TEST_CASE("a connect where nobody listens, where no route leads, and to the other address family") {
  Side client;
  const SpareQualifier spare;
  CHECK_THAT(line_from([&] { fail_to_connect(client, spare.at(client.ia)); }),
             contains(text("{} port {}", client.ia.address().numeric(), port_of(spare.value()))) &&
                 contains("nothing listens there"));

  // The test's namespace and the guest have no default route. cma takes the peer for a neighbour, and waits.
  Side stranded;
  CHECK_THAT(line_from([&] {
               fail_to_connect(stranded, {Address("192.0.2.9"), 5000}, "", timeout(quiet_period));
             }),
             contains(text("192.0.2.9 port {}, qualifier 5000: ", port_of(5000))));
  Side other;
  CHECK_THAT(line_from([&] {
               fail_to_connect(other, {Address("2001:db8::9"), 5000});
             }),
             contains("2001:db8::9") && contains("IPv6"));
  CHECK_THAT(line_from([&] { fail_to_connect(other, spare.at(other.ia), std::string(999, 'x')); }),
             contains("private data has 999 bytes; the limit is"));
}

TEST_CASE("both ends log a request for another qualifier on the same port") {
  Side client;
  const Side server;
  const Psp psp(server.ia, server.requests, DAT_CONN_QUAL{70000});
  Destination to = psp.destination();
  to.qualifier += DAT_CONN_QUAL{0x10000} * 32001;  // The periods of scm's ports and of cma's.
  const CapturedStderr captured;
  fail_to_connect(client, to);
  const auto lines = captured.lines();
  REQUIRE(lines.size() == 2);
  for (const std::string& line : lines)
    CHECK_THAT(line, contains(target().entry + ": connection ") && contains(to.address.numeric()));
}

TEST_CASE("a registration of memory that is not there") {
  const Side side;
  constexpr std::size_t size = 64 * kib;
  // Far from where the kernel puts new mappings, as it may meanwhile.
  void* const nowhere = reinterpret_cast<void*>(size);
  const auto register_bytes = [&](DAT_VLEN length) {
    DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
    dat_lmr_create(side.ia, DAT_MEM_TYPE_VIRTUAL, {.for_va = nowhere}, length, side.pz, DAT_MEM_PRIV_ALL_FLAG,
                   DAT_VA_TYPE_VA, &lmr, nullptr, nullptr, nullptr, nullptr);
  };
  CHECK_THAT(line_from([&] { register_bytes(size); }), contains(text("cannot register {} bytes", size)));
  CHECK_THAT(line_from([&] { register_bytes(UINT64_MAX); }),
             contains(text("cannot register {}", UINT64_MAX)));
}

TEST_CASE("a connect through a port that is down", "[verbs]") {
  const ExtraDevice device;
  ExtraDevice::add_address("198.18.5.1");
  const std::string entry = target().entry + "-extra";
  CHECK(Child([&](const Channel&) {
          Side client(entry);
          configure_guest("ip link set extra down");
          client.async_events.next();  // The device has a line of its own, which comes before this event.
          const std::string line = line_from(entry, [&] {
            fail_to_connect(client, {Address("198.18.5.9"), 5000});
          });
          expect_in(line, "198.18.5.9 port");
          expect_in(line, "port 1 of rxe_extra is DOWN");
        }).succeeds());
}

TEST_CASE("an open says so if the hardware is there but not set up", "[verbs][cma]") {
  const ExtraDevice device;
  CHECK(line_from("cma-extra", [] { try_open("cma-extra"); }) ==
        "the interface extra has no address but a link-local one");
  CHECK(last_failure_cause() == FailureCause::no_address);
}

TEST_CASE("a bad setting is reported once, whichever providers are opened", "[soft]") {
  Datinfo datinfo(cma_entry("cma", "nosuch0 0") + scm_entry("one", "soft lo") +
                  scm_entry("two", "soft 127.0.0.2"));
  // If the user sets DAPL_DBG_TYPE, datinfo does not silence the libraries.
  datinfo.environment.insert({{"DAPL_DBG_TYPE", "loud"}, {"DAPL_MAX_INLINE", "9999"}});
  CHECK_THAT(datinfo().err,
             matches(".*: DAPL_DBG_TYPE is \"loud\" but should be 0x0 to 0xffffffff; using 0x3\n"
                     ".*: DAPL_MAX_INLINE is \"9999\" but should be 0 to 1024; using 1024\n"));
}

}  // namespace
}  // namespace dapl::test
