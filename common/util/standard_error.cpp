#include "common/util/standard_error.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/util/no_cancellation.hpp"

namespace dapl {
namespace {

/// Takes a blocked signal off the calling thread.
void discard(int signal) {
  sigset_t one{};
  sigaddset(&one, signal);
  const timespec no_time{};
  sigtimedwait(&one, nullptr, &no_time);
}

}  // namespace

void write_to_standard_error(std::string_view bytes) noexcept {
  const NoCancellation no_cancellation;
  // The handlers are the program's, and shared by all threads. The mask is this thread's alone.
  sigset_t of_writes{};
  sigaddset(&of_writes, SIGPIPE);
  sigaddset(&of_writes, SIGXFSZ);
  sigset_t mask{};
  sigset_t pending{};
  pthread_sigmask(SIG_BLOCK, &of_writes, &mask);
  sigpending(&pending);

  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(STDERR_FILENO, bytes.data(), bytes.size()));
    if (written <= 0) break;
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  if (!bytes.empty() && (errno == EPIPE || errno == EFBIG)) {
    const int raised = errno == EPIPE ? SIGPIPE : SIGXFSZ;
    if (sigismember(&pending, raised) == 0)
      discard(raised);  // Otherwise it has merged with the program's own.
  }
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

}  // namespace dapl
