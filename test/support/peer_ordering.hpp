#pragma once

#ifdef DAPL_WITH_TSAN
#include <sanitizer/tsan_interface.h>

#include <cstdio>
#endif

/// ThreadSanitizer's annotations for a test that has its own channel to a peer's process. They pair with
/// those of ordering::Medium in the software device.
namespace dapl::ordering {

inline void before_sending_to_peer() {
#ifdef DAPL_WITH_TSAN
  __tsan_release(stdin);
#endif
}

inline void after_receiving_from_peer() {
#ifdef DAPL_WITH_TSAN
  __tsan_acquire(stdout);
#endif
}

}  // namespace dapl::ordering
