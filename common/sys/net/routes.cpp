#include "common/sys/net/routes.hpp"

#include "common/sys/net/rtnetlink.hpp"

namespace dapl {
namespace {

IpRoute with_next_hop(IpRoute route, unsigned interface_index, const rtnetlink::Attributes& hop) {
  route.interface_index = interface_index;
  route.gateway = hop.address(RTA_GATEWAY);
  route.has_gateway = route.gateway || !hop.payload(RTA_VIA).empty();
  return route;
}

}  // namespace

void for_each_route(const std::function<void(const IpRoute& route)>& take) {
  rtnetlink::dump(RTM_GETROUTE, [&](rtnetlink::Bytes payload) {
    const auto entry = rtnetlink::read<rtmsg>(payload);
    if ((entry.rtm_family != AF_INET && entry.rtm_family != AF_INET6) || entry.rtm_table != RT_TABLE_MAIN ||
        entry.rtm_type != RTN_UNICAST || (entry.rtm_flags & RTM_F_CLONED) != 0) {
      return;
    }
    const rtnetlink::Attributes attributes(rtnetlink::after(payload, sizeof entry));
    IpRoute route{.family = entry.rtm_family,
                  .destination = std::nullopt,
                  .preferred_source = attributes.address(RTA_PREFSRC),
                  .metric = attributes.number(RTA_PRIORITY)};
    if (const auto destination = attributes.address(RTA_DST); destination && entry.rtm_dst_len > 0)
      route.destination = Subnet{*destination, entry.rtm_dst_len};

    rtnetlink::Bytes hops = attributes.payload(RTA_MULTIPATH);
    if (hops.empty()) take(with_next_hop(route, attributes.number(RTA_OIF), attributes));
    while (!hops.empty()) {
      const auto hop = rtnetlink::read<rtnexthop>(hops);
      if (hop.rtnh_len < sizeof hop || hop.rtnh_len > hops.size()) break;
      take(with_next_hop(route, static_cast<unsigned>(hop.rtnh_ifindex),
                         rtnetlink::Attributes(rtnetlink::after(hops.first(hop.rtnh_len), sizeof hop))));
      hops = rtnetlink::after(hops, hop.rtnh_len);
    }
  });
}

}  // namespace dapl
