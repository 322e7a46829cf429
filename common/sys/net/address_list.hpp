#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/sys/net/interfaces.hpp"

/// Lists such as "ib0,10.1.0.0/16,2001:db8::7", by which users name an address of this host.
namespace dapl {

/// One item of a list. With neither an address nor a subnet, it is a name.
struct AddressPattern {
  std::string text;
  std::optional<SocketAddress> address{};
  std::optional<Subnet> subnet{};

  [[nodiscard]] bool is_name() const { return !address && !subnet; }
};

/// An address that an IA may take.
struct AddressChoice {
  SocketAddress address;
  Interface interface;  ///< By which its traffic leaves.
  std::string reason;   ///< For datinfo.
};
using AddressChoices = std::vector<AddressChoice>;

/// This host's addresses that match, the best first; a name is an interface's. `origin` is where the pattern
/// was written, for the reason. Throws DAT_INVALID_ADDRESS, with the cause, if there is none.
AddressChoices addresses_matching(const AddressPattern& pattern, std::string_view origin);

/// What `match` gives for the items of `list`, in their order, except that live links come first. Throws
/// DAT_INVALID_PARAMETER if the list is malformed; and if `match` has thrown DAT_INVALID_ADDRESS for every
/// item, that with all the causes.
AddressChoices addresses_in_list(std::string_view list,
                                 const std::function<AddressChoices(const AddressPattern&)>& match);

}  // namespace dapl
