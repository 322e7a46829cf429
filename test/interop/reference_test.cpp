// Wire compatibility: either end of a connection may run on the reference's libraries.

#include "common/util/text.hpp"
#include "test/conformance/fixture/target.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/process.hpp"

namespace dapl::test {
namespace {

Process start_peer(const paths::Tree& stack, const std::string& role, std::uint64_t qualifier) {
  return Process({paths::build().bin / "interop_peer", role, target().entry, text("{}", qualifier)},
                 {{"LD_LIBRARY_PATH", stack.lib}, {"DAT_OVERRIDE", paths::guest_conf()}});
}

void check_passes(Process& peer, const paths::Tree& stack) {
  const Outcome outcome = peer.wait();
  INFO(peer.transcript());
  CHECK(outcome.status == 0);
  for (const std::string& library : {std::string("libdat2.so.2"), target().library}) {
    CHECK_THAT(outcome.out, contains(text("library {}", (stack.lib / library).string())));
  }
}

TEST_CASE("our end and the reference's reject, accept, transfer and disconnect", "[reference][verbs]") {
  const bool reference_listens = GENERATE(true, false);
  // Each provider folds the larger qualifier into a port, and must do it as the reference does.
  const std::uint64_t qualifier =
      GENERATE(as<std::uint64_t>(), 12'000, 4'200'000) + (reference_listens ? 1 : 0);
  CAPTURE(reference_listens, qualifier);
  const paths::Tree listening_stack = reference_listens ? paths::reference() : paths::build();
  const paths::Tree connecting_stack = reference_listens ? paths::build() : paths::reference();

  Process listener = start_peer(listening_stack, "listen", qualifier);
  listener.wait_for_line("listening");
  Process connector = start_peer(connecting_stack, "connect", qualifier);
  check_passes(connector, connecting_stack);
  check_passes(listener, listening_stack);
}

}  // namespace
}  // namespace dapl::test
