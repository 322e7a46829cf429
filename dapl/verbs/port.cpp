#include "dapl/verbs/port.hpp"

#include <endian.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>

#include "common/util/error.hpp"
#include "common/util/settings.hpp"
#include "common/util/words.hpp"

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

/// What two of our own ends tell each other beyond what the reference does.
struct Details {
  std::array<std::uint8_t, 16> best_gid;
  std::uint8_t best_gid_type;
  std::uint8_t needs_grh;
  std::array<std::uint8_t, 14> reserved;
};

/// Our source GID and the peer's. The rule is symmetric, so both ends come to the same pair.
std::pair<Port::Gid, Port::Gid> choose_gids(const Port::State& own, const QueuePairAddress& peer) {
  if (peer.details) {
    const auto details = std::bit_cast<Details>(*peer.details);
    const Port::Gid best{.bytes = details.best_gid, .index = 0, .type = details.best_gid_type};
    if (best.type == own.best_gid.type && best.is_ipv4() == own.best_gid.is_ipv4())
      return {own.best_gid, best};
  }
  return {own.first_gid, {.bytes = peer.gid, .index = 0, .type = own.first_gid.type}};
}

void require_chosen_gid(ibv_context* context, std::uint8_t port) {
  const std::optional<std::uint8_t> index = PathSettings().gid_index;
  if (!index) return;
  const ibv_port_attr attributes = attributes_of(context, port);
  if (attributes.state != IBV_PORT_ACTIVE) return;  // It may get the GID yet.
  if (!query_gid(context, port, attributes, *index)) throw missing_gid(*context, port, *index);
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

std::optional<unsigned> port_number_in(std::span<const std::string> words) {
  if (words.size() == 1) return 1;
  char* end = nullptr;
  const unsigned long number = std::strtoul(words[1].c_str(), &end, 0);
  if (words.size() > 2 || *end != '\0' || number > UINT8_MAX) return std::nullopt;
  return static_cast<unsigned>(number);
}

OpenedPort open_ib_transport_port(const std::string& device, unsigned number) {
  OpenedPort port = lower_case(device) == "auto" ? open_best_port(number, PathSettings().gid_index)
                                                 : open_port(device, number);
  if (port.context->device->transport_type != IBV_TRANSPORT_IB) {
    throw Error(failure(DAT_MODEL_NOT_SUPPORTED),
                text("{} is neither InfiniBand nor RoCE, so it needs a cma entry", device),
                FailureCause::bad_device_string);
  }
  require_chosen_gid(port.context.get(), port.number);
  return port;
}

bool needs_grh(const QueuePairAddress& peer) {
  return peer.details && std::bit_cast<Details>(*peer.details).needs_grh != 0;
}

Gid::Bytes best_gid_of(const QueuePairAddress& address) {
  return address.details ? std::bit_cast<Details>(*address.details).best_gid : address.gid;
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

QueuePairAddress Port::address_of(std::uint32_t qpn) {
  const State& port = usable_state();
  const Details details{.best_gid = port.best_gid.bytes,
                        .best_gid_type = port.best_gid.type,
                        .needs_grh = static_cast<std::uint8_t>(port.needs_grh),
                        .reserved = {}};
  return {.number = qpn,
          .lid = port.lid,
          .gid = port.first_gid.bytes,
          .mtu_code = static_cast<std::uint8_t>(port.mtu),
          .details = std::bit_cast<QueuePairAddress::Details>(details)};
}

QueuePairAddress Port::peer_at(std::uint16_t lid, const Gid::Bytes& gid, std::uint32_t qpn, bool with_grh) {
  const Details details{.best_gid = gid,
                        .best_gid_type = usable_state().best_gid.type,
                        .needs_grh = static_cast<std::uint8_t>(with_grh),
                        .reserved = {}};
  return {
      .number = qpn, .lid = lid, .gid = gid, .details = std::bit_cast<QueuePairAddress::Details>(details)};
}

ibv_ah_attr Port::path_to(const QueuePairAddress& peer) {
  const State& port = usable_state();
  const PathAttributes attributes = settings_.attributes_for(peer, port.mtu);
  ibv_ah_attr path{};
  path.dlid = peer.lid;
  path.sl = attributes.service_level;
  path.static_rate = attributes.rate_code;
  path.port_num = number_;
  if (port.needs_grh || needs_grh(peer)) {
    const auto [source, destination] = choose_gids(port, peer);
    path.is_global = 1;
    std::ranges::copy(destination.bytes, path.grh.dgid.raw);
    path.grh.sgid_index = source.index;
    path.grh.hop_limit = settings_.hop_limit;
    path.grh.traffic_class = settings_.traffic_class;
  }
  return path;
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
