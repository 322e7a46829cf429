#pragma once

#include <dat2/udat.h>

namespace dapl {

/// Why a connection breaks, for a transfer that failed.
constexpr const char* describe(DAT_DTO_COMPLETION_STATUS status) {
  switch (status) {
    case DAT_DTO_ERR_LOCAL_LENGTH:
      return "a message was longer than its receive";
    case DAT_DTO_ERR_LOCAL_PROTECTION:
      return "a segment has a wrong key, bounds, rights or protection zone";
    case DAT_DTO_ERR_REMOTE_ACCESS:
      return "the peer refused an RDMA key, or its bounds or rights";
    case DAT_DTO_ERR_REMOTE_RESPONDER:
      return "the peer could not take a request";
    case DAT_DTO_ERR_RECEIVER_NOT_READY:
      return "the peer posted no receive in time";
    case DAT_DTO_ERR_TRANSPORT:
      return "the peer's adapter does not answer";
    case DAT_RMR_OPERATION_FAILED:
      return "the adapter refused to bind an RMR";
    default:
      return "a transfer failed";
  }
}

}  // namespace dapl
