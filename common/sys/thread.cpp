#include "common/sys/thread.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <system_error>

#include "common/util/error.hpp"
#include "common/util/non_copyable.hpp"

namespace dapl {
namespace {

class SignalsBlocked : NonCopyable {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

std::thread start_thread(const std::string& name, std::function<void()> body) {
  constexpr std::size_t longest_name = 15;
  const std::string short_name = name.substr(0, longest_name);
  const SignalsBlocked inherited_by_the_thread;
  try {
    std::thread thread(std::move(body));
    pthread_setname_np(thread.native_handle(), short_name.c_str());
    return thread;
  } catch (const std::system_error& error) {
    throw os_error("start a thread (see ulimit -u and ulimit -v)", error.code().value());
  }
}

void request_short_time_slices() noexcept {
  struct {  // The kernel's sched_attr, which older C libraries lack.
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::uint32_t nice, priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_OTHER)
    return;
  attributes.runtime = 100'000;  // Nanoseconds; the least that the kernel takes.
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace dapl
