#include "mpi_bridge/provider/rdm/connection.hpp"

#include "mpi_bridge/provider/rdm/parts.hpp"

namespace dapl::bridge::rdm {
namespace {

constexpr const char* bad_packet = "the peer does not follow the bridge's protocol";

/// The last credit is kept for returning credits. Otherwise both ends could run out.
constexpr unsigned kept_credits = 1;

constexpr std::uint64_t lowest_bits(unsigned count) { return count < 64 ? (1ULL << count) - 1 : ~0ULL; }

constexpr unsigned dat_flags_for(WorkRequest::Fence fence) {
  return fence != WorkRequest::Fence::none ? DAT_COMPLETION_BARRIER_FENCE_FLAG : DAT_COMPLETION_DEFAULT_FLAG;
}

inline void check_post(DAT_RETURN status) {
  if (status != DAT_SUCCESS) [[unlikely]] {
    check(status, "post a transfer");
  }
}

}  // namespace

// The passive end has no credit until the active end has sent, which is also a rule of iWARP.
Connection::Connection(Engine& engine, Observer& observer, Peer& peer, Role role, DAT_EVD_HANDLE events)
    : engine_(engine),
      observer_(observer),
      peer_(peer),
      credits_(role == Role::active ? receive_depth : 0),
      ring_(engine.domain(), engine.large_slabs(), *this),
      cqes_(engine, receive_depth + send_depth),
      endpoint_(engine.domain().create_endpoint({engine.completions().handle(), receive_depth},
                                                {engine.completions().handle(), send_depth}, events, 1)) {
  try {
    while (posted_receives_ < receive_depth) post_receive();
  } catch (const std::exception&) {
    flush(FI_ECANCELED);
    throw;
  }
  Header unsent;
  if (role == Role::passive) ring_.announce(unsent);            // The accept stands for these credits.
  dat_extension_op(handle(), WaitQuery::attach, &wait_query_);  // Another vendor's provider refuses it.
}

Connection::~Connection() { flush(FI_ECANCELED); }

bool Connection::flush(int error) noexcept {
  // Messages that came before the end are still delivered. Their answers go nowhere.
  state_ = State::ended;
  endpoint_.reset();
  while ((posted_receives_ > 0 || !posted_.empty()) && engine_.poll_one()) {
  }
  engine_.finish_receive();
  for (Chain* lane : {&responses_, &requests_}) {
    for (; !lane->empty(); lane->pop_front()) {
      has_failed_work_ = has_failed_work_ || lane->front().operation;
      Operation::end(std::move(lane->front().operation), error);
    }
  }
  for (Awaited& awaited : awaited_) {
    has_failed_work_ = has_failed_work_ || awaited.operation;
    Operation::end(std::move(awaited.operation), error);
  }
  return has_failed_work_;
}

void Connection::on_established() noexcept {
  was_established_ = true;
  if (state_ == State::connecting && credits_ > 0) state_ = State::open;
  pump();
}

void Connection::close() noexcept {
  if (state_ == State::connecting) dat_ep_disconnect(handle(), DAT_CLOSE_ABRUPT_FLAG);
  state_ = state_ == State::open ? State::closing : State::ended;
  for (; !requests_.empty() && !requests_.back().is_injected && requests_.back().sent == 0;
       requests_.pop_back())
    Operation::end(std::move(requests_.back().operation), FI_ECANCELED);
  pump();
}

[[gnu::noinline]] void Connection::abort(const char* cause) noexcept {
  if (std::exchange(state_, State::ended) == State::ended) return;
  translating_errors([&] { failure_ = cause; });
  dat_ep_disconnect(handle(), DAT_CLOSE_ABRUPT_FLAG);
}

bool Connection::answer_wait_query(void* connection, std::uint32_t receives, Clock::time_point deadline,
                                   WaitReason& reason) noexcept {
  const auto& self = *static_cast<const Connection*>(connection);
  const std::unique_lock guard(self.engine_.lock(), deadline);
  if (guard) reason = self.wait_reason(receives);
  return guard.owns_lock();
}

// The peer's credits and replies may be among the messages that this end has not taken, so those come first.
WaitReason Connection::wait_reason(std::uint32_t receives) const {
  if (receives < posted_receives_)
    return {"own_progress", "messages have come, and this program makes no call that takes them"};
  if (state_ == State::connecting) return {};  // The passive end has no credit yet.
  // A peer that takes its messages returns credits long before they fall so low.
  if (credits_ < receive_depth / 4 || awaited_atomics_ > 0)
    return {"progress", "the peer makes no call that takes its messages"};
  if (std::ranges::count(awaited_, Header::Kind::rendezvous, &Awaited::kind) > 0)
    return {"match", "the peer has posted no receive that matches a long message, or makes no call"};
  return {};
}

inline void Connection::post_receive() {
  const Buffer buffer = ring_.replace_front();
  DAT_LMR_TRIPLET segment = buffer.first(buffer.size);
  check_post(dat_ep_post_recv(handle(), 1, &segment, receive_cookie(), DAT_COMPLETION_DEFAULT_FLAG));
  ++posted_receives_;
}

void Connection::on_receive_completion(DAT_DTO_COMPLETION_STATUS status, std::size_t length) noexcept {
  --posted_receives_;
  if (status != DAT_DTO_SUCCESS) state_ = State::ended;  // The connection's event follows.
  if (status != DAT_DTO_SUCCESS || !failure_.empty()) return;
  try {
    const Buffer buffer = ring_.front();
    require(length >= sizeof(Header), FI_EIO, bad_packet);
    Header header;
    std::memcpy(static_cast<void*>(&header), buffer.bytes, sizeof header);
    take_credits(header);
    take_fragment(header, {buffer.bytes + sizeof header, length - sizeof header});
  } catch (const std::exception& failure) {
    abort(failure.what());
  }
}

void Connection::after_receive() noexcept {
  try {
    if (state_ == State::ended) return static_cast<void>(ring_.replace_front());
    post_receive();
  } catch (const std::exception& failure) {
    return abort(failure.what());
  }
  pump_if_needed();
}

inline void Connection::take_credits(const Header& header) {
  const unsigned total = credits_ + header.credits;
  require(total <= receive_depth, FI_EIO, bad_packet);
  if (header.has(Header::large_credits)) large_credits_ |= lowest_bits(total) & ~lowest_bits(credits_);
  if (header.has(Header::recall)) is_recalled_ = large_credits_ != 0;
  credits_ = total;
  if (state_ == State::connecting && was_established_) [[unlikely]] {
    state_ = State::open;
  }
}

inline void Connection::take_fragment(const Header& header, Payload bytes) {
  if (header.kind == Header::Kind::credit) return;
  const bool continues = header.kind == Header::Kind::fragment;
  require(continues != partial_.empty(), FI_EIO, bad_packet);
  if (!continues) {
    if (header.length > small_buffer - sizeof header) ring_.on_large_packet();
    if (bytes.size() == header.length) [[likely]] {
      return take_packet(header, bytes);
    }
    partial_header_ = header;
    partial_.reserve(header.length);
  }
  require(!bytes.empty() && bytes.size() <= partial_header_.length - partial_.size(), FI_EIO, bad_packet);
  partial_.insert(partial_.end(), bytes.begin(), bytes.end());
  if (partial_.size() == partial_header_.length) take_packet(partial_header_, std::exchange(partial_, {}));
}

inline void Connection::take_packet(const Header& header, Payload payload) {
  if (header.kind == Header::Kind::reply) return take_reply(header, payload);
  observer_.on_packet(*this, header, payload);
}

[[gnu::noinline]] void Connection::take_reply(const Header& header, Payload fetched) {
  const std::uint32_t index = header.request - 1U;
  require(index < awaited_.size() && awaited_[index].operation && header.data < 4096, FI_EIO, bad_packet);
  Awaited awaited = std::exchange(awaited_[index], {});
  spare_numbers_.push_back(header.request);
  if (awaited.kind == Header::Kind::atomic) --awaited_atomics_;
  awaited.operation->on_reply(fetched);
  Operation::end(std::move(awaited.operation), static_cast<int>(header.data));
}

void Connection::on_request_completion(DAT_DTO_COMPLETION_STATUS status) noexcept {
  Posted posted = std::move(posted_.front());
  posted_.pop_front();
  if (posted.buffer.bytes != nullptr) engine_.buffers().give_back(posted.buffer);
  int error = 0;
  if (status != DAT_DTO_SUCCESS) [[unlikely]] {
    // Not FI_ECANCELED, which MPIs take for the outcome of a cancel.
    error = status == DAT_DTO_ERR_FLUSHED ? FI_ECONNRESET : error_for(status);
    has_failed_work_ = has_failed_work_ || posted.operation;
    has_lost_message_ = has_lost_message_ || posted.is_message;
  }
  if (posted.operation) Operation::end(std::move(posted.operation), error);
  pump_if_needed();
}

/// For the payload, in the receive of that credit.
inline std::size_t Connection::room_in(unsigned credit) const {
  return ((large_credits_ >> credit & 1U) != 0 ? large_buffer : small_buffer) - sizeof(Header);
}

inline bool Connection::owes_credits() const {
  if (ring_.unannounced() >= receive_depth / 2) return credits_ > 0;
  return (is_recalled_ || ring_.owes_recall()) && credits_ > kept_credits;
}

inline void Connection::pump_if_needed() noexcept {
  if (owes_credits() || !requests_.empty() || !responses_.empty() || state_ == State::closing) pump();
}

[[gnu::always_inline]] inline void Connection::post_fragment(Header header, std::span<const iovec> parts,
                                                             std::size_t offset, std::size_t size,
                                                             unsigned flags,
                                                             const Operation::Ref& operation) {
  const Buffer buffer = engine_.buffers().take(sizeof header + size);
  ring_.announce(header);
  std::memcpy(buffer.bytes, &header, sizeof header);
  gather(parts, offset, buffer.bytes + sizeof header, size);
  DAT_LMR_TRIPLET segment = buffer.first(sizeof header + size);
  const DAT_RETURN status =
      dat_ep_post_send(handle(), 1, &segment, request_cookie(), static_cast<DAT_COMPLETION_FLAGS>(flags));
  if (status != DAT_SUCCESS) engine_.buffers().give_back(buffer);
  check_post(status);
  posted_.push_back({buffer, operation, header.kind == Header::Kind::eager});
  --credits_;
  large_credits_ >>= 1U;
  if (large_credits_ == 0) is_recalled_ = false;
}

bool Connection::try_send(const Header& header, std::span<const iovec> parts,
                          WorkRequest::Fence fence) noexcept {
  if (state_ != State::open || !requests_.empty() || !responses_.empty()) return false;
  unsigned fragments = 1;
  for (std::size_t room = room_in(0); room < header.length && fragments < credits_; ++fragments)
    room += room_in(fragments);
  if (fragments + kept_credits > credits_ || fragments > posted_.reserve()) return false;
  try {
    std::size_t sent = std::min<std::size_t>(header.length, room_in(0));
    post_fragment(header, parts, 0, sent, dat_flags_for(fence));
    while (sent < header.length) [[unlikely]] {
        const std::size_t size = std::min(header.length - sent, room_in(0));
        post_fragment({.kind = Header::Kind::fragment}, parts, sent, size);
        sent += size;
      }
  } catch (const std::exception& failure) {
    abort(failure.what());
    return false;
  }
  return true;
}

void Connection::submit(Chain&& chain) noexcept {
  requests_.splice(requests_.end(), chain);
  pump();
}

void Connection::respond(Chain&& chain) noexcept {
  responses_.splice(responses_.end(), chain);
  pump();
}

void Connection::reply(std::uint32_t request, int error, Payload fetched) noexcept {
  if (request == 0) return;
  const Header header{.kind = Header::Kind::reply,
                      .length = static_cast<std::uint16_t>(fetched.size()),
                      .request = request & Header::max_request,
                      .data = static_cast<std::uint64_t>(error)};
  const iovec part{const_cast<std::byte*>(fetched.data()), fetched.size()};
  if (try_send(header, {&part, 1})) return;
  try {
    respond({{.header = header, .payload = {fetched.begin(), fetched.end()}}});
  } catch (const std::exception& failure) {
    abort(failure.what());
  }
}

bool Connection::is_fenced_off(const WorkRequest& request) const {
  using Fence = WorkRequest::Fence;
  if (request.sent > 0) return false;
  if (request.fence == Fence::atomics) return awaited_atomics_ > 0;
  return request.fence == Fence::all && (!posted_.empty() || spare_numbers_.size() < awaited_.size());
}

[[gnu::noinline]] void Connection::pump() noexcept {
  try {
    while (can_post() && !posted_.full()) {
      // No other packet comes between the fragments of one.
      const bool has_begun = !requests_.empty() && requests_.front().sent > 0;
      if (state_ == State::closing && requests_.empty() && responses_.empty()) {
        state_ = State::ended;
        dat_ep_disconnect(handle(), DAT_CLOSE_GRACEFUL_FLAG);
      } else if (!post_next(has_begun || responses_.empty() ? requests_ : responses_)) {
        if (!owes_credits()) return;
        post_fragment({}, {}, 0, 0);
      }
    }
  } catch (const std::exception& failure) {
    abort(failure.what());
  }
}

std::uint32_t Connection::await_reply(const WorkRequest& request) {
  if (spare_numbers_.empty()) {
    require(awaited_.size() < Header::max_request, FI_ENOMEM, "too many transfers await the peer's reply");
    spare_numbers_.reserve(std::bit_ceil(awaited_.size() + 1));
    awaited_.emplace_back();
    spare_numbers_.push_back(static_cast<std::uint32_t>(awaited_.size()));
  }
  const std::uint32_t number = spare_numbers_.back();
  spare_numbers_.pop_back();
  awaited_[number - 1] = {request.operation, request.header.kind};
  if (request.header.kind == Header::Kind::atomic) ++awaited_atomics_;
  return number;
}

/// Posts an RDMA, or a packet's next fragment.
bool Connection::post_next(Chain& lane) {
  if (lane.empty() || is_fenced_off(lane.front())) return false;
  WorkRequest& request = lane.front();
  const unsigned fence = request.opcode != WorkRequest::Opcode::read ? dat_flags_for(request.fence) : 0;
  if (request.opcode != WorkRequest::Opcode::packet) {
    const auto post =
        request.opcode == WorkRequest::Opcode::read ? dat_ep_post_rdma_read : dat_ep_post_rdma_write;
    check_post(post(handle(), request.local.segment_length > 0 ? 1 : 0, &request.local, request_cookie(),
                    &request.remote, static_cast<DAT_COMPLETION_FLAGS>(fence)));
    posted_.push_back({{}, std::move(request.operation)});
    lane.pop_front();
    return true;
  }

  if (credits_ <= kept_credits) return false;
  Header header = request.sent == 0 ? request.header : Header{.kind = Header::Kind::fragment};
  if (request.sent == 0 && request.awaits_reply) header.request = await_reply(request) & Header::max_request;
  const iovec own{request.payload.data(), request.payload.size()};
  const auto parts = request.payload.empty() ? request.borrowed.list() : std::span(&own, 1);
  const std::size_t size = std::min(request.header.length - request.sent, room_in(0));
  const bool is_last = request.sent + size == request.header.length;
  // The reply alone ends a packet that has one. The peer may close right after it, and so flush the send.
  const auto wait =
      is_last && request.is_solicited ? DAT_COMPLETION_SOLICITED_WAIT_FLAG : DAT_COMPLETION_DEFAULT_FLAG;
  post_fragment(header, parts, request.sent, size, fence | wait,
                is_last && !request.awaits_reply ? request.operation : nullptr);
  request.sent += size;
  if (is_last) lane.pop_front();
  return true;
}

}  // namespace dapl::bridge::rdm
