#include "common/sys/net/interfaces.hpp"

#include <net/if.h>
// After net/if.h, to which it adds IFF_LOWER_UP.
#include <linux/if.h>

#include <algorithm>
#include <set>

#include "common/sys/net/rtnetlink.hpp"

namespace dapl {

std::vector<Interface> network_interfaces() {
  std::vector<Interface> interfaces;
  std::set<unsigned> with_uplink;
  rtnetlink::dump(RTM_GETLINK, [&](rtnetlink::Bytes payload) {
    const auto link = rtnetlink::read<ifinfomsg>(payload);
    const rtnetlink::Attributes attributes(rtnetlink::after(payload, sizeof link));
    const std::string kind = rtnetlink::Attributes(attributes.payload(IFLA_LINKINFO)).string(IFLA_INFO_KIND);
    if (kind != "veth" && kind != "tun" && kind != "dummy")
      with_uplink.insert(attributes.number(IFLA_MASTER));
    interfaces.push_back({.index = static_cast<unsigned>(link.ifi_index),
                          .name = attributes.string(IFLA_IFNAME),
                          .up = (link.ifi_flags & IFF_UP) != 0,
                          .has_carrier = (link.ifi_flags & IFF_LOWER_UP) != 0,
                          .loopback = (link.ifi_flags & IFF_LOOPBACK) != 0,
                          .host_only = kind == "bridge"});
  });
  for (Interface& interface : interfaces) {
    if (with_uplink.contains(interface.index)) interface.host_only = false;
  }
  return interfaces;
}

std::vector<InterfaceAddress> interface_addresses(const std::vector<Interface>& interfaces) {
  std::vector<InterfaceAddress> addresses;
  rtnetlink::dump(RTM_GETADDR, [&](rtnetlink::Bytes payload) {
    const auto entry = rtnetlink::read<ifaddrmsg>(payload);
    const rtnetlink::Attributes attributes(rtnetlink::after(payload, sizeof entry));
    // On a point-to-point link, IFA_ADDRESS is the peer's.
    const auto address = attributes.address(attributes.payload(IFA_LOCAL).empty() ? IFA_ADDRESS : IFA_LOCAL);
    const auto interface = std::ranges::find(interfaces, entry.ifa_index, &Interface::index);
    if (!address || address->family() != entry.ifa_family || interface == interfaces.end()) return;
    const std::string label = attributes.string(IFA_LABEL);
    addresses.push_back(
        {.interface = *interface,
         .label = label.empty() ? interface->name : label,
         .address = *address,
         .prefix_length = entry.ifa_prefixlen,
         .tentative = (entry.ifa_flags & (IFA_F_TENTATIVE | IFA_F_OPTIMISTIC)) == IFA_F_TENTATIVE,
         .secondary = (entry.ifa_flags & (IFA_F_SECONDARY | IFA_F_DEPRECATED)) != 0});
  });
  return addresses;
}

std::optional<InterfaceAddress> interface_with(const SocketAddress& address) {
  for (InterfaceAddress& one : interface_addresses()) {
    if (one.address.as_ipv6() == address.as_ipv6()) return std::move(one);
  }
  return std::nullopt;
}

bool interface_exists(const std::string& name) { return if_nametoindex(name.c_str()) != 0; }

}  // namespace dapl
