#include "dapl/device/work_queue.hpp"

#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

Wqe& post(WorkQueue& queue) {
  Wqe& wqe = queue.tail();
  queue.post(wqe);
  return wqe;
}

TEST_CASE("a drain WR takes none of the consumer's depth, and leaves none behind") {
  WorkQueue queue(nullptr, {.depth = 2, .segments = 1, .reserve = 1});
  REQUIRE(queue.make_room());
  post(queue);
  const Wqe& drain_wr = post(queue);
  queue.exempt_last();

  REQUIRE(queue.make_room());
  post(queue);
  CHECK_FALSE(queue.make_room());

  queue.retire(drain_wr);
  REQUIRE(queue.make_room());
  post(queue);
  CHECK_FALSE(queue.make_room());
}

}  // namespace
}  // namespace dapl::test
