#include "mpi_bridge/provider/msg/completion_queue.hpp"

#include <algorithm>

#include "common/util/dto_failure.hpp"
#include "common/util/log.hpp"
#include "mpi_bridge/provider/cq_calls.hpp"
#include "mpi_bridge/provider/msg/shared_receives.hpp"

namespace dapl::bridge::msg {

const char* CompletionQueue::describe_error(int status) {
  return status == DAT_DTO_ERR_FLUSHED ? "the connection ended first"
                                       : describe(static_cast<DAT_DTO_COMPLETION_STATUS>(status));
}

CompletionQueue::CompletionQueue(Domain& domain, const fi_cq_attr& attributes, void* context)
    : Object(context),
      domain_(&domain),
      entry_size_(entry_size_of(attributes.format)),
      // ofi_rxm asks for room for a thousand peers, which an adapter would pin.
      dispatcher_(domain.fabric(), std::clamp<std::size_t>(attributes.size, 512, 8192), DAT_EVD_DTO_FLAG,
                  attributes.wait_obj) {
  ops = &cq_operations<CompletionQueue>;
}

void CompletionQueue::reserve(std::size_t depth) {
  const std::lock_guard guard(lock_);
  dispatcher_.make_room(reserved_ + depth);
  reserved_ += depth;
}

void CompletionQueue::release_when_drained(std::size_t depth, std::shared_ptr<void> owner) {
  const std::lock_guard guard(lock_);
  closed_owners_.push_back(std::move(owner));
  reserved_by_closed_ += depth;
}

bool CompletionQueue::fetch() noexcept {
  DAT_EVENT event;
  while (!holds_next_ && dispatcher_.take(event)) {
    const DAT_DTO_COMPLETION_EVENT_DATA& data = event.event_data.dto_completion_event_data;
    holds_next_ =
        SharedReceives::owns(data) ? SharedReceives::complete(data, next_) : WorkQueue::complete(data, next_);
  }
  return holds_next_;
}

bool CompletionQueue::pending() noexcept {
  const std::lock_guard guard(lock_);
  return fetch();
}

ssize_t CompletionQueue::read(void* entries, std::size_t count, fi_addr_t* sources) noexcept {
  const std::lock_guard guard(lock_);
  if (!fetch()) {
    batch_ = 1;
    if (!closed_owners_.empty()) [[unlikely]] {
      closed_owners_.clear();
      reserved_ -= std::exchange(reserved_by_closed_, 0);
    }
    return -FI_EAGAIN;
  }
  if (next_.status != DAT_DTO_SUCCESS) return -FI_EAVAIL;

  // Polling for a second entry would delay the first, over TCP by a system call. So a read takes more than
  // one only while they keep coming.
  const std::size_t wanted = std::min(count, batch_);
  std::size_t taken = 0;
  for (; taken < wanted && fetch() && next_.status == DAT_DTO_SUCCESS; ++taken) {
    std::memcpy(static_cast<std::byte*>(entries) + taken * entry_size_, &next_.entry, entry_size_);
    holds_next_ = false;
  }
  if (sources != nullptr) std::fill_n(sources, taken, FI_ADDR_NOTAVAIL);
  batch_ = taken == wanted ? 2 * taken + 1 : 1;
  return static_cast<ssize_t>(taken);
}

ssize_t CompletionQueue::read_error(fi_cq_err_entry& entry) noexcept {
  const std::lock_guard guard(lock_);
  if (!fetch() || next_.status == DAT_DTO_SUCCESS) return -FI_EAGAIN;
  holds_next_ = false;
  // ofi_rxm would dereference the null context of an inject. But if this call fails, it gives its own program
  // an entry with that error. MPIs do not explain that error, so we log it.
  if (next_.entry.op_context == nullptr && domain_->is_under_rxm()) {
    if (!std::exchange(has_logged_inject_, true)) {
      Log::for_provider().write(Log::errors, "{}: an injected transfer has failed: {}",
                                domain_->fabric().entry().name,
                                describe_error(static_cast<int>(next_.status)));
    }
    return -error_for(next_.status);
  }
  copy_failure({.entry = next_.entry, .error = error_for(next_.status)}, static_cast<int>(next_.status),
               domain_->fabric().api_version, entry);
  return 1;
}

ssize_t CompletionQueue::wait_and_read(void* entries, std::size_t count, fi_addr_t* sources,
                                       int milliseconds) {
  const auto read_or_cancel = [&] {
    const ssize_t result = read(entries, count, sources);
    return result == -FI_EAGAIN && signalled_.exchange(false) ? -FI_ECANCELED : result;
  };
  const ssize_t result = dispatcher_.wait_for(
      read_or_cancel, [this] { return pending() || signalled_; }, milliseconds);
  return result == -FI_ECANCELED ? -FI_EAGAIN : result;
}

void CompletionQueue::signal() noexcept {
  signalled_ = true;
  dispatcher_.wake();
}

int CompletionQueue::try_wait() {
  return dispatcher_.try_wait([this] { return pending() || signalled_.exchange(false); });
}

}  // namespace dapl::bridge::msg
