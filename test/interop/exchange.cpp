#include "test/interop/exchange.hpp"

#include "common/util/text.hpp"
#include "test/conformance/fixture/target.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

Process start_peer(PeerSetup setup, const std::string& arguments) {
  setup.environment.insert({{"LD_LIBRARY_PATH", setup.stack.lib}, {"DAT_OVERRIDE", paths::guest_conf()}});
  return Process(Arguments{paths::build().bin / "interop_peer"} + words(arguments), setup.environment);
}

void check_passes(Process& peer, const paths::Tree& stack) {
  const Outcome outcome = peer.wait();
  INFO(peer.transcript());
  CHECK(outcome.status == 0);
  for (const std::string& library : {std::string("libdat2.so.2"), target().library}) {
    CHECK_THAT(outcome.out, contains(text("library {}", (stack.lib / library).string())));
  }
}

}  // namespace

std::string check_exchange(const PeerSetup& listening, const PeerSetup& connecting, std::uint64_t qualifier) {
  Process listener = start_peer(listening, text("listen {} {}", target().entry, qualifier));
  constexpr std::string_view ready = "listening ";
  const std::string address = listener.wait_for_line(ready).substr(ready.size());
  Process connector = start_peer(connecting, text("connect {} {} {}", target().entry, qualifier, address));
  check_passes(connector, connecting.stack);
  check_passes(listener, listening.stack);
  return listener.err() + connector.err();
}

}  // namespace dapl::test
