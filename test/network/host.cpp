#include "test/network/host.hpp"

#include <fstream>

#include "common/util/text.hpp"
#include "test/conformance/fixture/results.hpp"

namespace dapl::test {

void ip(std::initializer_list<std::string> commands) {
  for (const std::string& command : commands) {
    const Outcome outcome = run(words("ip " + command), path_only());
    expect(outcome.status == 0, text("ip {} to succeed: {}", command, outcome.err));
  }
}

void set_sysctl(const std::string& name, const std::string& value) {
  std::ofstream file("/proc/sys/net/ipv4/" + name);
  file << value << std::flush;
  expect(file.good(), text("{} to take {}", name, value));
}

void add_address(const std::string& interface, const std::string& address) {
  const bool is_ipv6 = address.find(':') != std::string::npos;
  ip({text("address add {} dev {}{}", address, interface, is_ipv6 ? " nodad" : "")});
}

void add_interface(const std::string& name, const std::string& address) {
  ip({text("link add name {} up type veth peer name {}-peer", name, name),
      text("link set {}-peer up", name)});
  add_address(name, address);
}

void add_container_bridge(const std::string& name, const std::string& address) {
  ip({text("link add name {} up type bridge", name),
      text("link add name {}-port up master {} type veth peer name {}-peer", name, name, name),
      text("link set {}-peer up", name)});
  add_address(name, address);
  wait_for_carrier(name);
}

void unplug(const std::string& name) { ip({text("link set {}-peer down", name)}); }

}  // namespace dapl::test
