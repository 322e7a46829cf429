#include "mpi_bridge/provider/rdm/completion_queue.hpp"

#include "common/util/copy_few.hpp"

namespace dapl::bridge::rdm {

CompletionQueue::CompletionQueue(Domain& domain, const fi_cq_attr& attributes, void* context)
    : Object(context),
      domain_(&domain),
      engine_(domain.engine()),
      entry_size_(entry_size_of(attributes.format)),
      waiters_(engine_, attributes.wait_obj) {
  ops = &cq_operations<CompletionQueue>;
  entries_.reserve(256);
}

inline ssize_t CompletionQueue::take(void* entries, std::size_t count, fi_addr_t* sources) noexcept {
  if (entries_.empty()) return has_overrun_ ? -FI_EOVERRUN : -FI_EAGAIN;
  if (entries_[0].error != 0) return -FI_EAVAIL;
  std::size_t taken = 0;
  for (; taken < count && !entries_.empty() && entries_[0].error == 0; ++taken) {
    copy_few(static_cast<std::byte*>(entries) + taken * entry_size_,
             reinterpret_cast<const std::byte*>(&entries_[0].entry), entry_size_);
    if (sources != nullptr) sources[taken] = entries_[0].source;
    entries_.pop();
  }
  return static_cast<ssize_t>(taken);
}

ssize_t CompletionQueue::read(void* entries, std::size_t count, fi_addr_t* sources) noexcept {
  const std::lock_guard guard(engine_.lock());
  // MPIs read until the queue is empty, and only then go on. After a lone message, that read is spared a
  // poll.
  const bool polls = count == 0 || (entries_.empty() && !std::exchange(skips_poll_, false));
  if (polls) engine_.progress();
  if (polls && count > 0) skips_poll_ = !entries_.empty() && engine_.took_a_lone_message();
  return take(entries, count, sources);
}

ssize_t CompletionQueue::read_error(fi_cq_err_entry& entry) noexcept {
  const std::lock_guard guard(engine_.lock());
  if (entries_.empty() || entries_[0].error == 0) return -FI_EAGAIN;
  const Completion failure = entries_.pop();
  copy_failure(failure, failure.error, domain_->fabric().api_version, entry);
  return 1;
}

ssize_t CompletionQueue::wait_and_read(void* entries, std::size_t count, fi_addr_t* sources,
                                       int milliseconds) {
  ssize_t result = -FI_EAGAIN;
  bool was_signalled = false;
  const auto has_result = [&] {
    if (result == -FI_EAGAIN && !was_signalled) result = take(entries, count, sources);
    if (result == -FI_EAGAIN && std::exchange(is_signalled_, false)) was_signalled = true;
    return result != -FI_EAGAIN || was_signalled;
  };
  waiters_.wait_for(has_result, milliseconds);
  return result;
}

void CompletionQueue::signal() noexcept {
  const std::lock_guard guard(engine_.lock());
  is_signalled_ = true;
  waiters_.notify();
}

int CompletionQueue::try_wait() {
  return waiters_.try_wait([this] { return !entries_.empty() || std::exchange(is_signalled_, false); });
}

}  // namespace dapl::bridge::rdm
