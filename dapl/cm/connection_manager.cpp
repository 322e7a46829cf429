#include "dapl/cm/connection_manager.hpp"

#include "common/util/error.hpp"

namespace dapl {

Error cannot_listen(const SocketAddress& address, DAT_CONN_QUAL qualifier, int error) {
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
