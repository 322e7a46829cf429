#include "provider_scm/reachable_address.hpp"

#include <algorithm>
#include <tuple>

#include "common/sys/net/routes.hpp"
#include "common/util/text.hpp"
#include "common/util/words.hpp"

namespace dapl::scm {
namespace {

/// Both enumerations are ordered from best to worst.
enum class LinkProblem { none, no_route, link_local, no_carrier, host_only, down };
enum class RouteKind { default_route, gateway, subnet, none };

/// An address, with a route that has it as its source.
struct Candidate {
  const InterfaceAddress* own;
  const Interface* link;  ///< The route's interface, which need not have the address.
  RouteKind route = RouteKind::none;
  std::uint32_t metric = 0;
  bool gateway_is_in_subnet = false;  ///< The kernel's rule for choosing a source address.

  [[nodiscard]] LinkProblem problem() const {
    if (!link->up) return LinkProblem::down;
    if (link->host_only && route != RouteKind::default_route) return LinkProblem::host_only;
    if (!link->has_carrier) return LinkProblem::no_carrier;
    if (own->address.is_ipv4_link_local()) return LinkProblem::link_local;
    return route == RouteKind::none ? LinkProblem::no_route : LinkProblem::none;
  }

  /// Lower is better. IPv4 comes first since the reference, and many programs, know nothing else.
  [[nodiscard]] auto rank(Preference preference) const {
    const bool by_route = preference == Preference::default_route;
    const bool by_gateway = by_route && route <= RouteKind::gateway;
    const bool is_ipoib = link->name.find("ib") != std::string::npos;  // The reference's test.
    return std::tuple(problem(), own->address.family() != AF_INET, by_route ? route : RouteKind::none,
                      by_gateway ? metric : 0, is_ipoib, own->secondary, by_gateway && !gateway_is_in_subnet,
                      own->interface.loopback, own);
  }
};

bool is_source_of(const IpRoute& route, const InterfaceAddress& own) {
  if (route.family != own.address.family()) return false;
  if (route.preferred_source) return route.preferred_source->as_ipv6() == own.address.as_ipv6();
  return route.interface_index == own.interface.index &&
         (route.has_gateway || !route.destination || route.destination->contains(own.address));
}

/// Each address with its best route. An address of the loopback counts only as the source of a route.
std::vector<Candidate> candidates(const std::vector<Interface>& links,
                                  const std::vector<InterfaceAddress>& addresses, Preference preference) {
  std::vector<Candidate> all;
  for (const InterfaceAddress& own : addresses) {
    if (!own.tentative && !own.address.is_link_local()) all.push_back({&own, &own.interface});
  }
  for_each_route([&](const IpRoute& route) {
    for (Candidate& best : all) {
      if (!is_source_of(route, *best.own)) continue;
      const auto link = std::ranges::find(links, route.interface_index, &Interface::index);
      if (link == links.end() || link->loopback) continue;
      const Candidate routed{
          .own = best.own,
          .link = &*link,
          .route = !route.destination  ? RouteKind::default_route
                   : route.has_gateway ? RouteKind::gateway
                                       : RouteKind::subnet,
          .metric = route.metric,
          .gateway_is_in_subnet = route.gateway && best.own->subnet().contains(*route.gateway)};
      if (best.link->loopback || routed.rank(preference) < best.rank(preference)) best = routed;
    }
  });
  std::erase_if(all, [](const Candidate& candidate) { return candidate.link->loopback; });
  return all;
}

std::string describe_problem(const Candidate& candidate) {
  constexpr std::array descriptions{"",
                                    " has no route",
                                    " has a link-local address",
                                    " has no carrier",
                                    " is a bridge with no port that leaves this host",
                                    " is down"};
  return candidate.link->name + descriptions.at(static_cast<std::size_t>(candidate.problem()));
}

std::string describe_choice(const Candidate& best, Preference preference) {
  const std::string& name = best.link->name;
  if (best.problem() != LinkProblem::none) return text("none is better, though {}", describe_problem(best));
  if (preference == Preference::first_interface)
    return text("{} is the first interface with a carrier and a route, IPoIB counting last", name);
  if (best.route == RouteKind::default_route) return text("{} has the default route", name);
  if (best.route == RouteKind::gateway) return text("{} has a route through a gateway", name);
  return text("{} is the first interface with a carrier and a route to its subnet, IPoIB counting last",
              name);
}

/// Why the first of `ranked` is taken, and what is wrong with some of the others.
std::string reason_for(const std::vector<Candidate>& ranked, Preference preference) {
  constexpr std::size_t max_clauses = 5;
  std::vector<std::string> clauses{describe_choice(ranked.front(), preference)};
  std::vector<unsigned> seen;
  for (const Candidate& candidate : ranked) {
    if (std::ranges::count(seen, candidate.link->index) > 0) continue;
    seen.push_back(candidate.link->index);
    if (candidate.problem() > ranked.front().problem() && clauses.size() < max_clauses)
      clauses.push_back(describe_problem(candidate));
  }
  return joined(clauses, "; ");
}

}  // namespace

std::optional<AddressChoice> reachable_address(Preference preference) {
  const std::vector<Interface> links = network_interfaces();
  const std::vector<InterfaceAddress> addresses = interface_addresses(links);
  std::vector<Candidate> ranked = candidates(links, addresses, preference);
  if (ranked.empty()) return std::nullopt;
  std::ranges::sort(ranked, {}, [&](const Candidate& candidate) { return candidate.rank(preference); });
  return AddressChoice{ranked.front().own->address, *ranked.front().link, reason_for(ranked, preference)};
}

}  // namespace dapl::scm
