// Linked into every program of a sanitizer's build.

#include <unistd.h>

namespace {
const pid_t first_process = getpid();
}

// A report goes to a file, or that of a child which is expected to fail or is killed would go unseen.
#define DAPL_COMMON_SETTINGS "halt_on_error=1:log_path='" DAPL_SANITIZER_REPORTS "/report'"

#pragma GCC visibility push(default)
extern "C" {

const char* __asan_default_options() { return DAPL_COMMON_SETTINGS ":detect_stack_use_after_return=1"; }
// A forked child lacks the threads that its parent's objects belong to, so all of those would seem lost.
int __lsan_is_turned_off() { return getpid() != first_process ? 1 : 0; }
const char* __ubsan_default_options() { return "print_stacktrace=1"; }
// A child may open an IA, and so start threads. TSan's 1 s sleep at exit would slow every dapltest.
const char* __tsan_default_options() { return DAPL_COMMON_SETTINGS ":die_after_fork=0:atexit_sleep_ms=0"; }
}
#pragma GCC visibility pop
