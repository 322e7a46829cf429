#include "dapltest/performance/link.hpp"

#include <dat2/dat_ib_extensions.h>

#include <algorithm>
#include <array>
#include <bit>

#include "dapltest/protocol/pattern.hpp"

namespace dapltest {
namespace {

/// The client chooses the depth of the server's queues too, so it has a limit of its own.
constexpr DAT_COUNT max_extended_pipeline = 1024;
constexpr Segments no_memory{0, 1};

/// The word's value after that many atomics. Each changes most of its bytes, and finds a value of its own.
constexpr std::uint64_t word_after(std::uint64_t atomics) { return atomics * 0x0102030405060709; }

void require_operation(const Adapter& adapter, Transfer transfer) {
  if (!is_atomic(transfer)) return;
  const bool adds = transfer == Transfer::fetch_add;
  if (adapter.has_extension(adds ? DAT_IB_ATTR_FETCH_AND_ADD : DAT_IB_ATTR_CMP_AND_SWAP)) return;
  throw Failure("DAT_MODEL_NOT_SUPPORTED", text("the entry {} has no atomic {}", adapter.entry(),
                                                adds ? "fetch-and-add" : "compare-and-swap"));
}

/// Throws if the adapter lacks the operation.
std::uint32_t pipeline_for(const Adapter& adapter, const PerformancePlan& plan, Side side) {
  require_operation(adapter, plan.transfer);
  if (plan.is_classic() && side == Side::server) return 1;
  const DAT_IA_ATTR& device = adapter.attributes();
  // The EVD also serves one receive or, in an extended test, three more queues of the same depth.
  DAT_COUNT limit = std::min(
      device.max_dto_per_ep,
      plan.is_classic() ? device.max_evd_qlen - 1 : std::min(device.max_evd_qlen / 4, max_extended_pipeline));
  if (plan.transfer == Transfer::rdma_read || is_atomic(plan.transfer))
    limit = std::min(limit, device.max_rdma_read_per_ep_in);
  return std::min({plan.iterations, plan.pipeline, static_cast<std::uint32_t>(std::max(limit, 1))});
}

Segments local_segments(const PerformancePlan& plan, Side side, std::uint32_t pipeline) {
  if (!plan.posts(side)) return no_memory;
  // Each atomic in flight has its own place for its result.
  return is_atomic(plan.transfer) ? Segments{atomic_size, pipeline} : plan.segments;
}

Segments target_segments(const PerformancePlan& plan, Side side) {
  if (!plan.posts(peer_of(side))) return no_memory;
  // The remote side of an RDMA operation is one contiguous range.
  return plan.transfer == Transfer::send ? plan.segments
                                         : Segments{static_cast<std::uint32_t>(plan.segments.bytes()), 1};
}

DAT_MEM_PRIV_FLAGS target_rights(Transfer transfer) {
  // An adapter without atomics may refuse their right.
  const unsigned atomics = is_atomic(transfer) ? unsigned{DAT_IB_MEM_PRIV_REMOTE_ATOMIC} : 0;
  return static_cast<DAT_MEM_PRIV_FLAGS>(DAT_MEM_PRIV_ALL_FLAG | atomics);
}

std::uint32_t message_size(const PerformancePlan& plan) {
  return plan.is_classic() ? memory_record_size : performance_setup_size;
}

/// A classic test's memory record is big-endian unless both hosts are little-endian.
std::endian record_order(Dialect peer) {
  return peer.byte_order == std::endian::native ? std::endian::native : std::endian::big;
}

}  // namespace

PerformanceLink::PerformanceLink(const Adapter& adapter, const PerformancePlan& plan, Side side,
                                 Seconds timeout)
    : plan_(plan),
      side_(side),
      wait_{timeout},
      pipeline_(pipeline_for(adapter, plan, side)),
      memory_(Buffer::footprint(local_segments(plan, side, pipeline_)) +
              Buffer::footprint(target_segments(plan, side))),
      zone_(adapter),
      local_(zone_, local_segments(plan, side, pipeline_)),
      target_(zone_, target_segments(plan, side), target_rights(plan.transfer)),
      message_out_(zone_, message_size(plan)),
      message_in_(zone_, message_size(plan)),
      endpoints_(deepest_endpoints()) {
  // The first atomic finds 0, which must not be in its result's place already.
  if (is_atomic(plan.transfer)) std::fill(local_.bytes().begin(), local_.bytes().end(), 0xff);
  endpoints_.post_receive(data, message_in_);
  if (!plan.is_classic()) side_channel_.emplace(zone_, endpoints_);
}

// On mlx5 and others, an endpoint with many segments cannot have the whole of max_dto_per_ep.
Endpoints PerformanceLink::deepest_endpoints() {
  Endpoints::Config config{.count = plan_.connections(),
                           .segments = plan_.posts(side_) ? plan_.segments.count : 1};
  if (plan_.transfer == Transfer::rdma_read) config.read_segments = config.segments;
  for (;; pipeline_ /= 2) {
    config.requests = pipeline_;
    if (!plan_.is_classic()) {
      config.requests = std::max(pipeline_, SideChannel::depth);
      config.receives = receives_stream() ? config.requests : SideChannel::depth;
    }
    try {
      return {zone_, config, wait_};
    } catch (const CallFailure& failure) {
      if (pipeline_ == 1 || !failure.is(DAT_MODEL_NOT_SUPPORTED)) throw;
    }
  }
}

void PerformanceLink::connect(const Destination& first, Dialect server) {
  first_qualifier_ = first.qualifier;
  for (std::size_t i = 0; i < endpoints_.size(); ++i)
    endpoints_.connect(i, {first.address, first.qualifier + i, first.qos});
  if (side_channel_) return exchange_setup();

  endpoints_.await_receive(data);
  peer_.target = decode_memory_records(message_in_.bytes(), record_order(server)).front();
  endpoints_.set_wait_options(wait_.extended_for(1, local_.size()));
}

void PerformanceLink::accept(TestListeners& listeners, Dialect client,
                             const std::function<bool()>& client_is_gone) {
  first_qualifier_ = listeners.first_qualifier();
  for (std::size_t i = 0; i < endpoints_.size(); ++i) {
    endpoints_.accept(i, listeners.take(i, {wait_.timeout, wait_.stop, client_is_gone}));
    listeners.close(i);
  }
  if (side_channel_) return exchange_setup();

  const MemoryRecord record = target_.record();
  encode_memory_records({&record, 1}, record_order(client), message_out_.bytes());
  endpoints_.post_send(data, message_out_);
  // A classic client has no heartbeat, and gives no completion until both of its runs are over.
  const double operations = 2.0 * plan_.iterations;
  endpoints_.set_wait_options(wait_.extended_for(operations, operations * target_.size()));
}

void PerformanceLink::exchange_setup() {
  encode(PerformanceSetup{target_.record(), side_channel().heartbeat_record(), pipeline_},
         message_out_.bytes());
  if (side_ == Side::client) endpoints_.post_send(data, message_out_);
  endpoints_.await_receive(data);
  peer_ = decode_performance_setup(message_in_.bytes());
  pipeline_ = std::min(pipeline_, peer_.pipeline);
  for (std::uint32_t i = 0; receives_stream() && i < pipeline_; ++i) post_receive();
  if (side_ == Side::server) endpoints_.post_send(data, message_out_);
  endpoints_.await_requests(data);

  // One wait may span an operation in each direction.
  WaitOptions wait = wait_.extended_for(1, 2.0 * static_cast<double>(plan_.segments.bytes()));
  wait.peer_heartbeat = [this] { return side_channel().peer_heartbeat(); };
  endpoints_.set_wait_options(wait);
}

void PerformanceLink::finish() {
  const std::size_t last = side_channel_ ? SideChannel::endpoint : data;
  if (side_ == Side::server) {
    endpoints_.await_receive(last);
    endpoints_.set_wait_options(wait_);
    return endpoints_.await_disconnects();
  }
  if (side_channel_) {
    side_channel_->send();
  } else {
    endpoints_.post_send(data, message_out_);
  }
  endpoints_.await_requests_or_disconnect(last);
  endpoints_.disconnect();
}

void PerformanceLink::post() {
  if (is_atomic(plan_.transfer)) {
    endpoints_.post_atomic(data, plan_.transfer, word_after(posted_), word_after(posted_ + 1),
                           local_.triplets()[posted_ % pipeline_], peer_.target);
  } else {
    endpoints_.post(data, plan_.transfer, local_, peer_.target);
  }
  ++posted_;
}

void PerformanceLink::reap() {
  endpoints_.await_requests(data, in_flight() - 1);
  if (is_atomic(plan_.transfer)) check_atomic(reaped_);
  ++reaped_;
}

// The atomics of one connection take effect in order, so each must find what the one before it has left.
void PerformanceLink::check_atomic(std::uint64_t number) const {
  const Bytes result = local_.segments()[number % pipeline_];
  const auto expected = std::bit_cast<std::array<std::uint8_t, atomic_size>>(word_after(number));
  const auto [wanted, found] = std::mismatch(expected.begin(), expected.end(), result.begin());
  if (wanted == expected.end()) return;
  throw ValidationError(
      first_qualifier_, 0, {static_cast<std::uint64_t>(wanted - expected.begin()), *wanted, *found},
      text("the result of {} {}, iteration {}", name_of(side_), name_of(plan_.transfer), number));
}

bool PerformanceLink::receives_stream() const {
  return plan_.transfer == Transfer::send && plan_.streams(peer_of(side_));
}

void PerformanceLink::keep_alive() {
  throw_if_interrupted();
  // Sends give the peer completions.
  if (side_channel_ && plan_.transfer != Transfer::send) side_channel_->beat(peer_.heartbeat);
}

}  // namespace dapltest
