// Which GID two of our scm ends use on RoCE.
//
// Soft-RoCE loops a device's own packets back before any interface sees them. So the choice is observed
// where it is handed to libibverbs, and a transfer then shows that it works.

#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <cstring>
#include <mutex>

#include "common/util/last_failure.hpp"
#include "common/util/text.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/interop/guest_network.hpp"
#include "test/support/catch.hpp"

namespace {

std::mutex routes_mutex;
std::vector<ibv_global_route> routes;

}  // namespace

/// Interposes on libibverbs' function, records the route, and passes the call on.
[[gnu::visibility("default")]] int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  if ((attr_mask & IBV_QP_AV) != 0) {
    const std::scoped_lock lock(routes_mutex);
    routes.push_back(attr->ah_attr.grh);
  }
  void* verbs = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_NOLOAD);
  return reinterpret_cast<decltype(&ibv_modify_qp)>(dlsym(verbs, "ibv_modify_qp"))(qp, attr, attr_mask);
}

namespace dapl::test {
namespace {

/// In a child that has `setting`, if any, both ends of a connection on `entry` use the GID at `index`.
bool uses_gid(const std::string& entry, const std::string& device, int index, std::string setting = {}) {
  Child child([&](const Channel&) {
    if (!setting.empty()) putenv(setting.data());
    routes.clear();
    Pair pair(entry);
    exchange_messages(pair.client, pair.server);

    const std::scoped_lock lock(routes_mutex);
    expect(routes.size() == 2, "a route for each end");
    for (const auto& route : routes) {
      expect(route.sgid_index == index, text("GID {} as the source, not {}", index, int{route.sgid_index}));
      expect(std::memcmp(&route.dgid, gid_at(device, index).data(), sizeof route.dgid) == 0,
             "that GID as the destination");
    }
  });
  return child.succeeds();
}

TEST_CASE("scm connects over IPv6, with the GID of that address", "[gid][scm][verbs]") {
  const ExtraDevice device;
  ExtraDevice::add_address("198.18.5.1");
  ExtraDevice::add_address("2001:db8::1");
  CHECK(uses_gid("scm-extra", ExtraDevice::name, gid_index_of(ExtraDevice::name, "2001:db8::1"),
                 "DAPL_SCM_NETDEV=2001:db8::/64"));
}

TEST_CASE("scm takes the GID of the IA's address", "[gid][scm][verbs]") {
  const int index = gid_index_of("rxe0", "198.18.0.1");
  REQUIRE(index != 0);
  CHECK(uses_gid("scm", "rxe0", index));

  const ExtraDevice device;
  ExtraDevice::add_address("198.18.5.1");
  ExtraDevice::add_address("198.18.6.1", "label extra:1");
  CHECK(uses_gid("scm-extra", ExtraDevice::name, gid_index_of(ExtraDevice::name, "198.18.6.1"),
                 "DAPL_SCM_NETDEV=extra:1"));
}

TEST_CASE("scm takes the first IPv4 GID of a port that lacks the IA's address", "[gid][scm][verbs]") {
  CHECK(uses_gid("scm-other", "rxe1", gid_index_of("rxe1", "198.18.1.1"), "DAPL_SCM_NETDEV=d0"));
}

TEST_CASE("without an IPv4 GID, scm takes a global one before a link-local one", "[gid][scm][verbs]") {
  const ExtraDevice device;
  CHECK(uses_gid("scm-extra", ExtraDevice::name, 0));
  ExtraDevice::add_address("2001:db8::1");
  CHECK(uses_gid("scm-extra", ExtraDevice::name, gid_index_of(ExtraDevice::name, "2001:db8::1")));
}

TEST_CASE("DAPL_GID_INDEX overrides the choice, and is named if the port lacks it", "[gid][scm][verbs]") {
  CHECK(uses_gid("scm", "rxe0", 0, "DAPL_GID_INDEX=0"));
  const ExtraDevice device;
  ExtraDevice::add_address("198.18.5.1");
  ExtraDevice::add_address("2001:db8::1");
  const int index = gid_index_of(ExtraDevice::name, "2001:db8::1");
  CHECK(uses_gid("scm-extra", ExtraDevice::name, index, text("DAPL_GID_INDEX={}", index)));

  Child child([&](const Channel&) {
    const auto expect_named = [](DAT_RETURN code) {
      expect(code == error(DAT_INVALID_ADDRESS), "the call to fail");
      expect(last_failure().find("DAPL_GID_INDEX") != std::string::npos, "the cause to name the setting");
    };
    setenv("DAPL_GID_INDEX", text("{}", index).c_str(), 1);
    {
      Listening both{Side("scm-extra"), Side("scm-extra")};
      const auto gid = gid_at(ExtraDevice::name, index);
      configure_guest("ip -6 address flush dev extra scope global");
      expect(eventually([&] { return gid_at(ExtraDevice::name, index) != gid; }), "the GID to go");
      expect_named(both.client.ep.try_connect(both.psp.destination()));
    }
    expect_named(try_open("scm-extra"));
  });
  CHECK(child.succeeds());
}

}  // namespace
}  // namespace dapl::test
