#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dapl/verbs/owned.hpp"

/// Finding and opening the port that an entry names. Absent hardware is a quiet Error that names what is
/// there.
namespace dapl::verbs {

struct OpenedPort {
  OwnedContext context;
  std::uint8_t number;
  std::string reason{};  ///< Why this port was chosen, if there was a choice.
};

/// Throws unless there are as many descriptors to spare as an open device needs. rdma-core passes over a
/// device that it has none to look at, so a shortage would be taken for absent hardware.
void require_spare_descriptors();

/// Throws if this process may not use that file of /dev/infiniband. rdma-core would wait 5 s for udev to make
/// another, and then give the reason why that one did not open.
void require_access(const std::string& file_name);

OpenedPort open_port(const std::string& device_name, unsigned number);

/// The best of the active InfiniBand and RoCE ports. With a `gid_index`, only that GID counts.
OpenedPort open_best_port(unsigned preferred, std::optional<std::uint8_t> gid_index);

/// Whether the port has IBV_QPF_GRH_REQUIRED. False if libibverbs cannot tell.
bool has_grh_flag(const std::string& device_name, unsigned number);

}  // namespace dapl::verbs
