#include "mpi_bridge/provider/completion_queue.hpp"

#include <algorithm>

#include "common/util/dto_failure.hpp"
#include "common/util/log.hpp"

namespace dapl::bridge {
namespace {

/// Each CQ entry format is a prefix of the next.
std::size_t size_of(fi_cq_format format) {
  switch (format) {
    case FI_CQ_FORMAT_UNSPEC:
    case FI_CQ_FORMAT_CONTEXT:
      return sizeof(fi_cq_entry);
    case FI_CQ_FORMAT_MSG:
      return sizeof(fi_cq_msg_entry);
    case FI_CQ_FORMAT_DATA:
      return sizeof(fi_cq_data_entry);
    case FI_CQ_FORMAT_TAGGED:
      return sizeof(fi_cq_tagged_entry);
    default:
      throw Failure(FI_ENOSYS, "the format of completions is unknown");
  }
}

/// ofi_rxm asks for room for a thousand peers, which an adapter would pin.
std::size_t initial_length(std::size_t wanted, const Entry& entry) {
  return std::min(std::clamp<std::size_t>(wanted, 512, 8192), entry.max_events);
}

int error_for(DAT_DTO_COMPLETION_STATUS status) {
  switch (status) {
    case DAT_DTO_ERR_FLUSHED:
      return FI_ECANCELED;
    case DAT_DTO_ERR_LOCAL_LENGTH:
      return FI_ETRUNC;
    case DAT_DTO_ERR_LOCAL_PROTECTION:
    case DAT_DTO_ERR_REMOTE_ACCESS:
      return FI_EACCES;
    case DAT_DTO_ERR_REMOTE_RESPONDER:
      return FI_EREMOTEIO;
    default:
      return FI_EIO;
  }
}

const char* describe_completion(int status) {
  return status == DAT_DTO_ERR_FLUSHED ? "the connection ended first"
                                       : describe(static_cast<DAT_DTO_COMPLETION_STATUS>(status));
}

ssize_t without_sources(ssize_t count, fi_addr_t* sources) {
  if (count > 0) std::fill_n(sources, count, FI_ADDR_NOTAVAIL);
  return count;
}

ssize_t wait_and_read(fid_cq* queue, void* entries, std::size_t count, const void* /*threshold*/,
                      int timeout) {
  return translating_errors(
      [&] { return CompletionQueue::of(queue).wait_and_read(entries, count, timeout); });
}

constinit fi_ops_cq completion_operations = table<fi_ops_cq>([](fi_ops_cq& ops) {
  ops.read = [](fid_cq* queue, void* entries, std::size_t count) {
    return CompletionQueue::of(queue).read(entries, count);
  };
  ops.readfrom = [](fid_cq* queue, void* entries, std::size_t count, fi_addr_t* sources) {
    return without_sources(CompletionQueue::of(queue).read(entries, count), sources);
  };
  ops.readerr = [](fid_cq* queue, fi_cq_err_entry* entry, std::uint64_t) {
    return CompletionQueue::of(queue).read_error(*entry);
  };
  ops.sread = wait_and_read;
  ops.sreadfrom = [](fid_cq* queue, void* entries, std::size_t count, fi_addr_t* sources,
                     const void* threshold, int timeout) {
    return without_sources(wait_and_read(queue, entries, count, threshold, timeout), sources);
  };
  ops.signal = [](fid_cq* queue) {
    CompletionQueue::of(queue).signal();
    return 0;
  };
  ops.strerror = [](fid_cq*, int status, const void*, char* buffer, std::size_t size) {
    return copy_error_string(describe_completion(status), buffer, size);
  };
});

}  // namespace

CompletionQueue::CompletionQueue(Domain& domain, const fi_cq_attr& attributes, void* context)
    : Object(context),
      domain_(&domain),
      entry_size_(size_of(attributes.format)),
      length_(initial_length(attributes.size, domain.fabric().entry())),
      dispatcher_(domain.fabric().adapter(), length_, DAT_EVD_DTO_FLAG, attributes.wait_obj) {
  ops = &completion_operations;
}

void CompletionQueue::reserve(std::size_t depth) {
  const std::lock_guard guard(lock_);
  const std::size_t needed = reserved_ + depth;
  const std::size_t most = domain_->fabric().entry().max_events;
  require(needed <= most, FI_ENOSPC, "the adapter's completion queues are too short for another endpoint");
  if (needed > length_) {
    const std::size_t length = std::min(2 * needed, most);
    check(dat_evd_resize(handle(), static_cast<DAT_COUNT>(length)), "lengthen a completion queue");
    length_ = length;
  }
  reserved_ = needed;
}

void CompletionQueue::release_when_drained(std::size_t depth, std::shared_ptr<void> owner) {
  const std::lock_guard guard(lock_);
  closed_owners_.push_back(std::move(owner));
  reserved_by_closed_ += depth;
}

bool CompletionQueue::fetch() noexcept {
  DAT_EVENT event;
  while (!holds_next_ && dispatcher_.take(event))
    holds_next_ = WorkQueue::complete(event.event_data.dto_completion_event_data, next_);
  return holds_next_;
}

bool CompletionQueue::pending() noexcept {
  const std::lock_guard guard(lock_);
  return fetch();
}

ssize_t CompletionQueue::read(void* entries, std::size_t count) noexcept {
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
  batch_ = taken == wanted ? 2 * taken + 1 : 1;
  return static_cast<ssize_t>(taken);
}

// Field by field, since the structure's size depends on the caller's release.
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
                                describe_completion(static_cast<int>(next_.status)));
    }
    return -error_for(next_.status);
  }
  entry.op_context = next_.entry.op_context;
  entry.flags = next_.entry.flags;
  entry.len = entry.olen = 0;
  entry.data = entry.tag = 0;
  entry.buf = nullptr;
  entry.err = error_for(next_.status);
  entry.prov_errno = static_cast<int>(next_.status);
  if (domain_->fabric().api_version < FI_VERSION(1, 5) || std::exchange(entry.err_data_size, 0) == 0)
    entry.err_data = nullptr;
  return 1;
}

ssize_t CompletionQueue::wait_and_read(void* entries, std::size_t count, int milliseconds) {
  const auto read_or_cancel = [&] {
    const ssize_t result = read(entries, count);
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

}  // namespace dapl::bridge
