#include "test/adapters/preload/addressing.hpp"

#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <cstring>
#include <optional>
#include <vector>

#include "test/adapters/preload/interpose.hpp"
#include "test/adapters/preload/ports.hpp"
#include "test/adapters/preload/profile.hpp"

#undef ibv_query_port

namespace dapl::adapters {
namespace {

bool is_roce(const Port& port) { return !port.is_infiniband && !profile().is_iwarp(); }

std::uint32_t table_length(const Port& port) {
  if (profile().is_iwarp()) return 1;
  return port.is_infiniband ? 8 : 255;
}

std::vector<ibv_gid_entry> real_gids(ibv_context* context) {
  constexpr std::size_t room = 64;
  std::vector<ibv_gid_entry> entries(room);
  const ssize_t count =
      DAPL_REAL(_ibv_query_gid_table)(context, entries.data(), room, 0, sizeof(ibv_gid_entry));
  entries.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return entries;
}

/// What port `number` shows of Soft-RoCE's `entries`.
std::vector<ibv_gid_entry> gids_of(const Port& port, std::uint32_t number,
                                   std::vector<ibv_gid_entry> entries) {
  std::erase_if(entries, [&](const ibv_gid_entry& entry) {
    return !port.has_gids || (!is_roce(port) && entry.gid_index != 0);
  });
  for (ibv_gid_entry& entry : entries) {
    entry.port_num = number;
    if (!is_roce(port)) entry.gid_type = IBV_GID_TYPE_IB;
    if (port.is_infiniband) entry.ndev_ifindex = 0;
  }
  return entries;
}

int find_gid(ibv_context* context, std::uint32_t number, std::uint32_t index, ibv_gid_entry& found) {
  const Port* port = find_port(context, number);
  if (port == nullptr || index >= table_length(*port)) return EINVAL;
  if (!port->has_gids || (!is_roce(*port) && index != 0)) return ENODATA;
  if (const int error = DAPL_REAL(_ibv_query_gid_ex)(context, real_port, index, &found, 0, sizeof found))
    return error;
  found = gids_of(*port, number, {found}).front();
  return 0;
}

std::optional<ibv_gid_entry> ipv4_gid(ibv_context* context) {
  for (const ibv_gid_entry& entry : real_gids(context)) {
    const auto address = std::bit_cast<in6_addr>(entry.gid.raw);
    if (IN6_IS_ADDR_V4MAPPED(&address)) return entry;
  }
  return std::nullopt;
}

std::uint16_t lid_of(ibv_context* context) {
  const auto own = ipv4_gid(context);
  return own ? boost::endian::load_big_u16(&own->gid.raw[14]) : 0;
}

int route_by_lid(ibv_context* context, ibv_ah_attr& path) {
  const auto own = ipv4_gid(context);
  if (!own || path.dlid == 0) return EINVAL;
  path.is_global = 1;
  path.grh = {.dgid = own->gid,
              .flow_label = 0,
              .sgid_index = static_cast<std::uint8_t>(own->gid_index),
              .hop_limit = 1,
              .traffic_class = 0};
  boost::endian::store_big_u16(&path.grh.dgid.raw[14], path.dlid);
  return 0;
}

}  // namespace

int query_port(ibv_context* context, std::uint8_t number, ibv_port_attr* attributes, std::size_t size) {
  const Port* port = find_port(context, number);
  if (port == nullptr) return EINVAL;
  ibv_port_attr shown{};
  if (const int error = driver().query_port(context, real_port, &shown, sizeof shown)) return error;
  if (!port->is_active) shown.state = IBV_PORT_DOWN;
  shown.max_msg_sz = std::min(shown.max_msg_sz, profile().max_message);
  shown.gid_tbl_len = static_cast<int>(table_length(*port));
  shown.active_width = port->width;
  shown.active_speed = port->speed;
  shown.flags = is_roce(*port) || profile().requires_grh ? IBV_QPF_GRH_REQUIRED : 0;
  if (port->is_infiniband) {
    shown.link_layer = IBV_LINK_LAYER_INFINIBAND;
    shown.port_cap_flags &= ~unsigned{IBV_PORT_IP_BASED_GIDS};
    shown.lid = shown.sm_lid = port->is_active ? lid_of(context) : 0;
  }
  std::memset(attributes, 0, size);
  std::memcpy(attributes, &shown, std::min(size, sizeof shown));
  return 0;
}

// core/verbs.c: rdma_check_ah_attr
int translate_path(ibv_context* context, ibv_ah_attr& path) {
  const std::uint8_t number = std::exchange(path.port_num, real_port);
  const Port* port = find_port(context, number);
  if (port == nullptr) return EINVAL;
  if (path.is_global == 0) {
    return port->is_infiniband && !profile().requires_grh ? route_by_lid(context, path) : EINVAL;
  }
  // The kernel's rdma_cm knows that the device is RoCE, so its paths have no LID and are right as they are.
  if (!is_roce(*port) && path.dlid == 0) return 0;
  ibv_gid_entry source{};
  if (const int error = find_gid(context, number, path.grh.sgid_index, source)) return error;
  return port->is_infiniband ? route_by_lid(context, path) : 0;
}

// The old entry point, whose structure ends before the flags.
DAPL_INTERPOSED int ibv_query_port(ibv_context* context, std::uint8_t port_num,
                                   _compat_ibv_port_attr* port_attr) {
  return query_port(context, port_num, reinterpret_cast<ibv_port_attr*>(port_attr),
                    offsetof(ibv_port_attr, flags));
}

DAPL_INTERPOSED int _ibv_query_gid_ex(ibv_context* context, std::uint32_t port_num, std::uint32_t gid_index,
                                      ibv_gid_entry* entry, std::uint32_t flags, std::size_t entry_size) {
  return flags != 0 || entry_size < sizeof *entry ? EINVAL : find_gid(context, port_num, gid_index, *entry);
}

DAPL_INTERPOSED int ibv_query_gid(ibv_context* context, std::uint8_t port_num, int index, ibv_gid* gid) {
  ibv_gid_entry entry{};
  const int error = find_gid(context, port_num, static_cast<std::uint32_t>(index), entry);
  *gid = entry.gid;
  return error == 0 || error == ENODATA ? 0 : -1;
}

DAPL_INTERPOSED ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries,
                                             std::size_t max_entries, std::uint32_t flags,
                                             std::size_t entry_size) {
  // An ioctl's attribute has a length of 16 bits: libibverbs/cmd_ioctl.h
  if (flags != 0 || entry_size != sizeof *entries || max_entries * entry_size > UINT16_MAX) return -EINVAL;
  const std::vector<ibv_gid_entry> real = real_gids(context);
  std::size_t count = 0;
  std::uint32_t number = 0;
  for (const Port& port : ports_of(*context->device)) {
    for (const ibv_gid_entry& entry : gids_of(port, ++number, real)) {
      if (count == max_entries) return -EINVAL;
      entries[count++] = entry;
    }
  }
  return static_cast<ssize_t>(count);
}

DAPL_INTERPOSED int ibv_query_pkey(ibv_context* context, std::uint8_t port_num, int index, __be16* pkey) {
  if (find_port(context, port_num) == nullptr) return -1;
  return DAPL_REAL(ibv_query_pkey)(context, real_port, index, pkey);
}

DAPL_INTERPOSED int ibv_get_pkey_index(ibv_context* context, std::uint8_t port_num, __be16 pkey) {
  if (find_port(context, port_num) == nullptr) return -1;
  return DAPL_REAL(ibv_get_pkey_index)(context, real_port, pkey);
}

DAPL_INTERPOSED ibv_ah* ibv_create_ah(ibv_pd* pd, ibv_ah_attr* attr) {
  if (!profile().has_datagrams) return refuse(EOPNOTSUPP);
  ibv_ah_attr path = *attr;
  if (const int error = translate_path(pd->context, path)) return refuse(error);
  return DAPL_REAL(ibv_create_ah)(pd, &path);
}

}  // namespace dapl::adapters
