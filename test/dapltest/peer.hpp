#pragma once

#include <string>

#include "dapltest/exchange/control.hpp"
#include "test/dapltest/harness.hpp"

/// For tests in which the installed program meets a peer that is put together from dapltest's own parts.
namespace dapltest {

using dapl::test::contains;
using dapl::test::Dapltest;
using dapl::test::local;
using dapl::test::Outcome;
using dapl::test::Process;
using dapl::test::Server;

constexpr Seconds timeout = dapl::test::test_timeout;

struct Peer {
  [[nodiscard]] Destination at(std::uint64_t qualifier) const { return {adapter.address(), qualifier}; }
  [[nodiscard]] ControlConnection connect_control() const {
    return {adapter, at(default_qualifier), {timeout}};
  }

  Adapter adapter = Adapter::open("dapl-local");
};

inline ServerInfo request_test(ControlConnection& control, const Plan& plan) {
  return control.request_test(ClientInfo::for_plan(plan), plan, {});
}

/// Waits for the server to report a failure, and checks that it still serves clients.
inline void require_survival(Server& server, const std::string& verdict, const std::string& cause) {
  server.process().wait_for_line(verdict);
  CHECK_THAT(server.process().err(), contains("dapltest: client 127.0.0.1: ") && contains(cause));
  server.require_test('T', "-i 2 -V");
  CHECK(server.quit().status == 0);
}

}  // namespace dapltest
