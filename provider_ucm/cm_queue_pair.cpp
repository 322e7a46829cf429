#include "provider_ucm/cm_queue_pair.hpp"

#include <algorithm>

#include "dapl/verbs/datagram_queue_pair.hpp"

namespace dapl::ucm {
namespace {

/// The buffer has a slot for each receive, one for each send, and then room for the rest of any datagram that
/// is too long: a receive that is too short would stop the queue pair.
constexpr std::uint32_t slot_size = grh_size + max_message_size;
constexpr std::uint32_t excess_size = bytes_of_mtu(IBV_MTU_4096);

/// Marks the work request id of a send, whose other bits count the sends. A receive's is its slot.
constexpr std::uint64_t send_mark = std::uint64_t{1} << 63U;

/// Beyond this a datagram is dropped, and its sender's time-out makes up for that.
constexpr std::size_t max_backlog = 65536;

std::uint64_t address_of(const std::byte* place) { return reinterpret_cast<std::uintptr_t>(place); }

verbs::OwnedCq create_cq(ibv_comp_channel& channel, std::uint32_t depth) {
  verbs::OwnedCq queue(ibv_create_cq(channel.context, static_cast<int>(depth), nullptr, &channel, 0));
  if (!queue)
    throw verbs::pinning_error("create the connection manager's completion queue", errno,
                               DAT_RESOURCE_DEVICE);
  return queue;
}

verbs::OwnedQp create_qp(ibv_pd* domain, ibv_cq* completions, std::uint32_t depth) {
  ibv_qp_init_attr wanted{};
  wanted.send_cq = wanted.recv_cq = completions;
  wanted.cap = {
      .max_send_wr = depth, .max_recv_wr = depth, .max_send_sge = 1, .max_recv_sge = 2, .max_inline_data = 0};
  wanted.qp_type = IBV_QPT_UD;
  verbs::OwnedQp queue_pair(ibv_create_qp(domain, &wanted));
  if (!queue_pair)
    throw verbs::pinning_error("create the connection manager's queue pair", errno, DAT_RESOURCE_DEVICE);
  return queue_pair;
}

}  // namespace

CmQueuePair::CmQueuePair(CmThread& thread, verbs::PortDevice& device, const Options& options,
                         BackendObserver& observer, Receiver receiver)
    : thread_(thread),
      port_(device.port()),
      observer_(observer),
      receiver_(std::move(receiver)),
      depth_(std::min({options.queue_depth, static_cast<std::uint32_t>(device.info().max_depth),
                       static_cast<std::uint32_t>(device.info().max_completions) / 2})),
      sends_per_signal_(std::min(options.sends_per_signal, depth_)),
      channel_(verbs::create_channel(port_.context())),
      channel_descriptor_(channel_->fd),
      domain_(verbs::create_domain(port_.context())),
      buffer_(domain_.get(), std::size_t{2} * depth_ * slot_size + excess_size,
              "the connection manager's buffer"),
      paths_(domain_.get()),
      paths_in_use_(depth_),
      // A failure completes every request, signalled or not.
      completions_(
          create_cq(*channel_, std::clamp(options.cq_depth, 2 * depth_,
                                          static_cast<std::uint32_t>(device.info().max_completions)))),
      queue_pair_(create_qp(domain_.get(), completions_.get(), depth_)),
      address_(port_.address_of(queue_pair_->qp_num)),
      watch_(thread, channel_->fd) {
  ibv_req_notify_cq(completions_.get(), 0);
  start();
  await_completions();
}

void CmQueuePair::start() {
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_INIT;
  attributes.pkey_index = 0;  // As the reference's, whatever partition the endpoints have.
  attributes.port_num = port_.number();
  attributes.qkey = ud_qkey;
  verbs::modify(queue_pair_.get(), attributes, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
  for (std::uint32_t index = 0; index < depth_; ++index) post_receive(index);
  verbs::activate_datagram_qp(queue_pair_.get());
}

// One failed request stops the queue pair for all peers. A reset keeps its number, and so the IA's address.
void CmQueuePair::restart(ibv_wc_status cause) {
  log(Log::warnings, "QPN {}: restarting the connection manager's queue pair: {}", address_.number,
      ibv_wc_status_str(cause));
  observer_.count(DCNT_IA_CM_ERR_RESET);
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_RESET;
  verbs::modify(queue_pair_.get(), attributes, IBV_QP_STATE);
  ibv_wc stale;
  for (std::uint32_t left = 2 * depth_; left > 0 && ibv_poll_cq(completions_.get(), 1, &stale) > 0;) --left;
  sends_completed_ = sends_signalled_ = sends_posted_;
  start();
}

UcmAddress CmQueuePair::ia_address_of(const QueuePairAddress& cm_queue_pair) const noexcept {
  return {.lid = cm_queue_pair.lid,
          .qpn = cm_queue_pair.number,
          .gid = verbs::best_gid_of(cm_queue_pair),
          .needs_grh = cm_queue_pair.lid != 0 && verbs::needs_grh(cm_queue_pair)};
}

QueuePairAddress CmQueuePair::resolve(const UcmAddress& peer) {
  const bool has_lids = address_.lid != 0;
  if (has_lids ? peer.lid == 0 : !peer.has_gid()) {
    throw Error(failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_MALFORMED),
                has_lids ? "on InfiniBand, a ucm address needs a LID"
                         : "on RoCE, a ucm address needs a GID; the program must pass on all its 28 bytes");
  }
  QueuePairAddress address = port_.peer_at(has_lids ? peer.lid : 0, peer.gid, peer.qpn, peer.needs_grh);
  path_to(address);
  return address;
}

AhCache::Handle CmQueuePair::path_to(const QueuePairAddress& peer) {
  ibv_ah_attr path = port_.path_to(peer);
  if (peer.gid == UcmAddress::Gid{}) path.is_global = 0;  // Some programs pass on only the LID and the QPN.
  return paths_.get(path);
}

// On RoCE an address handle holds the MAC of the next hop, as it was when the handle was made.
void CmQueuePair::forget_path(const QueuePairAddress& peer) noexcept {
  if (address_.lid != 0) return;
  try {
    paths_.forget(port_.path_to(peer));
  } catch (const std::exception&) {
    // The send that follows logs why there is no path.
  }
}

void CmQueuePair::send(const QueuePairAddress& peer, std::span<const std::byte> datagram) noexcept {
  try {
    Send send{path_to(peer), peer.number, {datagram.begin(), datagram.end()}};
    if (has_room() && backlog_.empty()) return post_send(std::move(send), false);
    observer_.count(DCNT_IA_CM_REQ_FULLQ_POLL);
    if (backlog_.size() < max_backlog) backlog_.push_back(std::move(send));
  } catch (const std::exception& error) {
    log(Log::warnings, "QPN {}: cannot send to {}: {}", address_.number, IaAddress(ia_address_of(peer)),
        cause_of(error));
  }
}

std::byte* CmQueuePair::slot(std::size_t index) const { return buffer_.data() + index * slot_size; }

void CmQueuePair::post_receive(std::uint32_t index) {
  std::array segments{ibv_sge{address_of(slot(index)), slot_size, buffer_.lkey()},
                      ibv_sge{address_of(slot(std::size_t{2} * depth_)), excess_size, buffer_.lkey()}};
  ibv_recv_wr receive{
      .wr_id = index, .next = nullptr, .sg_list = segments.data(), .num_sge = segments.size()};
  ibv_recv_wr* refused = nullptr;
  if (const int error = ibv_post_recv(queue_pair_.get(), &receive, &refused))
    throw os_error("post a receive for the connection manager", error);
}

void CmQueuePair::post_send(Send send, bool signalled) {
  const std::size_t index = sends_posted_ % depth_;
  const std::uint64_t count = sends_posted_ + 1;
  signalled = signalled || count - sends_signalled_ >= sends_per_signal_;
  std::byte* place = slot(depth_ + index);
  std::ranges::copy(send.datagram, place);
  ibv_sge segment{address_of(place), static_cast<std::uint32_t>(send.datagram.size()), buffer_.lkey()};
  ibv_send_wr request{};
  request.wr_id = send_mark | count;
  request.sg_list = &segment;
  request.num_sge = 1;
  request.opcode = IBV_WR_SEND;
  request.send_flags = signalled ? IBV_SEND_SIGNALED : 0;
  request.wr.ud = {.ah = send.path.get(), .remote_qpn = send.qpn, .remote_qkey = ud_qkey};
  ibv_send_wr* refused = nullptr;
  if (const int error = ibv_post_send(queue_pair_.get(), &request, &refused))
    throw os_error("post a send", error);
  paths_in_use_[index] = std::move(send.path);
  sends_posted_ = count;
  if (signalled) sends_signalled_ = count;
}

void CmQueuePair::await_completions() {
  watch_.when_readable([this] {
    ibv_cq* queue = nullptr;
    void* context = nullptr;
    const int error = ibv_get_cq_event(channel_.get(), &queue, &context) == 0 ? 0 : errno;
    if (error != 0 && error != EAGAIN && error != EINTR) return;  // The device's own thread reports its loss.
    if (error == 0) ibv_ack_cq_events(queue, 1);
    // First, since adapters fire again at once if they are armed over a completion that has not been polled.
    poll();
    thread_.run_tasks();  // A program that shares our CPU has by now answered the event.
    ibv_req_notify_cq(completions_.get(), 0);
    await_completions();
    poll();
  });
}

void CmQueuePair::poll() noexcept {
  try {
    // Timers and the program's calls get their turn, however fast datagrams come.
    if (poll_batch()) next_poll_.emplace(thread_, std::chrono::microseconds(0), [this] { poll(); });
    while (has_room() && !backlog_.empty()) {
      post_send(std::move(backlog_.front()), false);
      backlog_.pop_front();
    }
  } catch (const std::exception& error) {
    log(Log::errors, "QPN {}: {}", address_.number, cause_of(error));
    observer_.on_async_error(Device::AsyncError::fatal, verbs::cm_queue_pair_failed);
  }
}

bool CmQueuePair::poll_batch() {
  std::array<ibv_wc, 32> entries;
  const int count = ibv_poll_cq(completions_.get(), entries.size(), entries.data());
  for (const ibv_wc& entry : std::span(entries).first(static_cast<std::size_t>(std::max(count, 0)))) {
    if (entry.status != IBV_WC_SUCCESS) {
      restart(entry.status);
      return true;
    }
    if ((entry.wr_id & send_mark) != 0) {
      sends_completed_ = entry.wr_id & ~send_mark;
      continue;
    }
    // One byte more than any message, so that the parser sees that a datagram is too long.
    const std::size_t size = std::clamp<std::size_t>(entry.byte_len, grh_size, slot_size + 1) - grh_size;
    receiver_({slot(entry.wr_id) + grh_size, size});
    post_receive(static_cast<std::uint32_t>(entry.wr_id));
  }
  return count == entries.size();
}

// Destroying a queue pair discards the sends that have not left. Only a later completion tells that an
// unsignalled one has, so an empty datagram to ourselves follows them.
bool CmQueuePair::drain() noexcept {
  constexpr std::chrono::seconds longest_drain{1};
  if (!drain_deadline_) drain_deadline_ = Clock::now() + longest_drain;
  poll();
  if (backlog_.empty() && sends_completed_ == sends_posted_) return true;
  try {
    require(Clock::now() < *drain_deadline_, failure(DAT_TIMEOUT_EXPIRED), "the adapter does not send them");
    if (backlog_.empty() && has_room() && sends_signalled_ != sends_posted_)
      post_send({path_to(address_), address_.number, {}}, true);
    return false;
  } catch (const std::exception& error) {
    log(Log::warnings, "QPN {}: the last datagrams may be lost: {}", address_.number, cause_of(error));
    return true;
  }
}

}  // namespace dapl::ucm
