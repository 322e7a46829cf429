#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// The RDMA hardware as sysfs shows it. Reading sysfs takes neither a driver nor the right to open a device,
/// so it can explain why libibverbs or librdmacm finds nothing.
namespace dapl {

struct RdmaPort {
  std::string device;
  unsigned number = 0;
  std::string state;       ///< As "ACTIVE" or "DOWN".
  std::string link_layer;  ///< "InfiniBand" or "Ethernet".
  bool is_iwarp = false;
  /// The network interfaces on it: those of RoCE and iWARP with their VLANs, or of IP over InfiniBand.
  std::vector<std::string> interfaces;
};

/// Empty where sysfs does not tell.
struct RdmaAdapter {
  std::string model;
  std::string firmware;
  std::string driver;
};

RdmaAdapter rdma_adapter(const std::string& device, const std::string& sysfs = "/sys");
/// As "0000:3b:00.0"; empty for a software driver's device.
std::string rdma_bus_address(const std::string& device, const std::string& sysfs = "/sys");

/// How many RNR NAKs the port's queue pairs have received. Empty unless its driver counts them.
std::optional<std::uint64_t> rdma_rnr_naks(const std::string& device, unsigned port);

/// These are in the order of their names.
std::vector<std::string> rdma_device_names(const std::string& sysfs = "/sys");
std::vector<RdmaPort> rdma_ports(const std::string& sysfs = "/sys");

/// `interface` may be an alias, such as "ib0:1".
std::optional<RdmaPort> rdma_port_of(const std::string& interface);

}  // namespace dapl
