#include "test/interop/guest_network.hpp"

#include <arpa/inet.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "common/util/text.hpp"
#include "test/conformance/fixture/results.hpp"
#include "test/support/process.hpp"

namespace dapl::test {
namespace {

bool is_ipv6(const std::string& address) { return address.find(':') != std::string::npos; }

void undo(const char* command_line) noexcept {
  try {
    configure_guest(command_line);
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
  }
}

}  // namespace

void require_guest() { expect(std::filesystem::exists("/dev/job/command"), "to run in the guest"); }

void configure_guest(const std::string& command_line) {
  require_guest();
  Process command(words(command_line));
  const int status = command.wait().status;
  expect(status == 0, text("success of {}", command.transcript()));
}

void add_guest_host_name(const std::string& address, const std::string& name) {
  require_guest();
  std::ofstream hosts("/etc/hosts", std::ios::app);
  hosts << '\n' << address << ' ' << name << std::endl;
  expect(hosts.good(), "to write /etc/hosts");
}

Gid gid_for(const std::string& address) {
  Gid gid{};
  const std::string ipv6 = is_ipv6(address) ? address : text("::ffff:{}", address);
  expect(inet_pton(AF_INET6, ipv6.c_str(), gid.data()) == 1, "a numeric address");
  return gid;
}

Gid gid_at(const std::string& device, int index) {
  std::string entry = "::";
  std::ifstream(text("/sys/class/infiniband/{}/ports/1/gids/{}", device, index)) >> entry;
  return gid_for(entry);
}

int gid_index_of(const std::string& device, const std::string& address) {
  constexpr int entries_in_use = 8;
  int index = 0;
  const auto found = [&] {
    for (index = 0; index < entries_in_use; ++index) {
      if (gid_at(device, index) == gid_for(address)) return true;
    }
    return false;
  };
  expect(eventually(found), text("a GID for {} on {}", address, device));
  return index;
}

ExtraInterface::ExtraInterface() { configure_guest("ip link add extra mtu 9000 up type dummy"); }

ExtraInterface::~ExtraInterface() { undo("ip link delete extra"); }

ExtraDevice::ExtraDevice() { configure_guest(text("rdma link add {} type rxe netdev extra", name)); }

ExtraDevice::~ExtraDevice() {
  std::error_code absent;
  if (std::filesystem::exists("/sys/class/infiniband/rxe_extra", absent)) undo("rdma link delete rxe_extra");
}

void ExtraDevice::add_address(const std::string& address, const std::string& options) {
  configure_guest(
      text("ip address add {}{} dev extra {}", address, is_ipv6(address) ? "/64 nodad" : "/24", options));
  gid_index_of(name, address);
}

}  // namespace dapl::test
