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
      depth_(static_cast<std::size_t>(attributes.max_recv_dtos)),
      low_watermark_(attributes.low_watermark),
      armed_(low_watermark_ > 0),
      report_events_(ia.thread(), [this] { report_events(); }),
      queue_(zone.domain().create_srq(static_cast<std::uint32_t>(depth_),
                                      static_cast<std::uint32_t>(max_segments_), *this)) {
  add_wqes(depth_);
  if (armed_) queue_->set_limit(static_cast<std::uint32_t>(low_watermark_));
}

// Now, so that posting never allocates.
void Srq::add_wqes(std::size_t depth) {
  spare_wqes_.reserve(depth);
  while (wqes_.size() < depth) spare_wqes_.push_back(&wqes_.emplace_back());
}

DAT_RETURN Srq::post(const PostArguments& arguments) {
  WorkRequest wr{.opcode = Opcode::receive};
  if (const DAT_RETURN refusal = arguments.put_segments(max_segments_, wr)) return refusal;

  const std::lock_guard guard(lock_);
  if (failed_) return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_SRQ_ERROR);
  if (wqes_.size() - spare_wqes_.size() >= depth_) return queue_is_full;
  Wqe& wqe = *spare_wqes_.back();
  wqe = {nullptr, arguments.cookie, {.srq = this}, 0, wr.length, wr.opcode, Wqe::Report::event, true};
  wr.id = &wqe;
  if (!queue_->post(wr)) return device_refused;
  spare_wqes_.pop_back();
  return DAT_SUCCESS;
}

CqeResult Srq::retire(Wqe& wqe, const Completion& completion, DAT_EVENT& event) noexcept {
  const std::lock_guard guard(lock_);
  spare_wqes_.push_back(&wqe);
  const auto member = members_.find(completion.queue_pair);
  if (member == members_.end()) {
    log(Log::errors, "a shared receive is lost: the device completed it for an endpoint that has gone");
    return CqeResult::no_event;
  }
  CqeTranslator& translator = *member->second;
  if (completion.status == DAT_DTO_SUCCESS) translator.owner().on_srq_receive();
  return translator.translate(wqe, completion, event);
}

// The devices do not tell, so this reaps every CQE and counts what is left.
Srq::Counts Srq::count() {
  std::size_t queued = 0;
  objects_.for_each<Evd>([&](Evd& evd) { queued += evd.count_receives_of(handle()); });
  const std::lock_guard guard(lock_);
  const std::size_t available = wqes_.size() - spare_wqes_.size();
  return {.available = static_cast<DAT_COUNT>(available),
          .outstanding = static_cast<DAT_COUNT>(available + queued)};
}

void Srq::resize(DAT_COUNT depth) {
  require(depth >= count().outstanding, failure(DAT_INVALID_STATE), "the SRQ has more receives than that");
  const auto wanted = static_cast<std::size_t>(depth);
  const std::lock_guard guard(lock_);
  require(depth >= low_watermark_, failure(DAT_INVALID_STATE), "the SRQ's low watermark is higher than that");
  add_wqes(wanted);
  queue_->grow(static_cast<std::uint32_t>(depth));
  depth_ = wanted;
}

void Srq::set_low_watermark(DAT_COUNT mark) {
  const bool low_already = count().available < mark;
  {
    const std::lock_guard guard(lock_);
    require(mark >= 0 && static_cast<std::size_t>(mark) <= depth_, bad_argument(2),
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
