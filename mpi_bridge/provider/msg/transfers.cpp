#include "mpi_bridge/provider/msg/transfers.hpp"

#include <algorithm>
#include <bit>

#include "mpi_bridge/provider/msg/completion_queue.hpp"

namespace dapl::bridge::msg {
namespace {

/// Besides a transfer's own work requests: a write of CQ data before them, and an empty send after them.
constexpr std::size_t max_extra_wrs = 2;

/// An unsignalled request keeps its WQE until a later, signalled one completes.
constexpr std::uint32_t max_unsignalled = 12;
static_assert(max_unsignalled + max_extra_wrs + max_rma_size(request_depth(1), 1) <= request_depth(1));

}  // namespace

WorkQueue::WorkQueue(std::size_t depth, std::size_t max_length)
    : depth_(depth), max_length_(max_length), wqes_(std::bit_ceil(depth)) {}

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

inline int WorkQueue::validate(const Transfer& transfer, std::size_t max_bytes,
                               std::size_t& length) const noexcept {
  return endpoint_ != DAT_HANDLE_NULL ? measure(transfer.parts, max_bytes, length) : -FI_EOPBADSTATE;
}

inline bool WorkQueue::has_room(std::size_t slots) noexcept {
  const auto fits = [&] { return posted_ - retired_.load(std::memory_order_acquire) + slots <= depth_; };
  if (fits()) [[likely]] {
    return true;
  }
  completions_->pending();  // Retires WQEs: a program that only injects never reads the CQ.
  return fits();
}

Segments segments_of(const Transfer& transfer, std::size_t offset, std::size_t length) noexcept {
  Segments segments;
  for (std::size_t index = 0; length > 0; ++index) {
    const iovec& part = transfer.parts[index];
    const std::size_t skipped = std::min(offset, part.iov_len);
    const std::size_t size = std::min(part.iov_len - skipped, length);
    offset -= skipped;
    length -= size;
    if (size == 0) continue;  // An empty part needs no descriptor.
    segments.list[static_cast<std::size_t>(segments.count++)] = {
        address_of(part.iov_base) + skipped, static_cast<DAT_SEG_LENGTH>(size),
        transfer.descriptors != nullptr ? lkey_of(transfer.descriptors[index]) : 0};
  }
  return segments;
}

inline WorkQueue::Report WorkQueue::report_for(const Transfer& transfer) const noexcept {
  if (transfer.silent) return Report::failure;
  return !selective_ || transfer.has(FI_COMPLETION) ? Report::always : Report::failure;
}

inline DAT_DTO_COOKIE WorkQueue::fill_wqe(void* context, std::uint64_t flags, Report report) noexcept {
  Wqe& wqe = wqes_[next_slot()];
  wqe = {this, context, flags, posted_, report};
  return {.as_ptr = &wqe};
}

bool WorkQueue::complete(const DAT_DTO_COMPLETION_EVENT_DATA& event, WorkCompletion& completion) noexcept {
  const Wqe wqe = *static_cast<const Wqe*>(event.user_cookie.as_ptr);
  WorkQueue& queue = *wqe.queue;
  completion = {{wqe.context, wqe.flags, 0, nullptr, 0, 0}, event.status};
  bool reported = false;
  if (event.status == DAT_DTO_SUCCESS) [[likely]] {
    completion.entry.len = event.transfered_length;
    queue.finish(wqe.number, completion.entry);
    reported = wqe.report == Report::always || (completion.entry.flags & FI_REMOTE_CQ_DATA) != 0;
  } else {
    // Report a chain's first error: the work requests after it are merely flushed.
    if (queue.chain_status_ != DAT_DTO_SUCCESS) completion.status = queue.chain_status_;
    queue.chain_status_ = wqe.report == Report::with_next ? completion.status : DAT_DTO_SUCCESS;
    reported = wqe.report != Report::with_next;
  }
  queue.retired_.store(wqe.number + 1, std::memory_order_release);
  return reported;
}

RecvQueue::RecvQueue(const Domain& domain, std::size_t depth)
    : WorkQueue(depth, domain.fabric().entry().max_transfer),
      cq_data_slots_(std::bit_ceil(depth + 1)),
      registration_(domain, cq_data_slots_.data(), cq_data_slots_.size() * sizeof(CqDataSlot),
                    FI_REMOTE_WRITE) {}

CqDataRing RecvQueue::cq_data_ring() const {
  return {address_of(cq_data_slots_.data()), registration_.rkey(),
          static_cast<std::uint32_t>(cq_data_slots_.size())};
}

ssize_t RecvQueue::post(const Transfer& transfer) noexcept {
  if (transfer.has(FI_MULTI_RECV)) return -FI_EBADFLAGS;
  const std::lock_guard guard(lock_);
  std::size_t length = 0;
  if (const int error = validate(transfer, max_length_, length); error != 0) return error;
  if (!has_room(1)) return -FI_EAGAIN;
  Segments segments = segments_of(transfer, 0, length);
  const DAT_RETURN status = dat_ep_post_recv(
      endpoint_, segments.count, segments.list.data(),
      fill_wqe(transfer.context, FI_MSG | FI_RECV, report_for(transfer)), DAT_COMPLETION_DEFAULT_FLAG);
  if (status != DAT_SUCCESS) return -error_for(status);
  ++posted_;
  return 0;
}

bool RecvQueue::complete_shared(const Transfer& transfer, const DAT_DTO_COMPLETION_EVENT_DATA& event,
                                WorkCompletion& completion) noexcept {
  completion = {{transfer.context, FI_MSG | FI_RECV, 0, nullptr, 0, 0}, event.status};
  if (event.status != DAT_DTO_SUCCESS) return true;
  completion.entry.len = event.transfered_length;
  finish(shared_receives_++, completion.entry);
  return report_for(transfer) == Report::always || (completion.entry.flags & FI_REMOTE_CQ_DATA) != 0;
}

void RecvQueue::finish(std::uint32_t number, fi_cq_tagged_entry& entry) noexcept {
  CqDataSlot& cq_data = cq_data_slots_[number & (cq_data_slots_.size() - 1)];
  if (cq_data.operation == CqDataSlot::Operation::none) return;
  if (std::exchange(cq_data.operation, CqDataSlot::Operation::none) == CqDataSlot::Operation::write) {
    entry.flags = FI_RMA | FI_REMOTE_WRITE;
    entry.len = cq_data.length;
  }
  entry.flags |= FI_REMOTE_CQ_DATA;
  entry.data = cq_data.data;
}

SendQueue::SendQueue(const Domain& domain, std::size_t depth, bool fenced)
    : WorkQueue(request_depth(depth), domain.fabric().entry().max_transfer),
      fenced_(fenced),
      inject_buffers_(std::make_unique_for_overwrite<std::byte[]>(depth_ * max_inject)),
      registration_(domain, inject_buffers_.get(), depth_ * max_inject, FI_SEND) {}

void SendQueue::set_peer_ring(const CqDataRing& cq_data_ring) noexcept {
  const std::lock_guard guard(lock_);
  peer_ring_ = cq_data_ring;
}

inline SendQueue::WorkRequest SendQueue::make_wr(Kind kind, const Transfer& transfer, std::size_t offset,
                                                 std::size_t length) noexcept {
  WorkRequest wr;
  wr.kind = kind;
  wr.remote = {transfer.remote_address + offset, static_cast<DAT_SEG_LENGTH>(length),
               static_cast<DAT_RMR_CONTEXT>(transfer.remote_key)};
  if (kind != Kind::read && transfer.has(FI_INJECT)) {
    wr.to_copy = transfer.parts;
  } else {
    wr.segments = segments_of(transfer, offset, length);
  }
  return wr;
}

[[gnu::always_inline]] inline DAT_RETURN SendQueue::post_wr(WorkRequest& wr, Kind whole,
                                                            const Transfer& transfer,
                                                            Report report) noexcept {
  Segments& segments = wr.segments;
  std::byte* const copy = &inject_buffers_[next_slot() * max_inject];
  std::byte* end = copy;
  for (const iovec& part : wr.to_copy)
    end = std::copy_n(static_cast<const std::byte*>(part.iov_base), part.iov_len, end);
  if (end != copy) {
    segments.list[0] = {address_of(copy), static_cast<DAT_SEG_LENGTH>(end - copy), registration_.lkey()};
    segments.count = 1;
  }

  const bool signalled = report == Report::always || unsignalled_ == max_unsignalled;
  const bool fenced = wr.kind != Kind::read ? fenced_ || transfer.has(FI_FENCE) : transfer.has(FI_FENCE);
  // A solicited send completes only once it has arrived. A second request could not confirm arrival: it is
  // flushed if the receiver closes as soon as it has the message.
  const bool solicited = wr.kind == Kind::send && transfer.has(awaits_arrival);
  const auto flags = static_cast<DAT_COMPLETION_FLAGS>((signalled ? 0 : DAT_COMPLETION_SUPPRESS_FLAG) |
                                                       (fenced ? DAT_COMPLETION_BARRIER_FENCE_FLAG : 0) |
                                                       (solicited ? DAT_COMPLETION_SOLICITED_WAIT_FLAG : 0));
  const DAT_DTO_COOKIE cookie = fill_wqe(transfer.context, static_cast<std::uint64_t>(whole), report);
  const auto post_rdma = wr.kind == Kind::read ? dat_ep_post_rdma_read : dat_ep_post_rdma_write;
  const DAT_RETURN status =
      wr.kind == Kind::send
          ? dat_ep_post_send(endpoint_, segments.count, segments.list.data(), cookie, flags)
          : post_rdma(endpoint_, segments.count, segments.list.data(), cookie, &wr.remote, flags);
  if (status != DAT_SUCCESS) return status;
  ++posted_;
  if (wr.kind == Kind::send) ++messages_;
  unsignalled_ = signalled ? 0 : unsignalled_ + 1;
  last_is_unreported_ = report != Report::always;
  return DAT_SUCCESS;
}

ssize_t SendQueue::post(Kind kind, const Transfer& transfer) noexcept {
  if (transfer.remote_key > UINT32_MAX) return -FI_EINVAL;
  std::size_t max_bytes = kind == Kind::send ? max_length_ : max_rma_size(depth_, max_length_);
  if (kind != Kind::read && transfer.has(FI_INJECT)) max_bytes = max_inject;
  const std::lock_guard guard(lock_);
  std::size_t length = 0;
  if (const int error = validate(transfer, max_bytes, length); error != 0) return error;
  if (length > max_length_ || transfer.has(FI_REMOTE_CQ_DATA)) [[unlikely]] {
    return post_chain(kind, transfer, length);
  }
  if (!has_room(1)) return -FI_EAGAIN;
  WorkRequest wr = make_wr(kind, transfer, 0, length);
  const DAT_RETURN status = post_wr(wr, kind, transfer, report_for(transfer));
  return status == DAT_SUCCESS ? 0 : post_error(status);
}

ssize_t SendQueue::post_chain(Kind kind, const Transfer& transfer, std::size_t length) noexcept {
  const CqDataRing& cq_data_ring = peer_ring_;
  if (cq_data_ring.slots == 0) return post_error(DAT_INVALID_STATE);
  const bool has_cq_data = kind != Kind::read && transfer.has(FI_REMOTE_CQ_DATA);
  const bool needs_empty_send = has_cq_data && kind == Kind::write;
  const std::size_t pieces = length > max_length_ ? (length + max_length_ - 1) / max_length_ : 1;
  const std::size_t wr_count = pieces + (has_cq_data ? 1 : 0) + (needs_empty_send ? 1 : 0);
  if (!has_room(wr_count)) return -FI_EAGAIN;

  std::size_t done = 0;
  DAT_RETURN status = DAT_SUCCESS;
  const auto post_next = [&](WorkRequest wr) {
    if (status != DAT_SUCCESS) return;
    status = post_wr(wr, kind, transfer, done + 1 < wr_count ? Report::with_next : report_for(transfer));
    if (status == DAT_SUCCESS) ++done;
  };
  const DAT_RMR_TRIPLET slot{
      cq_data_ring.address + (messages_ & (cq_data_ring.slots - 1)) * sizeof(CqDataSlot), sizeof(CqDataSlot),
      cq_data_ring.key};
  CqDataSlot cq_data{transfer.data, length,
                     kind == Kind::send ? CqDataSlot::Operation::send : CqDataSlot::Operation::write};
  const iovec cq_data_part{&cq_data, sizeof cq_data};

  if (has_cq_data) post_next({Kind::write, {&cq_data_part, 1}, {}, slot});
  for (std::size_t piece = 0, offset = 0; piece < pieces; ++piece, offset += max_length_)
    post_next(make_wr(kind, transfer, offset, std::min(length - offset, max_length_)));
  if (needs_empty_send) post_next({Kind::send, {}, {}, {}});

  if (status == DAT_SUCCESS) return 0;
  if (done == 0) return post_error(status);
  dat_ep_disconnect(endpoint_, DAT_CLOSE_ABRUPT_FLAG);  // What has been posted cannot be taken back.
  return -error_for(status);
}

// A message can overtake the event that says that its connection is up, and a reply to it must then be
// retried.
ssize_t SendQueue::post_error(DAT_RETURN status) const noexcept {
  if (DAT_GET_TYPE(status) != DAT_INVALID_STATE) return -error_for(status);
  return connecting_ ? -FI_EAGAIN : -FI_ENOTCONN;
}

}  // namespace dapl::bridge::msg
