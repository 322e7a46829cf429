#pragma once

#include <pthread.h>

namespace dapl {

/// For a C boundary: runs `call` with cancellation held off, and tells it whether the caller allows it.
/// `call` lets no exception out, and keeps its handlers and destructors in a function that is not inlined.
///
/// MPIs cancel threads that are inside DAT, even asynchronously. Unless cancellation is off, that can only
/// unwind frames with nothing to clean up; so this one must have no destructor and no handler.
template <typename Call>
auto shielded_from_cancellation(const Call& call) {
  int type = 0;
  int state = 0;
  pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  const auto result = call(state == PTHREAD_CANCEL_ENABLE);
  pthread_setcancelstate(state, nullptr);
  pthread_setcanceltype(type, nullptr);
  return result;
}

}  // namespace dapl
