#pragma once

#include <dat2/udat.h>

namespace dapl::test {

/// How far attempt_transfer came.
struct Attempt {
  DAT_RETURN refusal = DAT_SUCCESS;  ///< The result of the call that failed, if any.
  bool timed_out = false;            ///< The connect timed out.
  bool hung = false;                 ///< An event that was due never came.
  bool transferred = false;
  bool closed = true;
};

/// Opens two IAs, connects them, sends a message, disconnects and closes. Stops at the first failure.
/// Unlike the fixture it allocates nothing, so only the stack's own allocations can fail.
Attempt attempt_transfer(DAT_TIMEOUT connect_limit);

}  // namespace dapl::test
