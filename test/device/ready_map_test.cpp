#include "dapl/soft/progress/ready_map.hpp"

#include <memory>
#include <set>
#include <thread>

#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

using soft::max_queue_pairs;
using soft::ReadyMap;

std::set<std::uint32_t> take_all(ReadyMap& map) {
  std::set<std::uint32_t> ids;
  map.take([&](std::uint32_t id) { ids.insert(id); });
  return ids;
}

TEST_CASE("the ready map gives the ids that were set, and is then empty") {
  const auto map = std::make_unique<ReadyMap>();
  const auto ids = GENERATE(std::set<std::uint32_t>{0}, std::set<std::uint32_t>{max_queue_pairs - 1},
                            std::set<std::uint32_t>{0, 1, 63, 64, 4095, 4096, max_queue_pairs - 1});
  for (int round = 0; round < 2; ++round) {
    for (const std::uint32_t id : ids) map->set(id);
  }
  CHECK(map->any());
  CHECK(take_all(*map) == ids);
  CHECK_FALSE(map->any());
  CHECK(take_all(*map).empty());
}

TEST_CASE("the ready map loses no id that is set while it is being taken") {
  constexpr std::uint32_t step = 7;
  const auto map = std::make_unique<ReadyMap>();
  std::atomic<int> setters{2};
  const auto set_from = [&](std::uint32_t first) {
    for (std::uint32_t id = first; id < max_queue_pairs; id += 2 * step) map->set(id);
    --setters;
  };
  const std::jthread even(set_from, 0);
  const std::jthread odd(set_from, step);
  std::set<std::uint32_t> ids;
  while (setters > 0 || map->any()) ids.merge(take_all(*map));
  CHECK(ids.size() == (max_queue_pairs + step - 1) / step);
}

}  // namespace
}  // namespace dapl::test
