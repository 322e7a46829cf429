#include "dapl/verbs/port_ranking.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>
#include <vector>

#include "common/util/text.hpp"

namespace dapl::verbs {
namespace {

bool is_preferred(const ActivePort& port, unsigned preferred) {
  return preferred > 1 && port.number == preferred;
}

/// Lower is better. A name's length comes before it, for mlx5_2 to precede mlx5_10.
auto rank_of(const ActivePort& port, unsigned preferred) {
  return std::tuple(!port.has_gid, !is_preferred(port, preferred), !port.is_infiniband,
                    -std::int64_t{port.megabits}, port.bus_address.empty(),
                    std::string_view(port.bus_address), port.device.size(), std::string_view(port.device),
                    port.number);
}

std::string gigabits(const ActivePort& port) {
  const unsigned tenths = port.megabits % 1000 / 100;
  return text("{}{} Gb/s", port.megabits / 1000, tenths != 0 ? text(".{}", tenths) : "");
}

std::string why_before(const ActivePort& best, const ActivePort& next, unsigned preferred) {
  const std::string other = text("port {} of {}", next.number, next.device);
  if (best.has_gid != next.has_gid) return text("it has a GID, and {} has none", other);
  if (is_preferred(best, preferred) != is_preferred(next, preferred))
    return text("the device string prefers port {} to {}", preferred, other);
  if (best.is_infiniband != next.is_infiniband) return text("it is InfiniBand, and {} is Ethernet", other);
  if (best.megabits != next.megabits)
    return text("it has {}, and {} has {}", gigabits(best), other, gigabits(next));
  const char* order = best.bus_address != next.bus_address ? "on the bus"
                      : best.device != next.device         ? "by name"
                                                           : "by number";
  return text("it is as good as {}, at {}, and comes first {}", other, gigabits(best), order);
}

}  // namespace

unsigned megabits_of(std::uint8_t active_width, std::uint8_t active_speed) {
  constexpr std::array lanes{1U, 4U, 8U, 12U, 2U};
  // SDR, DDR, QDR, FDR10, FDR, EDR, HDR and NDR.
  constexpr std::array per_lane{2'500U, 5'000U, 10'000U, 10'000U, 14'000U, 25'000U, 50'000U, 100'000U};
  const auto width = static_cast<std::size_t>(std::countr_zero(active_width));
  const auto speed = static_cast<std::size_t>(std::countr_zero(active_speed));
  return width < lanes.size() && speed < per_lane.size() ? lanes[width] * per_lane[speed] : 0;
}

PortChoice best_port(std::span<const ActivePort> ports, unsigned preferred) {
  std::vector<ActivePort> ranked(ports.begin(), ports.end());
  std::ranges::sort(ranked, {}, [&](const ActivePort& port) { return rank_of(port, preferred); });
  return {ranked[0],
          ranked.size() > 1 ? why_before(ranked[0], ranked[1], preferred) : "it is the only active port"};
}

}  // namespace dapl::verbs
