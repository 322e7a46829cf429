#include "dapl/verbs/gid_table.hpp"

#include <netinet/in.h>

#include <algorithm>
#include <bit>

#include "common/util/error.hpp"

namespace dapl::verbs {

bool Gid::is_ipv4() const {
  const auto address = std::bit_cast<in6_addr>(bytes);
  return IN6_IS_ADDR_V4MAPPED(&address);
}

// ibv_query_gid_table reads all the device's ports at once, and refuses that where they are many.
std::optional<Gid> query_gid(ibv_context* context, std::uint8_t port, const ibv_port_attr& attributes,
                             std::uint8_t index) {
  if (index >= attributes.gid_tbl_len) return std::nullopt;
  ibv_gid_entry entry{};
  const int error = ibv_query_gid_ex(context, port, index, &entry, 0);
  if (error != 0 && error != ENODATA) throw os_error("read the GID table", error);
  // An unused entry of an InfiniBand port may have the subnet's prefix.
  if (error != 0 || (entry.gid_type == IBV_GID_TYPE_IB && entry.gid.global.interface_id == 0))
    return std::nullopt;
  return Gid{std::to_array(entry.gid.raw), index, static_cast<std::uint8_t>(entry.gid_type)};
}

std::vector<Gid> query_gids(ibv_context* context, std::uint8_t port, const ibv_port_attr& attributes) {
  std::vector<Gid> gids;
  for (int index = 0; index <= UINT8_MAX; ++index) {
    if (const auto gid = query_gid(context, port, attributes, static_cast<std::uint8_t>(index)))
      gids.push_back(*gid);
  }
  return gids;
}

std::optional<Gid> best_gid(std::span<const Gid> gids, const Gid::Bytes& own) {
  const auto rank = [&](const Gid& gid) {
    const bool routable = gid.type == IBV_GID_TYPE_ROCE_V2;
    if (gid.bytes == own) return routable ? 0 : 1;
    if (!routable) return 5;
    if (gid.is_ipv4()) return 2;
    const auto address = std::bit_cast<in6_addr>(gid.bytes);
    return IN6_IS_ADDR_LINKLOCAL(&address) ? 4 : 3;
  };
  const auto best = std::ranges::min_element(gids, {}, rank);
  return best != gids.end() ? std::optional(*best) : std::nullopt;
}

}  // namespace dapl::verbs
