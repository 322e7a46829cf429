#include "provider_cma/ia_address.hpp"

#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <sstream>

#include "common/sys/net/interfaces.hpp"
#include "common/sys/rdma_ports.hpp"
#include "common/sys/text_file.hpp"
#include "common/util/error.hpp"
#include "common/util/words.hpp"

namespace dapl::cma {
namespace {

constexpr DAT_RETURN no_address = failure(DAT_INVALID_ADDRESS);
constexpr std::string_view origin = "the device string";

bool is_in_hosts_file(const std::string& name) {
  return find_line("/etc/hosts", [&](const std::string& line) {
    std::istringstream words(line.substr(0, line.find('#')));
    for (std::string word; words >> word;) {
      if (strcasecmp(word.c_str(), name.c_str()) == 0) return true;
    }
    return false;
  });
}

/// Programs try every entry, and most name an interface that is absent. A DNS query for each would be slow.
bool may_be_host_name(const std::string& name) {
  std::array<char, 256> own{};
  gethostname(own.data(), own.size() - 1);
  own.at(std::strcspn(own.data(), ".")) = '\0';
  if (own.front() != '\0' && strcasestr(name.c_str(), own.data()) != nullptr)
    return true;  // As "node3-ib" on node3.

  // In the name of a VLAN or P_Key interface, a number follows the dot.
  const std::size_t dot = name.rfind('.');
  if (dot != std::string::npos && name.find_first_not_of("0123456789abcdef", dot + 1) != std::string::npos)
    return true;
  return is_in_hosts_file(name);
}

AddressChoices addresses_of_interface(const AddressPattern& interface) {
  try {
    return addresses_matching(interface, origin);
  } catch (const Error& error) {
    if (error.failure_cause() != FailureCause::no_address || rdma_port_of(interface.text)) throw;
    throw Error::quiet(no_address, text("{}, and is not on an RDMA device", error.what()),
                       FailureCause::not_rdma);
  }
}

/// Empty if the name is unknown.
AddressChoices addresses_of_host(const std::string& name) {
  const std::vector<SocketAddress> addresses = SocketAddress::resolve(name);
  AddressChoices choices;
  for (const SocketAddress& address : addresses) {
    if (const auto holder = interface_with(address))
      choices.push_back({address, holder->interface, text("{} names the host {}", origin, name)});
  }
  if (choices.empty() && !addresses.empty()) {
    throw Error::quiet(no_address, text("{} is not an address of this host", addresses.front()),
                       FailureCause::no_interface);
  }
  return choices;
}

Error device_name_error(const std::string& device) {
  std::vector<std::string> interfaces;
  for (const RdmaPort& port : rdma_ports()) {
    if (port.device == device)
      interfaces.insert(interfaces.end(), port.interfaces.begin(), port.interfaces.end());
  }
  return {no_address,
          text("{} is an RDMA device, as scm takes; cma takes a network interface, {}", device,
               interfaces.empty() ? "and that device has none" : "here " + joined(interfaces, " or ")),
          FailureCause::bad_device_string};
}

AddressChoices addresses_of_item(const AddressPattern& item) {
  if (!item.is_name()) return addresses_matching(item, origin);
  const std::string& name = item.text;
  if (interface_exists(name)) return addresses_of_interface(item);
  if (std::ranges::count(rdma_device_names(), name) > 0) throw device_name_error(name);
  if (may_be_host_name(name)) {
    if (auto choices = addresses_of_host(name); !choices.empty()) return choices;
  }
  throw Error::quiet(no_address, text("there is no interface {}, and it is no name of this host", name),
                     FailureCause::no_interface);
}

}  // namespace

AddressChoices addresses_for(const std::string& list) { return addresses_in_list(list, addresses_of_item); }

}  // namespace dapl::cma
