// The limit on a process's descriptors. For programs only: a library leaves it to its application.
#pragma once

#include <sys/resource.h>

namespace dapl {

/// To the hard limit. If that fails, whatever runs out of descriptors later reports it.
inline void raise_descriptor_limit() noexcept {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace dapl
