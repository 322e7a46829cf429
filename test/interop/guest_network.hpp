#pragma once

#include <array>
#include <cstdint>
#include <string>

/// Inspects and changes the guest's devices. Outside the guest, the functions that change something throw.
namespace dapl::test {

void require_guest();
/// Runs a command such as `ip`, which must succeed.
void configure_guest(const std::string& command_line);
void add_guest_host_name(const std::string& address, const std::string& name);

using Gid = std::array<std::uint8_t, 16>;

/// The GID that RoCE v2 derives from an IPv4 or IPv6 address.
Gid gid_for(const std::string& address);
/// An entry in the table of the device's first port; zero if it is unused.
Gid gid_at(const std::string& device, int index);
/// Waits for the kernel to enter the address in the GID table.
int gid_index_of(const std::string& device, const std::string& address);

/// The interface `extra`, with no address, for as long as this lives.
class ExtraInterface {
 public:
  ExtraInterface();
  ExtraInterface(const ExtraInterface&) = delete;
  ExtraInterface& operator=(const ExtraInterface&) = delete;
  ~ExtraInterface();
};

/// An ExtraInterface with the Soft-RoCE device `rxe_extra` on it.
///
/// The device cannot go while a process has it open, and librdmacm never closes one. So use it only
/// from a child process.
class ExtraDevice : ExtraInterface {
 public:
  static constexpr const char* name = "rxe_extra";
  ExtraDevice();
  ~ExtraDevice();

  /// Returns when the device can use it. `options` are for `ip address add`.
  static void add_address(const std::string& address, const std::string& options = "");
};

}  // namespace dapl::test
