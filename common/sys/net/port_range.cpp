#include "common/sys/net/port_range.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <sstream>
#include <vector>

#include "common/sys/descriptor.hpp"
#include "common/util/error.hpp"

namespace dapl {
namespace {

using Ports = PortRangeSetting::Ports;

/// Of net.ipv4, which holds for IPv6 too. Empty without /proc.
std::string read_sysctl(const char* name) {
  const std::string path = text("/proc/sys/net/ipv4/{}", name);
  const Descriptor file = Descriptor::try_open([&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC); });
  std::string value(16384, '\0');  // The kernel gives nothing to a second read.
  const ssize_t size = file ? read(file.get(), value.data(), value.size()) : 0;
  value.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return value;
}

Ports ephemeral_ports() {
  constexpr Ports kernels_default{32768, 60999};
  std::string range = read_sysctl("ip_local_port_range");
  std::ranges::replace(range, '\t', '-');
  return PortRangeSetting::parse(range).value_or(kernels_default);
}

std::vector<Ports> reserved_ports() {
  std::vector<Ports> reserved;
  std::istringstream list(read_sysctl("ip_local_reserved_ports"));
  for (std::string item; std::getline(list, item, ',');) {
    if (const auto ports = PortRangeSetting::parse(item)) reserved.push_back(*ports);
  }
  return reserved;
}

}  // namespace

void PortRange::take_one(DAT_RETURN code, const std::function<bool(std::uint16_t port)>& try_port) const {
  const Ports range = chosen_ ? *chosen_ : ephemeral_ports();
  // A site may well reserve the very ports that it sets aside for us.
  const std::vector<Ports> reserved = chosen_ ? std::vector<Ports>{} : reserved_ports();

  // Each search goes on where the last one ended, and processes that start together begin apart.
  constexpr unsigned spread = 16;
  static std::atomic<unsigned> tries{0};
  const unsigned start = static_cast<unsigned>(getpid()) * spread + tries;

  // As in the kernel, listeners take every other port first. connect() prefers the rest, and cannot use a
  // listener's port until its connections have left TIME_WAIT.
  for (const unsigned first : {range.first + 1U, unsigned{range.first}}) {
    const unsigned count = (range.last + 2U - first) / 2;
    for (unsigned step = 0; step < count; ++step) {
      const auto port = static_cast<std::uint16_t>(first + 2 * ((start + step) % count));
      const auto has_port = [&](const Ports& ports) { return ports.first <= port && port <= ports.last; };
      ++tries;
      if (std::ranges::none_of(reserved, has_port) && try_port(port)) return;
    }
  }
  throw Error(code,
              text("no port from {} to {} is free (see {})", range.first, range.last,
                   chosen_ ? setting::port_range.name() : "net.ipv4.ip_local_port_range"),
              FailureCause::shortage);
}

}  // namespace dapl
