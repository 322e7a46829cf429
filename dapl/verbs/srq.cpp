#include "dapl/verbs/srq.hpp"

#include <algorithm>

#include "dapl/verbs/work_requests.hpp"

namespace dapl::verbs {

VerbsSrq::VerbsSrq(ibv_pd* domain, DriverCalls driver, std::uint32_t depth, std::uint32_t segments,
                   Observer& observer)
    : driver_(driver) {
  ibv_srq_init_attr wanted{.srq_context = &observer,
                           .attr = {.max_wr = depth, .max_sge = std::max(segments, 1U), .srq_limit = 0}};
  queue_.reset(ibv_create_srq(domain, &wanted));
  if (!queue_)
    throw pinning_error(text("create a shared receive queue of {}", depth), errno, DAT_RESOURCE_SRQ);
  capacity_ = wanted.attr.max_wr;
}

bool VerbsSrq::post(Wqe& wqe) noexcept {
  ibv_recv_wr receive;
  point_at(wqe, receive);
  return driver_.post_srq_recv(get(), receive);
}

void VerbsSrq::grow(std::uint32_t depth) {
  if (depth <= capacity_) return;
  ibv_device_attr device{};
  require(ibv_query_device(queue_->context, &device) != 0 ||
              (device.device_cap_flags & IBV_DEVICE_SRQ_RESIZE) != 0,
          failure(DAT_MODEL_NOT_SUPPORTED), "the adapter cannot grow a shared receive queue");
  ibv_srq_attr wanted{.max_wr = depth, .max_sge = 0, .srq_limit = 0};
  if (const int error = ibv_modify_srq(get(), &wanted, IBV_SRQ_MAX_WR))
    throw pinning_error(text("grow a shared receive queue to {}", depth), error, DAT_RESOURCE_SRQ);
  capacity_ = depth;
}

void VerbsSrq::set_limit(std::uint32_t limit) {
  ibv_srq_attr wanted{.max_wr = 0, .max_sge = 0, .srq_limit = limit};
  if (const int error = ibv_modify_srq(get(), &wanted, IBV_SRQ_LIMIT))
    throw os_error("set a shared receive queue's limit", error, DAT_RESOURCE_SRQ);
}

}  // namespace dapl::verbs
