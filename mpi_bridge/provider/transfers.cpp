#include "mpi_bridge/provider/transfers.hpp"

#include <algorithm>
#include <bit>

#include "mpi_bridge/provider/completion_queue.hpp"

namespace dapl::bridge {
namespace {

/// Beside a transfer's own pieces: a note before them, and an empty send behind them.
constexpr std::size_t max_extra_steps = 2;

/// A request that reports nothing keeps its slot until a later one gives an event.
constexpr std::uint32_t max_unsignalled = 12;
static_assert(max_unsignalled + max_extra_steps + max_rma_size(request_depth(1), 1) <= request_depth(1));

constexpr std::uint64_t awaits_arrival = FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE;

DAT_VADDR address_of(const void* memory) { return reinterpret_cast<std::uintptr_t>(memory); }

bool has(const Transfer& transfer, std::uint64_t flags) { return (transfer.flags & flags) != 0; }

}  // namespace

WorkQueue::WorkQueue(std::size_t depth, std::size_t max_length)
    : depth_(depth), max_length_(max_length), records_(std::bit_ceil(depth)) {}

void WorkQueue::start(DAT_EP_HANDLE endpoint, CompletionQueue& completions, bool selective) noexcept {
  const std::lock_guard guard(lock_);
  endpoint_ = endpoint;
  completions_ = &completions;
  selective_ = selective;
}

void WorkQueue::stop() noexcept {
  const std::lock_guard guard(lock_);
  endpoint_ = DAT_HANDLE_NULL;
}

inline int WorkQueue::measure(const Transfer& transfer, std::size_t most,
                              std::size_t& length) const noexcept {
  if (endpoint_ == DAT_HANDLE_NULL) return -FI_EOPBADSTATE;
  if (transfer.parts.size() > max_segments) return -FI_EINVAL;
  for (const iovec& part : transfer.parts) {
    if (part.iov_len > most - length) return -FI_EMSGSIZE;
    length += part.iov_len;
  }
  return 0;
}

inline bool WorkQueue::has_room(std::size_t slots) noexcept {
  const auto fits = [&] { return posted_ - retired_.load(std::memory_order_acquire) + slots <= depth_; };
  if (fits()) [[likely]] {
    return true;
  }
  completions_->pending();  // A program that only injects has no reason to read.
  return fits();
}

inline WorkQueue::Segments WorkQueue::segments_of(const Transfer& transfer, std::size_t offset,
                                                  std::size_t length) noexcept {
  Segments segments;
  for (std::size_t index = 0; length > 0; ++index) {
    const iovec& part = transfer.parts[index];
    const std::size_t skipped = std::min(offset, part.iov_len);
    const std::size_t size = std::min(part.iov_len - skipped, length);
    offset -= skipped;
    length -= size;
    if (size == 0) continue;  // It need have no descriptor.
    segments.list[static_cast<std::size_t>(segments.count++)] = {
        address_of(part.iov_base) + skipped, static_cast<DAT_SEG_LENGTH>(size),
        transfer.descriptors != nullptr ? key_in(transfer.descriptors[index]) : 0};
  }
  return segments;
}

inline WorkQueue::Report WorkQueue::report_for(const Transfer& transfer) const noexcept {
  if (transfer.silent) return Report::failure;
  return !selective_ || has(transfer, FI_COMPLETION) ? Report::always : Report::failure;
}

inline DAT_DTO_COOKIE WorkQueue::record(void* context, std::uint64_t flags, Report report) noexcept {
  Record& record = records_[next_slot()];
  record = {this, context, flags, posted_, report};
  return {.as_ptr = &record};
}

bool WorkQueue::complete(const DAT_DTO_COMPLETION_EVENT_DATA& event, Completion& completion) noexcept {
  const Record record = *static_cast<const Record*>(event.user_cookie.as_ptr);
  WorkQueue& queue = *record.queue;
  completion = {{record.context, record.flags, 0, nullptr, 0, 0}, event.status};
  bool reported = false;
  if (event.status == DAT_DTO_SUCCESS) [[likely]] {
    completion.entry.len = event.transfered_length;
    queue.finish(record.number, completion.entry);
    reported = record.report == Report::always || (completion.entry.flags & FI_REMOTE_CQ_DATA) != 0;
  } else {
    // The steps behind one that has failed are merely flushed.
    if (queue.failure_of_part_ != DAT_DTO_SUCCESS) completion.status = queue.failure_of_part_;
    queue.failure_of_part_ = record.report == Report::with_next ? completion.status : DAT_DTO_SUCCESS;
    reported = record.report != Report::with_next;
  }
  queue.retired_.store(record.number + 1, std::memory_order_release);
  return reported;
}

Receives::Receives(const Domain& domain, std::size_t depth)
    : WorkQueue(depth, domain.fabric().entry().max_transfer),
      notes_(std::bit_ceil(depth + 1)),
      registration_(domain, notes_.data(), notes_.size() * sizeof(Note), FI_REMOTE_WRITE) {}

Mailbox Receives::mailbox() const {
  return {address_of(notes_.data()), registration_.remote_key(), static_cast<std::uint32_t>(notes_.size())};
}

ssize_t Receives::post(const Transfer& transfer) noexcept {
  if (has(transfer, FI_MULTI_RECV)) return -FI_EBADFLAGS;
  const std::lock_guard guard(lock_);
  std::size_t length = 0;
  if (const int error = measure(transfer, max_length_, length); error != 0) return error;
  if (!has_room(1)) return -FI_EAGAIN;
  Segments segments = segments_of(transfer, 0, length);
  const DAT_RETURN status = dat_ep_post_recv(endpoint_, segments.count, segments.list.data(),
                                             record(transfer.context, FI_MSG | FI_RECV, report_for(transfer)),
                                             DAT_COMPLETION_DEFAULT_FLAG);
  if (status != DAT_SUCCESS) return -error_for(status);
  ++posted_;
  return 0;
}

void Receives::finish(std::uint32_t number, fi_cq_tagged_entry& entry) noexcept {
  Note& note = notes_[number & (notes_.size() - 1)];
  if (note.about == Note::About::nothing) return;
  if (std::exchange(note.about, Note::About::nothing) == Note::About::write) {
    entry.flags = FI_RMA | FI_REMOTE_WRITE;
    entry.len = note.length;
  }
  entry.flags |= FI_REMOTE_CQ_DATA;
  entry.data = note.data;
}

Requests::Requests(const Domain& domain, std::size_t depth, bool fenced)
    : WorkQueue(request_depth(depth), domain.fabric().entry().max_transfer),
      fenced_(fenced),
      copies_(std::make_unique_for_overwrite<std::byte[]>(depth_ * max_inject)),
      registration_(domain, copies_.get(), depth_ * max_inject, FI_SEND) {}

void Requests::set_peers_mailbox(const Mailbox& mailbox) noexcept {
  const std::lock_guard guard(lock_);
  peers_mailbox_ = mailbox;
}

inline Requests::Step Requests::piece_of(Kind kind, const Transfer& transfer, std::size_t offset,
                                         std::size_t length) noexcept {
  Step step;
  step.kind = kind;
  step.remote = {transfer.remote_address + offset, static_cast<DAT_SEG_LENGTH>(length),
                 static_cast<DAT_RMR_CONTEXT>(transfer.remote_key)};
  if (kind != Kind::read && has(transfer, FI_INJECT)) {
    step.to_copy = transfer.parts;
  } else {
    step.segments = segments_of(transfer, offset, length);
  }
  return step;
}

[[gnu::always_inline]] inline DAT_RETURN Requests::post_step(Step& step, Kind whole, const Transfer& transfer,
                                                             Report report) noexcept {
  Segments& segments = step.segments;
  std::byte* const copy = &copies_[next_slot() * max_inject];
  std::byte* end = copy;
  for (const iovec& part : step.to_copy)
    end = std::copy_n(static_cast<const std::byte*>(part.iov_base), part.iov_len, end);
  if (end != copy) {
    segments.list[0] = {address_of(copy), static_cast<DAT_SEG_LENGTH>(end - copy), registration_.local_key()};
    segments.count = 1;
  }

  const bool signalled = report == Report::always || unsignalled_ == max_unsignalled;
  const bool fenced = step.kind != Kind::read ? fenced_ || has(transfer, FI_FENCE) : has(transfer, FI_FENCE);
  // A solicited send completes only once it has arrived. A second request could not tell that: it is flushed
  // if the receiver closes as soon as it has the message.
  const bool solicited = step.kind == Kind::send && has(transfer, awaits_arrival);
  const auto flags = static_cast<DAT_COMPLETION_FLAGS>((signalled ? 0 : DAT_COMPLETION_SUPPRESS_FLAG) |
                                                       (fenced ? DAT_COMPLETION_BARRIER_FENCE_FLAG : 0) |
                                                       (solicited ? DAT_COMPLETION_SOLICITED_WAIT_FLAG : 0));
  const DAT_DTO_COOKIE cookie = record(transfer.context, static_cast<std::uint64_t>(whole), report);
  const auto post_rdma = step.kind == Kind::read ? dat_ep_post_rdma_read : dat_ep_post_rdma_write;
  const DAT_RETURN status =
      step.kind == Kind::send
          ? dat_ep_post_send(endpoint_, segments.count, segments.list.data(), cookie, flags)
          : post_rdma(endpoint_, segments.count, segments.list.data(), cookie, &step.remote, flags);
  if (status != DAT_SUCCESS) return status;
  ++posted_;
  if (step.kind == Kind::send) ++messages_;
  unsignalled_ = signalled ? 0 : unsignalled_ + 1;
  ends_unreported_ = report != Report::always;
  return DAT_SUCCESS;
}

ssize_t Requests::post(Kind kind, const Transfer& transfer) noexcept {
  if (transfer.remote_key > UINT32_MAX) return -FI_EINVAL;
  std::size_t most = kind == Kind::send ? max_length_ : max_rma_size(depth_, max_length_);
  if (kind != Kind::read && has(transfer, FI_INJECT)) most = max_inject;
  const std::lock_guard guard(lock_);
  std::size_t length = 0;
  if (const int error = measure(transfer, most, length); error != 0) return error;
  if (length > max_length_ || has(transfer, FI_REMOTE_CQ_DATA)) [[unlikely]] {
    return post_in_steps(kind, transfer, length);
  }
  if (!has_room(1)) return -FI_EAGAIN;
  Step step = piece_of(kind, transfer, 0, length);
  const DAT_RETURN status = post_step(step, kind, transfer, report_for(transfer));
  return status == DAT_SUCCESS ? 0 : refusal(status);
}

ssize_t Requests::post_in_steps(Kind kind, const Transfer& transfer, std::size_t length) noexcept {
  const Mailbox& mailbox = peers_mailbox_;
  if (mailbox.slots == 0) return refusal(DAT_INVALID_STATE);
  const bool noted = kind != Kind::read && has(transfer, FI_REMOTE_CQ_DATA);
  const bool announced = noted && kind == Kind::write;
  const std::size_t pieces = length > max_length_ ? (length + max_length_ - 1) / max_length_ : 1;
  const std::size_t steps = pieces + (noted ? 1 : 0) + (announced ? 1 : 0);
  if (!has_room(steps)) return -FI_EAGAIN;

  std::size_t done = 0;
  DAT_RETURN status = DAT_SUCCESS;
  const auto take = [&](Step step) {
    if (status != DAT_SUCCESS) return;
    status = post_step(step, kind, transfer, done + 1 < steps ? Report::with_next : report_for(transfer));
    if (status == DAT_SUCCESS) ++done;
  };
  const DAT_RMR_TRIPLET slot{mailbox.address + (messages_ & (mailbox.slots - 1)) * sizeof(Note), sizeof(Note),
                             mailbox.key};
  Note note{transfer.data, length, kind == Kind::send ? Note::About::send : Note::About::write};
  const iovec note_part{&note, sizeof note};

  if (noted) take({Kind::write, {&note_part, 1}, {}, slot});
  for (std::size_t piece = 0, offset = 0; piece < pieces; ++piece, offset += max_length_)
    take(piece_of(kind, transfer, offset, std::min(length - offset, max_length_)));
  if (announced) take({Kind::send, {}, {}, {}});

  if (status == DAT_SUCCESS) return 0;
  if (done == 0) return refusal(status);
  dat_ep_disconnect(endpoint_, DAT_CLOSE_ABRUPT_FLAG);  // What has been posted cannot be taken back.
  return -error_for(status);
}

// A message can overtake the event that says that its connection is up, and its answer must then wait.
ssize_t Requests::refusal(DAT_RETURN status) const noexcept {
  if (DAT_GET_TYPE(status) != DAT_INVALID_STATE) return -error_for(status);
  return connecting_ ? -FI_EAGAIN : -FI_ENOTCONN;
}

}  // namespace dapl::bridge
