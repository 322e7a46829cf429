#include "mpi_bridge/provider/boundary.hpp"

#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>

#include <cstdio>

#include "common/util/error.hpp"
#include "common/util/no_cancellation.hpp"
#include "common/util/settings.hpp"
#include "common/util/text.hpp"
#include "mpi_bridge/entries.hpp"
#include "mpi_bridge/provider/fabric.hpp"
#include "mpi_bridge/provider/offers.hpp"

namespace dapl::bridge {
namespace {

fi_provider provider{};

void log_at(fi_log_level level, const char* message) noexcept {
  const NoCancellation no_cancellation;  // The cancellable waits log too.
  if (fi_log_enabled(&provider, level, FI_LOG_CORE) != 0)
    fi_log(&provider, level, FI_LOG_CORE, "bridge", 0, "%s\n", message);
}

}  // namespace

int error_for(DAT_RETURN status) noexcept {
  switch (DAT_GET_TYPE(status)) {
    case DAT_INSUFFICIENT_RESOURCES:
      return FI_ENOMEM;
    case DAT_INVALID_STATE:
      return FI_EOPBADSTATE;
    case DAT_INVALID_ADDRESS:
      return FI_EADDRNOTAVAIL;
    case DAT_PORT_IN_USE:
    case DAT_CONN_QUAL_IN_USE:
    case DAT_CONN_QUAL_UNAVAILABLE:
      return FI_EADDRINUSE;
    case DAT_PRIVILEGES_VIOLATION:
    case DAT_PROTECTION_VIOLATION:
      return FI_EACCES;
    case DAT_LENGTH_ERROR:
      return FI_EMSGSIZE;
    case DAT_PROVIDER_NOT_FOUND:
      return FI_ENODEV;
    case DAT_INVALID_HANDLE:
    case DAT_INVALID_PARAMETER:
      return FI_EINVAL;
    default:
      return FI_EIO;
  }
}

int error_for(DAT_DTO_COMPLETION_STATUS status) noexcept {
  switch (status) {
    case DAT_DTO_ERR_FLUSHED:
      return FI_ECANCELED;
    case DAT_DTO_ERR_LOCAL_LENGTH:
      return FI_ETRUNC;
    case DAT_DTO_ERR_LOCAL_PROTECTION:
    case DAT_DTO_ERR_REMOTE_ACCESS:
      return FI_EACCES;
    case DAT_DTO_ERR_REMOTE_RESPONDER:
      return FI_EREMOTEIO;
    default:
      return FI_EIO;
  }
}

int error_for(DAT_EVENT_NUMBER event) noexcept {
  switch (event) {
    case DAT_CONNECTION_EVENT_PEER_REJECTED:
    case DAT_CONNECTION_EVENT_NON_PEER_REJECTED:
      return FI_ECONNREFUSED;
    case DAT_CONNECTION_EVENT_UNREACHABLE:
      return FI_EHOSTUNREACH;
    case DAT_CONNECTION_EVENT_TIMED_OUT:
      return FI_ETIMEDOUT;
    default:
      return FI_ECONNABORTED;
  }
}

void check(DAT_RETURN status, std::string_view action) {
  if (status != DAT_SUCCESS)
    throw Failure(error_for(status), text("cannot {}: {}", action, cause_of(status)));
}

void log_info(const std::string& message) noexcept { log_at(FI_LOG_INFO, message.c_str()); }

int report(const std::exception& failure) noexcept {
  log_at(FI_LOG_WARN, failure.what());
  if (const auto* ours = dynamic_cast<const Failure*>(&failure)) return -ours->code();
  if (const auto* error = dynamic_cast<const Error*>(&failure)) return -error_for(error->code());
  return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? -FI_ENOMEM : -FI_EOTHER;
}

const char* copy_error_string(const char* message, char* buffer, std::size_t size) noexcept {
  if (buffer == nullptr || size == 0) return message;
  std::snprintf(buffer, size, "%s", message);
  return buffer;
}

}  // namespace dapl::bridge

extern "C" [[gnu::visibility("default")]] fi_provider* fi_prov_ini() {
  using namespace dapl::bridge;
  provider.name = provider_name;
  provider.version = FI_VERSION(DAPL_MAJOR, DAPL_MINOR);
  // The running library's version. With our headers', libfabric would skip us for programs that ask for a
  // newer API.
  provider.fi_version = fi_version();
  provider.getinfo = get_info;
  provider.fabric = Fabric::open;
  provider.cleanup = [] {};
  fi_param_define(&provider, "ia", FI_PARAM_STRING, "%s", dapl::setting::bridge_entry.help());
  fi_param_define(&provider, "linger_s", FI_PARAM_INT, "%s", dapl::setting::bridge_linger.help());
  return &provider;
}
