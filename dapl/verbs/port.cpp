#include "dapl/verbs/port.hpp"

#include <endian.h>

#include <algorithm>
#include <bit>
#include <cstdio>

#include "common/util/error.hpp"
#include "common/util/settings.hpp"

namespace dapl::verbs {
namespace {

std::uint16_t find_partition(ibv_context* context, std::uint8_t port) {
  const auto key = static_cast<std::uint16_t>(setting::partition_key.get());
  if (key == 0) return 0;
  const int index = ibv_get_pkey_index(context, port, htobe16(key));
  if (index < 0) {
    throw Error(failure(DAT_INVALID_PARAMETER),
                text("{} is {:#x}, but port {} of {} has no such partition key",
                     setting::partition_key.name(), key, port, ibv_get_device_name(context->device)),
                FailureCause::bad_setting);
  }
  return static_cast<std::uint16_t>(index);
}

Error missing_gid(const ibv_context& context, std::uint8_t port, std::uint8_t index) {
  return {failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE),
          text("port {} of {} has no GID at index {} (see {})", port, ibv_get_device_name(context.device),
               index, setting::gid_index.name()),
          FailureCause::bad_setting};
}

ibv_port_attr attributes_of(ibv_context* context, std::uint8_t port) {
  ibv_port_attr attributes{};
  if (const int error = ibv_query_port(context, port, &attributes))
    throw os_error("query the RDMA port", error);
  return attributes;
}

bool requires_grh(const ibv_port_attr& port) {
  return port.link_layer == IBV_LINK_LAYER_ETHERNET || (port.flags & IBV_QPF_GRH_REQUIRED) != 0;
}

/// In groups of four hex digits, joined by colons.
std::string grouped_hex(std::span<const std::uint8_t> bytes) {
  std::string result;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    std::array<char, 6> group{};
    std::snprintf(group.data(), group.size(), "%s%02x%02x", i > 0 ? ":" : "", bytes[i], bytes[i + 1]);
    result += group.data();
  }
  return result;
}

const char* name_of(ibv_port_state state) {
  constexpr std::array names{"NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "DEFER"};
  return state < names.size() ? names[state] : "UNKNOWN";
}

}  // namespace

std::string inactivity(const ibv_context& context, std::uint8_t port, ibv_port_state state) {
  if (state == IBV_PORT_ACTIVE || state == IBV_PORT_ACTIVE_DEFER) return {};
  return text("port {} of {} is {}, not active", port, ibv_get_device_name(context.device), name_of(state));
}

void require_chosen_gid(ibv_context* context, std::uint8_t port) {
  const std::optional<std::uint8_t> index = PathSettings().gid_index;
  if (!index) return;
  const ibv_port_attr attributes = attributes_of(context, port);
  if (attributes.state != IBV_PORT_ACTIVE) return;
  if (!query_gid(context, port, attributes, *index)) throw missing_gid(*context, port, *index);
}

Port::Port(ibv_context* context, std::uint8_t number, const SocketAddress& address)
    : context_(context),
      number_(number),
      address_(address),
      partition_index_(find_partition(context, number)) {}

ibv_port_attr Port::query() const { return attributes_of(context_, number_); }

const Port::State& Port::usable_state() {
  const std::uint32_t changes = changes_;
  if (std::exchange(changes_seen_, changes) != changes || state_.state != IBV_PORT_ACTIVE) {
    state_ = {};  // So that it is read again next time, if this fails.
    state_ = read_state();
  }
  return state_;
}

Port::State Port::read_state() const {
  const ibv_port_attr port = query();
  if (const std::string cause = inactivity(*context_, number_, port.state); !cause.empty())
    throw Error(failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE), cause,
                FailureCause::port_down);

  const std::uint8_t first_index = settings_.gid_index.value_or(0);
  const std::optional<Gid> first = query_gid(context_, number_, port, first_index);
  const std::optional<Gid> best =
      settings_.gid_index ? first : best_gid(query_gids(context_, number_, port), address_.as_ipv6());
  if (!best) throw missing_gid(*context_, number_, first_index);
  return {.state = port.state,
          .lid = port.lid,
          .mtu = std::min(port.active_mtu, settings_.max_mtu),
          .needs_grh = requires_grh(port) || settings_.global_routing,
          .first_gid = first.value_or(*best),
          .best_gid = *best};
}

std::uint32_t Port::datagram_size() const {
  return bytes_of_mtu(std::min(query().active_mtu, settings_.max_mtu));
}

std::optional<InfiniBandPort> Port::as_infiniband() const {
  const ibv_port_attr port = query();
  if (port.link_layer == IBV_LINK_LAYER_ETHERNET) return std::nullopt;
  return InfiniBandPort{ibv_get_device_name(context_->device), number_, &changes_, requires_grh(port)};
}

NamedAttributes Port::named_attributes() const {
  const ibv_port_attr port = query();
  ibv_gid gid{};
  ibv_query_gid(context_, number_, 0, &gid);
  const auto guid = std::bit_cast<std::array<std::uint8_t, 8>>(ibv_get_device_guid(context_->device));
  return {{"DAT_IB_NODE_GUID", grouped_hex(guid)},
          {"DAT_IB_GID", grouped_hex(gid.raw)},
          {"DAT_IB_TRANSPORT_MTU", text("{}", datagram_size())},
          {"DAT_IB_PORT_STATUS", name_of(port.state)},
          {"DAT_IB_PORT_NUMBER", text("{}", number_)}};
}

}  // namespace dapl::verbs
