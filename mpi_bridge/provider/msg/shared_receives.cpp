#include "mpi_bridge/provider/msg/shared_receives.hpp"

#include "mpi_bridge/provider/post_calls.hpp"

namespace dapl::bridge::msg {

SharedReceives* SharedReceives::open(Domain& domain, const fi_rx_attr& attributes, void* context) {
  const auto receives = std::make_shared<SharedReceives>(domain, attributes, context);
  receives->self_ = receives;
  return receives.get();
}

SharedReceives::SharedReceives(Domain& domain, const fi_rx_attr& attributes, void* context)
    : Object(context),
      domain_(&domain),
      flags_(attributes.op_flags),
      wqes_(domain.depth_for(attributes.size)) {
  ops = &endpoint_operations<SharedReceives>;
  msg = &message_operations<SharedReceives>;
  for (Wqe& wqe : wqes_) spare_.push_back(&wqe);
  DAT_SRQ_ATTR of_srq{static_cast<DAT_COUNT>(depth()),
                      static_cast<DAT_COUNT>(std::min(max_segments, fabric().entry().max_segments)), 0};
  DAT_SRQ_HANDLE srq = DAT_HANDLE_NULL;
  check(dat_srq_create(fabric().adapter(), domain.zone(), &of_srq, &srq), "create a shared receive queue");
  srq_.reset(srq);
}

void SharedReceives::close() {
  srq_.reset();
  domain_ = {};
  const std::shared_ptr<SharedReceives> last_reference = std::move(self_);
}

void SharedReceives::attach(DAT_EP_HANDLE endpoint, RecvQueue& queue) {
  const std::lock_guard guard(lock_);
  queues_[endpoint] = &queue;
}

void SharedReceives::detach(DAT_EP_HANDLE endpoint, const RecvQueue& queue) noexcept {
  const std::lock_guard guard(lock_);
  // By now a newer endpoint may have that handle.
  if (const auto found = queues_.find(endpoint); found != queues_.end() && found->second == &queue)
    queues_.erase(found);
}

ssize_t SharedReceives::post_receive(const Transfer& transfer) noexcept {
  if (transfer.has(FI_MULTI_RECV)) return -FI_EBADFLAGS;
  const std::lock_guard guard(lock_);
  if (!srq_) return -FI_EOPBADSTATE;
  std::size_t length = 0;
  if (const int error = measure(transfer.parts, fabric().entry().max_transfer, length); error != 0)
    return error;
  if (spare_.empty()) return -FI_EAGAIN;
  Segments segments = segments_of(transfer, 0, length);
  *spare_.back() = {this, transfer.context, transfer.flags};
  const DAT_RETURN status = dat_srq_post_recv(handle(), segments.count, segments.list.data(),
                                              {.as_64 = address_of(spare_.back()) | 1U});
  if (status != DAT_SUCCESS) return -error_for(status);
  spare_.pop_back();
  return 0;
}

bool SharedReceives::complete(const DAT_DTO_COMPLETION_EVENT_DATA& event,
                              WorkCompletion& completion) noexcept {
  Wqe& wqe = *reinterpret_cast<Wqe*>(event.user_cookie.as_64 & ~std::uint64_t{1});
  SharedReceives& self = *wqe.owner;
  const std::lock_guard guard(self.lock_);
  self.spare_.push_back(&wqe);
  return self.queues_.at(event.ep_handle)
      ->complete_shared({.context = wqe.context, .flags = wqe.flags}, event, completion);
}

}  // namespace dapl::bridge::msg
