#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace dapl::verbs {

struct Gid {
  using Bytes = std::array<std::uint8_t, 16>;

  Bytes bytes;
  std::uint8_t index;
  std::uint8_t type;  ///< An ibv_gid_type.

  [[nodiscard]] bool is_ipv4() const;
};

/// Nothing if that entry is unused, or beyond the table.
std::optional<Gid> query_gid(ibv_context* context, std::uint8_t port, const ibv_port_attr& attributes,
                             std::uint8_t index);
/// The entries in use, as far as a path can name them.
std::vector<Gid> query_gids(ibv_context* context, std::uint8_t port, const ibv_port_attr& attributes);

/// The one that reaches furthest on a routed network; of equals, the first. `own` is the IA's address, as
/// IPv6.
std::optional<Gid> best_gid(std::span<const Gid> gids, const Gid::Bytes& own);

}  // namespace dapl::verbs
