#include "provider_scm/sa/subnet_port.hpp"

#include <infiniband/umad.h>

#include <algorithm>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <memory>
#include <optional>
#include <set>
#include <span>

#include "common/sys/no_fork.hpp"
#include "provider_scm/sa/path_error.hpp"

namespace dapl::sa {
namespace {

/// Owns a umad_port_t, which libibumad reads from sysfs.
class UmadPort : NonCopyable {
 public:
  explicit UmadPort(const InfiniBandPort& port) {
    const NoFork no_fork;  // umad_get_port opens files.
    found_ = umad_get_port(port.device.c_str(), port.number, &port_) == 0;
  }
  ~UmadPort() {
    if (found_) umad_release_port(&port_);
  }

  explicit operator bool() const { return found_; }
  const umad_port_t* operator->() const { return &port_; }

  [[nodiscard]] bool is_infiniband() const {
    const std::string_view layer = port_.link_layer;
    return layer == "InfiniBand" || layer == "IB";
  }
  [[nodiscard]] bool is_active() const {
    constexpr unsigned active = 4;
    constexpr unsigned active_deferred = 5;
    return port_.state == active || port_.state == active_deferred;
  }

 private:
  umad_port_t port_{};
  bool found_;
};

/// The index of the default P_Key: the full member's, or else the limited member's.
std::optional<std::uint16_t> default_partition_in(std::span<const std::uint16_t> keys) {
  for (const int key : {0xffff, 0x7fff}) {
    if (const auto found = std::ranges::find(keys, key); found != keys.end())
      return static_cast<std::uint16_t>(found - keys.begin());
  }
  return std::nullopt;
}

/// The SA has this well-known GUID on every subnet, whichever port it runs on.
std::array<std::uint8_t, 16> sa_gid(__be64 subnet_prefix) {
  constexpr std::uint64_t guid = 0x0200'0000'0000'0002;
  return std::bit_cast<std::array<std::uint8_t, 16>>(
      std::array<__be64, 2>{subnet_prefix, boost::endian::native_to_big(guid)});
}

std::set<std::string> device_names() {
  const std::unique_ptr<umad_device_node, void (*)(umad_device_node*)> list(umad_get_ca_device_list(),
                                                                            umad_free_ca_device_list);
  std::set<std::string> names;
  for (const umad_device_node* node = list.get(); node != nullptr; node = node->next)
    names.insert(node->ca_name);
  return names;
}

}  // namespace

std::string name_of(const InfiniBandPort& port) { return text("port {} of {}", port.number, port.device); }

PortAttributes attributes_of(const InfiniBandPort& port) {
  const UmadPort info(port);
  if (!info)
    throw PathError(PathFailure::no_mad_device,
                    text("cannot read {}{}", name_of(port), " in " SYS_INFINIBAND));

  const auto no_sa = [&](const char* why) {
    return PathError(PathFailure::no_sa, text("no subnet administrator: {}{}", name_of(port), why));
  };
  if (!info.is_infiniband()) throw no_sa(" is not InfiniBand");
  if (info->sm_lid == 0) throw no_sa(" knows no subnet manager; is one running?");
  if (!info.is_active()) throw no_sa(" is not active");
  const auto partition = default_partition_in({info->pkeys, info->pkeys_size});
  if (!partition) throw no_sa(" is not in the default partition");

  return {.lid = static_cast<std::uint16_t>(info->base_lid),
          .first_partition_key = info->pkeys[0],
          .sa_address = {.lid = static_cast<std::uint16_t>(info->sm_lid),
                         .service_level = static_cast<std::uint8_t>(info->sm_sl),
                         .partition_index = *partition,
                         .gid = port.requires_grh ? std::optional(sa_gid(info->gid_prefix)) : std::nullopt}};
}

InfiniBandPort first_active_port(unsigned preferred) {
  std::string inactive;
  for (const std::string& device : device_names()) {
    std::optional<InfiniBandPort> best;
    for (InfiniBandPort port{device, 1}; port.number < UMAD_CA_MAX_PORTS; ++port.number) {
      const UmadPort info(port);
      if (!info || !info.is_infiniband()) continue;
      if (!info.is_active()) {
        inactive = text("; {} is down, or no subnet manager has set it up", name_of(port));
      } else if (!best || port.number == preferred) {
        best = port;
      }
    }
    if (best) return *best;
  }
  throw PathError(PathFailure::no_sa, "there is no active InfiniBand port" + inactive);
}

}  // namespace dapl::sa
