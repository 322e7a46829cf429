#include "dapl/cm/connection_manager.hpp"

#include "common/util/error.hpp"

namespace dapl {

IaAddress ConnectionManager::address_from(const sockaddr& address) const {
  const auto copy = SocketAddress::copy_of(&address);
  require(copy.has_value(), failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_MALFORMED),
          "the address is neither IPv4 nor IPv6");
  const SocketAddress& own = info().address.ip();
  if (copy->family() != own.family()) {
    throw Error(failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNSUPPORTED),
                text("of {} and the IA's own address {}, one is IPv4 and the other IPv6", *copy, own));
  }
  return *copy;
}

Error cannot_listen(const IaAddress& address, DAT_CONN_QUAL qualifier, int error) {
  const std::string action = text("listen on qualifier {} ({})", qualifier, address.describe());
  switch (error) {
    case 0:
      return {qualifier_in_use, text("cannot {}: nobody can connect to that port", action)};
    case EADDRINUSE:
    case EACCES:
      return {qualifier_in_use, text("cannot {}: {}", action, system_reason(error))};
    case EADDRNOTAVAIL:
    case ENODEV:
      return {failure(DAT_INVALID_ADDRESS), text("cannot {}: the IA has lost that address", action)};
    default:
      return os_error(action, error);
  }
}

}  // namespace dapl
