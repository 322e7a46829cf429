// Wire compatibility: either end of a connection may run on the reference's libraries.

#include "test/interop/exchange.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

TEST_CASE("our end and the reference's reject, accept, transfer and disconnect", "[reference][verbs]") {
  const bool reference_listens = GENERATE(true, false);
  // Each provider folds the larger qualifier into a port, and must do it as the reference does.
  const std::uint64_t qualifier =
      GENERATE(as<std::uint64_t>(), 12'000, 4'200'000) + (reference_listens ? 1 : 0);
  CAPTURE(reference_listens, qualifier);
  const PeerSetup ours{paths::build()};
  const PeerSetup theirs{paths::reference()};
  check_exchange(reference_listens ? theirs : ours, reference_listens ? ours : theirs, qualifier);
}

}  // namespace
}  // namespace dapl::test
