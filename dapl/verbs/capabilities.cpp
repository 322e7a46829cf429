#include "dapl/verbs/capabilities.hpp"

#include <poll.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "common/sys/per_process.hpp"
#include "common/util/settings.hpp"
#include "dapl/device/device.hpp"
#include "dapl/verbs/owned.hpp"

namespace dapl::verbs {
namespace {

// Vendor ids.
constexpr std::uint32_t soft_roce = 0xffffff;
constexpr std::uint32_t mellanox = 0x02c9;

DriverCalls driver_calls_of(std::uint32_t vendor) {
  if (vendor == soft_roce) return {.post_recv_is_cancellable = false, .poll_cq_is_cancellable = false};
  if (vendor == mellanox) return {.post_send_is_cancellable = false, .post_recv_is_cancellable = false};
  return {};
}

/// Scratch objects on which to try an adapter.
class Probe {
 public:
  Probe(ibv_context* context, const ibv_device_attr& device, std::uint8_t port)
      : context_(context), device_(device), port_(port) {}

  /// False if a shortage has left even the smallest objects out of reach.
  [[nodiscard]] bool is_possible() const { return domain_ && queue_ && make(IBV_QPT_RC, 1); }

  [[nodiscard]] std::uint32_t deepest(std::uint32_t advertised) const {
    std::uint32_t works = 1;
    std::uint32_t fails = advertised + 1;
    for (std::uint32_t depth = advertised; works + 1 < fails; depth = works + (fails - works) / 2)
      (make(IBV_QPT_RC, depth) ? works : fails) = depth;
    return works;
  }

  [[nodiscard]] std::uint32_t inline_size(std::uint32_t most) const {
    ibv_qp_init_attr wanted = attributes(IBV_QPT_RC, 1);
    wanted.cap.max_inline_data = most;
    return OwnedQp(create_queue_pair(domain_.get(), wanted)) ? wanted.cap.max_inline_data : 0;
  }

  [[nodiscard]] bool resizes_cq() const {
    return !is_unsupported(ibv_resize_cq(queue_.get(), queue_->cqe + 1));
  }

  [[nodiscard]] bool has_window(ibv_mw_type type) const {
    return OwnedMw(ibv_alloc_mw(domain_.get(), type)) != nullptr;
  }

  [[nodiscard]] bool has_datagrams() const {
    ibv_ah_attr nowhere{};  // A driver that has address handles may refuse this one, with another errno.
    nowhere.port_num = port_;
    return make(IBV_QPT_UD, 1) && (OwnedAh(ibv_create_ah(domain_.get(), &nowhere)) || !is_unsupported(errno));
  }

  [[nodiscard]] bool reports_last_wqe() const {
    ibv_srq_init_attr smallest{.srq_context = nullptr, .attr = {.max_wr = 1, .max_sge = 1, .srq_limit = 0}};
    const OwnedSrq shared(ibv_create_srq(domain_.get(), &smallest));
    const OwnedQp queue_pair = shared ? make(IBV_QPT_RC, 1, shared.get()) : nullptr;
    ibv_qp_attr state{};
    state.qp_state = IBV_QPS_INIT;
    state.port_num = port_;
    if (!queue_pair ||
        ibv_modify_qp(queue_pair.get(), &state,
                      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) != 0)
      return false;
    state.qp_state = IBV_QPS_ERR;
    return ibv_modify_qp(queue_pair.get(), &state, IBV_QP_STATE) == 0 && sees_last_wqe();
  }

 private:
  [[nodiscard]] ibv_qp_init_attr attributes(ibv_qp_type type, std::uint32_t depth) const {
    const auto segments = std::min(Capabilities::usual_segments, static_cast<std::uint32_t>(device_.max_sge));
    ibv_qp_init_attr wanted{};
    wanted.send_cq = wanted.recv_cq = queue_.get();
    wanted.cap = {.max_send_wr = depth,
                  .max_recv_wr = depth,
                  .max_send_sge = segments,
                  .max_recv_sge = segments,
                  .max_inline_data = 0};
    wanted.qp_type = type;
    return wanted;
  }

  [[nodiscard]] OwnedQp make(ibv_qp_type type, std::uint32_t depth, ibv_srq* shared = nullptr) const {
    ibv_qp_init_attr wanted = attributes(type, depth);
    wanted.srq = shared;
    return OwnedQp(ibv_create_qp(domain_.get(), &wanted));
  }

  // An adapter takes microseconds. For a slower one, the capability is set when its first last-WQE event
  // comes.
  [[nodiscard]] bool sees_last_wqe() const {
    using std::chrono::milliseconds;
    const auto deadline = std::chrono::steady_clock::now() + milliseconds(100);
    for (;;) {
      const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now()).count();
      if (left <= 0) return false;
      pollfd events{.fd = context_->async_fd, .events = POLLIN, .revents = 0};
      ibv_async_event event{};
      if (poll(&events, 1, static_cast<int>(left)) <= 0 || ibv_get_async_event(context_, &event) != 0)
        continue;
      ibv_ack_async_event(&event);
      if (event.event_type == IBV_EVENT_QP_LAST_WQE_REACHED) return true;
    }
  }

  ibv_context* context_;
  const ibv_device_attr& device_;
  std::uint8_t port_;
  OwnedPd domain_{ibv_alloc_pd(context_)};
  OwnedCq queue_{ibv_create_cq(context_, 1, nullptr, nullptr, 0)};
};

Capabilities advertised_by(const ibv_context& context, const ibv_device_attr& device) {
  const bool is_iwarp = context.device->transport_type != IBV_TRANSPORT_IB;
  const bool is_soft_roce = device.vendor_id == soft_roce;
  const bool has_windows = (device.device_cap_flags & IBV_DEVICE_MEM_WINDOW) != 0;
  constexpr unsigned type_2 = IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B;
  // A full queue's flush must fit into one completion queue.
  return {.max_depth = std::min(static_cast<std::uint32_t>(std::min(device.max_qp_wr, device.max_cqe)),
                                setting::max_depth.get() + QueuePair::internal_requests),
          .max_inline = setting::max_inline.get(),
          .resizes_cq = false,
          .has_type_1_windows = has_windows,
          .has_type_2_windows = (device.device_cap_flags & type_2) != 0,
          .has_datagrams = !is_iwarp,
          .reports_last_wqe = device.max_srq > 0 && !is_soft_roce,  // Soft-RoCE keeps a destroyed QP's CQEs.
          .is_iwarp = is_iwarp,
          .driver = driver_calls_of(device.vendor_id),
          .shares_across_domains = !is_soft_roce,
          .max_retries = is_soft_roce ? std::uint8_t{6} : std::uint8_t{7}};
}

Capabilities probed(Capabilities can, const Probe& probe) {
  can.max_depth = probe.deepest(can.max_depth);
  can.max_inline = probe.inline_size(can.max_inline);
  can.resizes_cq = probe.resizes_cq();
  can.has_type_1_windows = can.has_type_1_windows && probe.has_window(IBV_MW_TYPE_1);
  can.has_type_2_windows = can.has_type_2_windows && probe.has_window(IBV_MW_TYPE_2);
  can.has_datagrams = can.has_datagrams && probe.has_datagrams();
  can.reports_last_wqe = can.reports_last_wqe && probe.reports_last_wqe();
  return can;
}

struct ProbedDevices {
  /// The device's name and GUID, and where the settings had the trials start.
  using Key = std::tuple<std::string, std::uint64_t, std::uint32_t, std::uint32_t>;

  std::mutex mutex;
  std::map<Key, Capabilities> known;
};

}  // namespace

Capabilities capabilities_of(ibv_context* context, const ibv_device_attr& device, std::uint8_t port) {
  const Capabilities advertised = advertised_by(*context, device);
  const ProbedDevices::Key key{ibv_get_device_name(context->device), device.node_guid, advertised.max_depth,
                               advertised.max_inline};
  ProbedDevices& devices = PerProcess<ProbedDevices>::get();
  std::unique_lock guard(devices.mutex);
  if (const auto found = devices.known.find(key); found != devices.known.end()) return found->second;
  guard.unlock();  // A slow adapter delays no other.

  // The open still succeeds, and the program's own first objects then name the shortage.
  const Probe probe(context, device, port);
  if (!probe.is_possible()) return advertised;
  const Capabilities found = probed(advertised, probe);
  guard.lock();
  return devices.known.emplace(key, found).first->second;
}

// No query gives the inline limit. Most drivers refuse more than they have, and some grant less in silence.
ibv_qp* create_queue_pair(ibv_pd* domain, ibv_qp_init_attr& wanted) {
  constexpr std::uint32_t least_useful = 32;
  for (std::uint32_t size = wanted.cap.max_inline_data;;
       size = size > least_useful ? std::bit_floor(size - 1) : 0) {
    ibv_qp_init_attr granted = wanted;
    granted.cap.max_inline_data = size;
    ibv_qp* queue_pair = ibv_create_qp(domain, &granted);
    if (queue_pair != nullptr)
      wanted.cap.max_inline_data = std::min(wanted.cap.max_inline_data, granted.cap.max_inline_data);
    if (queue_pair != nullptr || size == 0) return queue_pair;
  }
}

}  // namespace dapl::verbs
