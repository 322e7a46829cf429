#include "test/network/host.hpp"

#include <fstream>

#include "common/util/text.hpp"
#include "test/conformance/fixture/results.hpp"

namespace dapl::test {

void ip(std::initializer_list<std::string> commands) {
  for (const std::string& command : commands) {
    const Outcome outcome = run(words("ip " + command), path_only());
    expect(outcome.status == 0, text("ip ", command, " to succeed: ", outcome.err));
  }
}

void set_sysctl(const std::string& name, const std::string& value) {
  std::ofstream file("/proc/sys/net/ipv4/" + name);
  file << value << std::flush;
  expect(file.good(), text(name, " to take ", value));
}

void add_address(const std::string& interface, const std::string& address) {
  const bool is_ipv6 = address.find(':') != std::string::npos;
  ip({text("address add ", address, " dev ", interface, is_ipv6 ? " nodad" : "")});
}

void add_interface(const std::string& name, const std::string& address) {
  ip({text("link add name ", name, " up type veth peer name ", name, "-peer"),
      text("link set ", name, "-peer up")});
  add_address(name, address);
}

void add_container_bridge(const std::string& name, const std::string& address) {
  ip({text("link add name ", name, " up type bridge"),
      text("link add name ", name, "-port up master ", name, " type veth peer name ", name, "-peer"),
      text("link set ", name, "-peer up")});
  add_address(name, address);
  wait_for_carrier(name);
}

void unplug(const std::string& name) { ip({text("link set ", name, "-peer down")}); }

}  // namespace dapl::test
