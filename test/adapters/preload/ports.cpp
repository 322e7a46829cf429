#include "test/adapters/preload/ports.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <sstream>
#include <vector>

#include "test/adapters/preload/interpose.hpp"
#include "test/adapters/preload/profile.hpp"

namespace dapl::adapters {
namespace {

struct DevicePorts {
  std::string name;
  std::vector<Port> ports;
};

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

/// Removes what comes before `separator`, and returns it.
std::string take_prefix(std::string& text, char separator) {
  const std::size_t end = text.find(separator);
  if (end == std::string::npos) return {};
  std::string prefix = text.substr(0, end);
  text.erase(0, end + 1);
  return prefix;
}

Port parse_port(const std::string& text) {
  // The codes of ibv_port_attr: 1 is one lane and 2 is four; 4 is 10 Gb/s a lane, 16 is 14, 32 is 25 and 64
  // is 50.
  const std::map<std::string, std::pair<std::uint8_t, std::uint8_t>> rates{
      {"10", {1, 4}},  {"25", {1, 32}},  {"40", {2, 4}},   {"50", {1, 64}},
      {"56", {2, 16}}, {"100", {2, 32}}, {"200", {2, 64}}, {"400", {2, 128}}};
  const std::vector<std::string> words = split(text, ':');
  if (words.size() < 2 || (words[0] != "infiniband" && words[0] != "ethernet") || !rates.contains(words[1]))
    die("the port \"" + text + "\" lacks a known link layer or rate");
  Port port{.is_infiniband = words[0] == "infiniband",
            .width = rates.at(words[1]).first,
            .speed = rates.at(words[1]).second};
  for (const std::string& word : std::span(words).subspan(2)) {
    if (word != "down" && word != "no-gid") die("a port cannot be \"" + word + '"');
    (word == "down" ? port.is_active : port.has_gids) = false;
  }
  return port;
}

std::vector<DevicePorts> parse_devices(const std::string& text) {
  std::vector<DevicePorts> devices;
  for (std::string word : split(text, ' ')) {
    DevicePorts device{take_prefix(word, '='), {}};
    for (std::string port : split(word, ',')) {
      const std::string count = take_prefix(port, '*');
      device.ports.insert(device.ports.end(), count.empty() ? 1 : std::stoul(count), parse_port(port));
    }
    if (device.ports.empty() || device.ports.size() > UINT8_MAX) die("a device has 1 to 255 ports");
    devices.push_back(std::move(device));
  }
  devices.push_back({"", {parse_port("ethernet:10")}});
  return devices;
}

const std::vector<DevicePorts>& devices() {
  // Never destroyed, since other threads may go on while the process exits.
  static const auto* const parsed = [] {
    const char* chosen = secure_getenv("DAPL_TEST_PORTS");
    return new std::vector(parse_devices(std::string(chosen != nullptr ? chosen : profile().ports)));
  }();
  return *parsed;
}

}  // namespace

std::size_t position_of(const ibv_device* device) {
  auto found = std::ranges::find(devices(), std::string_view(device->name), &DevicePorts::name);
  if (found == devices().end()) found = std::ranges::find(devices(), "", &DevicePorts::name);
  return static_cast<std::size_t>(found - devices().begin());
}

std::span<const Port> ports_of(const ibv_device& device) { return devices()[position_of(&device)].ports; }

const Port* find_port(const ibv_context* context, std::uint32_t number) {
  const std::span ports = ports_of(*context->device);
  return number >= 1 && number <= ports.size() ? &ports[number - 1] : nullptr;
}

}  // namespace dapl::adapters
