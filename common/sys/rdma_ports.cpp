#include "common/sys/rdma_ports.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <memory>
#include <set>

#include "common/sys/text_file.hpp"
#include "common/util/text.hpp"
#include "common/util/words.hpp"

namespace dapl {
namespace {

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};

std::vector<std::string> names_in(const std::string& path) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, CloseFolder> folder(opendir(path.c_str()));
  if (!folder) return names;
  while (const dirent* entry = readdir(folder.get())) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::ranges::sort(names);
  return names;
}

/// Empty if the file cannot be read.
std::string attribute(const std::string& path) {
  std::string value;
  find_line(path.c_str(), [&](const std::string& line) {
    value = line.substr(0, line.find('\n'));
    return true;
  });
  return value;
}

/// The last part of a link's target. Empty if it is no link.
std::string linked_name(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const std::string_view whole(target.data(), static_cast<std::size_t>(std::max<ssize_t>(
                                                  readlink(path.c_str(), target.data(), target.size()), 0)));
  return std::string(whole.substr(whole.rfind('/') + 1));
}

/// Of an attribute such as "4: ACTIVE".
std::string last_word(const std::string& value) { return value.substr(value.rfind(' ') + 1); }

/// The port's GUID, with which a GID and an address of IP over InfiniBand both end. Empty for a shorter one.
std::string guid_in(std::string address) {
  constexpr std::size_t digits = 16;
  std::erase(address, ':');
  return address.size() < 2 * digits ? "" : address.substr(address.size() - digits);
}

/// An Ethernet address, with which an iWARP port's GID begins.
std::string mac_in(std::string address) {
  constexpr std::size_t digits = 12;
  std::erase(address, ':');
  return address.substr(0, digits);
}

std::vector<std::string> interfaces_on_ethernet(const std::string& port) {
  // The table has up to 1024 entries, each a file, and is filled from the start.
  constexpr int longest_gap = 16;
  std::set<std::string> names;
  for (int index = 0, gap = 0; gap < longest_gap; ++index) {
    const std::string name = attribute(text("{}/gid_attrs/ndevs/{}", port, index));
    gap = name.empty() ? gap + 1 : 0;
    if (!name.empty()) names.insert(name);
  }
  return {names.begin(), names.end()};
}

/// Those whose address has the same `key` as the port's first GID. An empty key matches nothing.
std::vector<std::string> interfaces_by_address(const std::string& port, const std::string& sysfs,
                                               std::string (*key)(std::string)) {
  const std::string wanted = key(attribute(port + "/gids/0"));
  std::vector<std::string> names = names_in(sysfs + "/class/net");
  std::erase_if(names, [&](const std::string& name) {
    return wanted.empty() || key(attribute(text("{}/class/net/{}/address", sysfs, name))) != wanted;
  });
  return names;
}

std::vector<std::string> interfaces_of(const RdmaPort& found, const std::string& port,
                                       const std::string& sysfs) {
  if (found.link_layer != "Ethernet") return interfaces_by_address(port, sysfs, guid_in);
  std::vector<std::string> names = interfaces_on_ethernet(port);
  // Older kernels fill that table only for RoCE.
  return names.empty() && found.is_iwarp ? interfaces_by_address(port, sysfs, mac_in) : names;
}

}  // namespace

RdmaAdapter rdma_adapter(const std::string& device, const std::string& sysfs) {
  const std::string folder = text("{}/class/infiniband/{}", sysfs, device);
  const std::string vendor = attribute(folder + "/device/vendor");
  const std::string pci_id =
      vendor.empty() ? "" : text("PCI {}:{}", vendor, attribute(folder + "/device/device"));
  const std::string driver = linked_name(folder + "/device/driver");
  const auto phrase = [](const auto&... parts) { return joined(words_of(joined({parts...}))); };
  return {.model = phrase(attribute(folder + "/hca_type"), attribute(folder + "/board_id"), pci_id),
          .firmware = attribute(folder + "/fw_ver"),
          // A software driver has no device on a bus, and describes the node with its own name.
          .driver = driver.empty() ? attribute(folder + "/node_desc")
                                   : phrase(driver, attribute(folder + "/device/driver/module/version"))};
}

std::string rdma_bus_address(const std::string& device, const std::string& sysfs) {
  const std::string link = text("{}/class/infiniband/{}/device", sysfs, device);
  return linked_name(link + "/subsystem") == "pci" ? linked_name(link) : "";
}

std::optional<std::uint64_t> rdma_rnr_naks(const std::string& device, unsigned port) {
  if (std::ranges::count(rdma_device_names(), device) == 0) return std::nullopt;
  // The names of mlx5, mlx4, bnxt_re and Soft-RoCE.
  for (const char* name : {"rnr_nak_retry_err", "sq_num_rnr", "rnr_naks_rcvd", "rcvd_rnr_err"}) {
    const std::string value =
        attribute(text("/sys/class/infiniband/{}/ports/{}/hw_counters/{}", device, port, name));
    if (!value.empty()) return std::strtoull(value.c_str(), nullptr, 10);
  }
  return std::nullopt;
}

std::vector<std::string> rdma_device_names(const std::string& sysfs) {
  return names_in(sysfs + "/class/infiniband");
}

std::vector<RdmaPort> rdma_ports(const std::string& sysfs) {
  std::vector<RdmaPort> ports;
  for (const std::string& device : rdma_device_names(sysfs)) {
    const std::string folder = text("{}/class/infiniband/{}", sysfs, device);
    for (const std::string& number : names_in(folder + "/ports")) {
      const std::string port = text("{}/ports/{}", folder, number);
      ports.push_back({.device = device,
                       .number = static_cast<unsigned>(std::strtoul(number.c_str(), nullptr, 10)),
                       .state = last_word(attribute(port + "/state")),
                       .link_layer = attribute(port + "/link_layer"),
                       .is_iwarp = last_word(attribute(folder + "/node_type")) == "RNIC",
                       .interfaces = {}});
      ports.back().interfaces = interfaces_of(ports.back(), port, sysfs);
    }
  }
  return ports;
}

std::optional<RdmaPort> rdma_port_of(const std::string& interface) {
  const std::string name = interface.substr(0, interface.find(':'));
  for (RdmaPort& port : rdma_ports()) {
    if (std::ranges::count(port.interfaces, name) > 0) return std::move(port);
  }
  return std::nullopt;
}

}  // namespace dapl
