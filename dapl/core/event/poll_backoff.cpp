#include "dapl/core/event/poll_backoff.hpp"

namespace dapl {

// Not the initial-exec model, with which dlopen fails once a process has used up its static TLS. See
// CMakeLists.txt for why this has a file of its own.
PollBackoff& PollBackoff::of_this_thread() noexcept {
  static constinit thread_local PollBackoff backoff;
  return backoff;
}

}  // namespace dapl
