#include "dapl/core/event/cno.hpp"

#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "common/util/error.hpp"
#include "dapl/core/event/evd.hpp"

namespace dapl {
namespace {

class ScopedCount : NonCopyable {
 public:
  explicit ScopedCount(std::atomic<int>& count) : count_(count) { ++count_; }
  ~ScopedCount() { --count_; }

 private:
  std::atomic<int>& count_;
};

}  // namespace

Cno::Cno(IaContext& ia, DAT_OS_WAIT_PROXY_AGENT agent)
    : Object(handle_type, ia), agent_(agent), call_agent_(ia.thread(), [this] {
        if (!closing_) call_agent(agents_evd_);  // Otherwise dismiss_agent makes the last call.
      }) {}

Cno::Cno(IaContext& ia) : Cno(ia, {}) {
  descriptor_ =
      Descriptor::open("create a CNO's descriptor", [] { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); });
}

DAT_RETURN Cno::wait(WaitOptions options, DAT_EVD_HANDLE& evd) {
  const ScopedCount waiting(waiters_);
  evd = DAT_HANDLE_NULL;
  std::optional<unsigned> emptied_before;
  for (;;) {
    const EventCount::Ticket ticket = event_count_.ticket();
    {
      const std::lock_guard guard(lock_);
      if (closing_) return failure(DAT_ABORT);
      if (triggered_by_ != DAT_HANDLE_NULL) {
        evd = set_trigger(DAT_HANDLE_NULL);
        return DAT_SUCCESS;
      }
      if (emptied_before.value_or(times_emptied_) != times_emptied_) return DAT_SUCCESS;
      emptied_before = times_emptied_;
    }
    if (Clock::now() >= options.deadline)
      return DAT_QUEUE_EMPTY;  // Without the error class, as in the reference.
    stop_polling_members();
    event_count_.sleep(ticket, options);
  }
}

DAT_EVD_HANDLE Cno::take_trigger() noexcept {
  std::unique_lock guard(lock_);
  DAT_EVD_HANDLE evd = set_trigger(DAT_HANDLE_NULL);
  guard.unlock();
  if (evd == DAT_HANDLE_NULL)
    stop_polling_members();  // The caller is likely to sleep on the descriptor next.
  return evd;
}

void Cno::stop_polling_members() noexcept {
  const std::lock_guard guard(members_mutex_);
  for (Evd* member : members_) member->stop_polling();
}

DAT_EVD_HANDLE Cno::set_trigger(DAT_EVD_HANDLE evd) noexcept {
  DAT_EVD_HANDLE previous = std::exchange(triggered_by_, evd);
  const bool set = evd != DAT_HANDLE_NULL;
  if (set == (previous != DAT_HANDLE_NULL)) return previous;
  if (set) event_count_.wake_all();
  // A raw call, since a thread that holds our locks must meet no cancellation point.
  eventfd_t count = 1;
  if (descriptor_) syscall(set ? SYS_write : SYS_read, descriptor_.get(), &count, sizeof count);
  return previous;
}

void Cno::set_agent(DAT_OS_WAIT_PROXY_AGENT agent) {
  require(!descriptor_ || agent.proxy_agent_func == nullptr, failure(DAT_INVALID_STATE),
          "a CNO with a descriptor cannot have an agent too");
  const std::lock_guard guard(lock_);
  agent_ = agent;
}

DAT_CNO_PARAM Cno::query() {
  DAT_IA_HANDLE ia_handle = ia().consumer_handle();
  if (descriptor_)
    return {.ia_handle = ia_handle, .proxy_type = DAT_PROXY_TYPE_FD, .proxy = {.fd = descriptor()}};
  const std::lock_guard guard(lock_);
  return {.ia_handle = ia_handle,
          .proxy_type = agent_.proxy_agent_func != nullptr ? DAT_PROXY_TYPE_AGENT : DAT_PROXY_TYPE_NONE,
          .proxy = {.agent = agent_}};
}

void Cno::dismiss_agent() { call_agent(DAT_HANDLE_NULL); }

void Cno::attach(Evd& evd) {
  const std::lock_guard guard(members_mutex_);
  members_.push_back(&evd);
}

void Cno::detach(Evd& evd, DetachReason reason) noexcept {
  const std::lock_guard members(members_mutex_);
  members_.erase(
      std::find(members_.begin(), members_.end(), &evd));  // Once: the EVD may have attached again.
  const std::lock_guard guard(lock_);
  if (triggered_by_ == evd.handle() && std::ranges::find(members_, &evd) == members_.end()) {
    // The others' triggers may have merged into this one.
    set_trigger(members_.empty() ? DAT_HANDLE_NULL : members_.front()->handle());
  }
  if (reason == DetachReason::freed && members_.empty()) {
    ++times_emptied_;
    event_count_.wake_all();
  }
}

void Cno::trigger(DAT_EVD_HANDLE evd) noexcept {
  const std::lock_guard guard(lock_);
  if (agent_.proxy_agent_func != nullptr) {
    agents_evd_ = evd;
    call_agent_.request();
  }
  set_trigger(evd);
}

void Cno::release_waiters() noexcept {
  const std::lock_guard guard(lock_);
  closing_ = true;
  event_count_.wake_all();
}

// With no lock held, and last: the agent may make any DAT call, even free this CNO.
void Cno::call_agent(DAT_EVD_HANDLE evd) {
  std::unique_lock guard(lock_);
  const DAT_OS_WAIT_PROXY_AGENT agent = std::exchange(agent_, {});
  guard.unlock();
  if (agent.proxy_agent_func != nullptr) agent.proxy_agent_func(agent.instance_data, evd);
}

}  // namespace dapl
