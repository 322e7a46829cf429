#include "dapl/verbs/path_settings.hpp"

#include <algorithm>
#include <bit>

#include "common/util/settings.hpp"

namespace dapl::verbs {
namespace {

std::uint8_t byte_of(const NumberSetting& setting) { return static_cast<std::uint8_t>(setting.get()); }

std::optional<std::uint8_t> byte_if_set(const NumberSetting& setting) {
  return setting.raw() ? std::optional(byte_of(setting)) : std::nullopt;
}

/// A packet's way there, and its acknowledgement's way back. The peer's adapter takes its time too, and the
/// handshake does not say how much: so never less than 268 ms.
std::uint8_t ack_timer_for(const FabricPath& path) {
  constexpr int least = 16;
  constexpr int most = 31;
  return static_cast<std::uint8_t>(std::clamp(path.lifetime_code + 1, least, most));
}

}  // namespace

PathSettings::PathSettings()
    : max_mtu(static_cast<ibv_mtu>(std::bit_width(setting::mtu.get() / bytes_of_mtu(IBV_MTU_256)))),
      ack_timer(byte_of(setting::ack_timer)),
      ack_timer_is_chosen(setting::ack_timer.raw().has_value()),
      ack_retry(byte_if_set(setting::ack_retry)),
      rnr_timer(byte_of(setting::rnr_timer)),
      rnr_retry(byte_of(setting::rnr_retry)),
      hop_limit(byte_of(setting::hop_limit)),
      traffic_class(byte_of(setting::traffic_class)),
      service_level(byte_of(setting::service_level)),
      global_routing(setting::global_routing.get() != 0),
      gid_index(byte_if_set(setting::gid_index)) {}

PathAttributes PathSettings::attributes_for(const QueuePairAddress& peer, ibv_mtu own_mtu) const {
  const ibv_mtu of_both_ports = smaller_mtu(own_mtu, peer.mtu_code);
  if (!peer.path) {
    return {.service_level = service_level,
            .mtu = of_both_ports,
            .rate_code = IBV_RATE_MAX,
            .ack_timer = ack_timer};
  }
  return {.service_level = peer.path->service_level,
          .mtu = smaller_mtu(of_both_ports, peer.path->mtu_code),
          .rate_code = peer.path->rate_code,
          .ack_timer = ack_timer_is_chosen ? ack_timer : ack_timer_for(*peer.path)};
}

}  // namespace dapl::verbs
