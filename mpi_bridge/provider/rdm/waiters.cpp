#include "mpi_bridge/provider/rdm/waiters.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>

#include "common/util/error.hpp"
#include "common/util/no_cancellation.hpp"

namespace dapl::bridge::rdm {

Waiters::Sleeper::Sleeper(Engine& engine)
    : engine_(engine),
      eventfd_(Descriptor::open("create an eventfd", [] { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); })) {
}

Waiters::Sleeper::~Sleeper() {
  const NoCancellation no_cancellation;
  const std::lock_guard guard(engine_.lock());
  unlink();
  eventfd_ = {};
}

Waiters::Waiters(Engine& engine, fi_wait_obj wait_object) : engine_(engine) {
  if (!is_waitable(wait_object)) return;
  program_.emplace(engine);
  epoll_ = Descriptor::open("create an epoll set", [] { return epoll_create1(EPOLL_CLOEXEC); });
  for (const int source : {program_->descriptor(), engine.completions().descriptor()}) {
    epoll_event event{.events = EPOLLIN, .data = {}};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, source, &event) != 0) throw os_error("watch a descriptor");
  }
}

[[gnu::noinline]] void Waiters::wake_all() noexcept {
  const NoCancellation no_cancellation;
  armed_.clear_and_dispose([](const Sleeper* sleeper) { eventfd_write(sleeper->descriptor(), 1); });
}

bool Waiters::arm(Sleeper& sleeper, const std::function<bool()>& ready) {
  const NoCancellation no_cancellation;
  const std::lock_guard guard(engine_.lock());
  if (!engine_.arm() || ready()) return false;
  if (sleeper.is_linked()) return true;
  eventfd_t count = 0;
  eventfd_read(sleeper.descriptor(), &count);
  armed_.push_back(sleeper);
  return true;
}

int Waiters::try_wait(const std::function<bool()>& pending) {
  require(program_.has_value(), FI_EINVAL, "only a queue or a counter with a wait object can be waited on");
  return arm(*program_, pending) ? 0 : -FI_EAGAIN;
}

bool Waiters::wait_for(const std::function<bool()>& ready, int milliseconds) {
  std::optional<Sleeper> sleeper;
  const auto attempt = [&] {
    const std::lock_guard guard(engine_.lock());
    if (ready()) return 0;
    engine_.progress();
    return ready() ? 0 : -FI_EAGAIN;
  };
  const auto sleep = [&](int limit) {
    if (!sleeper) {
      const NoCancellation no_cancellation;
      sleeper.emplace(engine_);
    }
    std::array<pollfd, 2> watched{
        {{sleeper->descriptor(), POLLIN, 0}, {engine_.completions().descriptor(), POLLIN, 0}}};
    if (arm(*sleeper, ready)) poll(watched.data(), watched.size(), limit);
  };
  return retry_until(milliseconds, attempt, sleep) == 0;
}

}  // namespace dapl::bridge::rdm
