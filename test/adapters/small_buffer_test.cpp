// A small payload's buffer is free once it is posted, however much inline data the adapter has.

#include <array>
#include <functional>

#include "test/conformance/fixture/datagram.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

constexpr std::size_t largest_small = 200;
/// Both sides of each adapter's limit, and of the sizes that a provider falls back to.
constexpr std::array<std::size_t, 12> small_sizes{3, 32, 33, 64, 65, 80, 81, 96, 97, 101, 129, largest_small};
constexpr DAT_COUNT burst = small_sizes.size();

using PostSmall = std::function<void(const Segments& from, std::size_t slot, Ep::Flags flags)>;

/// Posts each size from one buffer, which is cleared straight after. Only the last post completes.
void post_burst(Side& sender, bool gathers, const PostSmall& post) {
  Region buffer(sender, largest_small);
  for (std::size_t slot = 0; slot < small_sizes.size(); ++slot) {
    const std::size_t size = small_sizes.at(slot);
    buffer.store(pattern(size, slot));
    const Segments pieces{buffer.local(0, 1), buffer.local(1, 0), buffer.local(1, 1),
                          buffer.local(2, size - 2)};
    post(gathers ? pieces : Segments{buffer.local(0, size)}, slot,
         slot + 1 < small_sizes.size() ? suppress : DAT_COMPLETION_DEFAULT_FLAG);
    buffer.clear();
  }
  REQUIRE(sender.sends.wait().event_data.dto_completion_event_data.status == DAT_DTO_SUCCESS);
}

/// Where a burst lands, in a slot for each message.
class Slots : public Region {
 public:
  explicit Slots(const Side& side) : Region(side, small_sizes.size() * stride) {}

  [[nodiscard]] DAT_RMR_TRIPLET target(std::size_t slot) const { return remote(slot * stride, stride); }
  void post_receives(Ep& ep) const {
    for (std::size_t slot = 0; slot < small_sizes.size(); ++slot) ep.receive({local(slot * stride, stride)});
  }
  void check_and_clear(std::size_t offset = 0) {
    for (std::size_t slot = 0; slot < small_sizes.size(); ++slot) {
      const std::size_t size = small_sizes.at(slot);
      CAPTURE(size);
      CHECK(contents(slot * stride + offset, size) == pattern(size, slot));
    }
    clear();
  }

 private:
  static constexpr std::size_t stride = routing_header + largest_small;
};

void check_sends_and_writes(DAT_COUNT depth) {
  Pair pair(target().entry, ep_attributes(depth));
  Ep& ep = pair.client.ep;
  Slots slots(pair.server);
  for (const bool gathers : {false, true}) {
    CAPTURE(gathers);
    slots.post_receives(pair.server.ep);
    post_burst(pair.client, gathers, [&](auto from, auto /*slot*/, auto flags) { ep.send(from, 0, flags); });
    for (const std::size_t size : small_sizes) REQUIRE(pair.server.receives.completion() == done(0, size));
    slots.check_and_clear();

    post_burst(pair.client, gathers,
               [&](auto from, auto slot, auto flags) { ep.write(from, slots.target(slot), 0, flags); });
    slots.check_and_clear();
  }
}

TEST_CASE("small sends and writes carry the bytes that were posted, on a queue that fills", "[all]") {
  check_sends_and_writes(burst);
}

TEST_CASE("small payloads are copied too where a deep queue leaves little inline data", "[mlx5]") {
  check_sends_and_writes(Ia().attributes().max_dto_per_ep);
}

TEST_CASE("small writes with immediate data carry the bytes that were posted", "[hfi1][hns][irdma-39]") {
  Pair pair;
  Slots slots(pair.server);
  for (DAT_COUNT posted = 0; posted < burst; ++posted) pair.server.ep.receive({});
  post_burst(pair.client, true, [&](auto from, auto slot, auto flags) {
    must(pair.client.ep.try_write_immediate(from, slots.target(slot), 1, 0, flags));
  });
  slots.check_and_clear();
}

TEST_CASE("small datagrams carry the bytes that were posted", "[hfi1][irdma-39][mlx5-vf]") {
  Side client("scm", datagram_attributes());
  Side server("scm", datagram_attributes());
  const DAT_IB_ADDR_HANDLE to_server = resolve_ud_peers(client, server).of_server.address();
  Slots slots(server);
  slots.post_receives(server.ep);
  post_burst(client, true, [&](auto from, auto /*slot*/, auto flags) {
    must(client.ep.try_send_datagram(from, to_server, 0, flags));
  });
  for (const std::size_t size : small_sizes)
    REQUIRE(server.receives.wait().event_data.dto_completion_event_data.transfered_length ==
            routing_header + size);
  slots.check_and_clear(routing_header);
}

}  // namespace
}  // namespace dapl::test
