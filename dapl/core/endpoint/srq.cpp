#include "dapl/core/endpoint/srq.hpp"

#include "dapl/core/event/evd.hpp"

namespace dapl {

Srq::Membership::Membership(Srq& srq, std::uint32_t queue_pair, CqeTranslator& translator) {
  const std::lock_guard guard(srq.lock_);
  srq.members_[queue_pair] = &translator;
  srq_ = {&srq, {queue_pair, &translator}};
}

void Srq::Membership::Leave::operator()(Srq* srq) const noexcept {
  const std::lock_guard guard(srq->lock_);
  // The device may already have given the QPN to another queue pair.
  const auto member = srq->members_.find(queue_pair);
  if (member != srq->members_.end() && member->second == translator) srq->members_.erase(member);
}

Srq::Srq(IaContext& ia, ObjectTable& objects, Pz& zone, const DAT_SRQ_ATTR& attributes)
    : Object(handle_type, ia),
      objects_(objects),
      zone_(&zone),
      max_segments_(attributes.max_recv_iov),
      depth_(static_cast<std::uint32_t>(attributes.max_recv_dtos)),
      low_watermark_(attributes.low_watermark),
      slabs_(static_cast<SharedWorkQueue*>(this), static_cast<std::uint32_t>(max_segments_)),
      armed_(low_watermark_ > 0),
      report_events_(ia.thread(), [this] { report_events(); }),
      queue_(zone.domain().create_srq(depth_, static_cast<std::uint32_t>(max_segments_), lock_, *this)) {
  if (!slabs_.grow(1, free_wqes_)) throw std::bad_alloc();
  const std::lock_guard guard(lock_);
  if (armed_) queue_->set_limit(static_cast<std::uint32_t>(low_watermark_));
}

[[gnu::noinline]] DAT_RETURN Srq::make_room() noexcept {
  if (failed_) return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_SRQ_ERROR);
  if (posted_ >= depth_ || !slabs_.grow(depth_ - posted_, free_wqes_->next)) return queue_is_full;
  return DAT_SUCCESS;
}

CqeResult Srq::retire(Wqe& wqe, DAT_EVENT& event) noexcept {
  const std::lock_guard guard(lock_);
  wqe.next = std::exchange(free_wqes_, &wqe);
  --posted_;
  const auto member = members_.find(wqe.qpn);
  if (member == members_.end()) {
    log(Log::errors, "a shared receive is lost: the device completed it for an endpoint that has gone");
    return CqeResult::no_event;
  }
  CqeTranslator& translator = *member->second;
  if (!wqe.has_failed()) translator.owner().on_srq_receive();
  return translator.translate(wqe, event);
}

// The devices do not tell, so this reaps every CQE and counts what is left.
Srq::Counts Srq::count() {
  std::size_t queued = 0;
  objects_.for_each<Evd>([&](Evd& evd) { queued += evd.count_receives_of(handle()); });
  const std::lock_guard guard(lock_);
  return {.available = static_cast<DAT_COUNT>(posted_),
          .outstanding = static_cast<DAT_COUNT>(posted_ + queued)};
}

void Srq::resize(DAT_COUNT depth) {
  require(depth >= count().outstanding, failure(DAT_INVALID_STATE), "the SRQ has more receives than that");
  const auto wanted = static_cast<std::uint32_t>(depth);
  const std::lock_guard guard(lock_);
  require(depth >= low_watermark_, failure(DAT_INVALID_STATE), "the SRQ's low watermark is higher than that");
  queue_->grow(wanted);
  depth_ = wanted;
}

void Srq::set_low_watermark(DAT_COUNT mark) {
  const bool low_already = count().available < mark;
  {
    const std::lock_guard guard(lock_);
    require(mark >= 0 && static_cast<std::uint32_t>(mark) <= depth_, bad_argument(2),
            "the low watermark must be from 0 to the SRQ's depth");
    queue_->set_limit(low_already ? 0 : static_cast<std::uint32_t>(mark));
    low_watermark_ = mark;
    armed_ = mark > 0;
  }
  // Checked again, for what was taken before the device had the mark.
  if (low_already || count().available < mark) on_limit_reached();
  report_events();
}

DAT_SRQ_PARAM Srq::query() {
  const Counts counts = count();
  DAT_IA_HANDLE ia_handle = ia().consumer_handle();
  const std::lock_guard guard(lock_);
  return {.ia_handle = ia_handle,
          .srq_state = failed_ ? DAT_SRQ_STATE_ERROR : DAT_SRQ_STATE_OPERATIONAL,
          .pz_handle = handle_of(zone_),
          .max_recv_dtos = static_cast<DAT_COUNT>(depth_),
          .max_recv_iov = max_segments_,
          .low_watermark = low_watermark_,
          .available_dto_count = counts.available,
          .outstanding_dto_count = counts.outstanding};
}

std::optional<std::uint32_t> Srq::count_posted(Clock::time_point deadline) noexcept {
  const std::unique_lock guard(lock_, deadline);
  return guard ? std::optional(posted_) : std::nullopt;
}

void Srq::on_limit_reached() noexcept {
  if (!armed_.exchange(false)) return;
  limit_reached_ = true;
  report_events_.request();
}

void Srq::on_failure() noexcept {
  failed_ = true;
  report_events_.request();
}

// DAT has no event number for a watermark or a failure, only reasons.
void Srq::report_events() {
  if (limit_reached_.exchange(false))
    ia().report_async(DAT_ASYNC_ERROR_EP_BROKEN, handle(), DAT_SRQ_LOW_WATERMARK_EVENT);
  if (failed_ && !std::exchange(failure_reported_, true))
    ia().report_async(DAT_ASYNC_ERROR_EP_BROKEN, handle(), DAT_SRQ_TRANSFER_TO_ERROR);
}

}  // namespace dapl
