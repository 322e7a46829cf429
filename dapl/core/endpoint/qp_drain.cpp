#include "dapl/core/endpoint/qp_drain.hpp"

#include "dapl/core/memory/rmr.hpp"

namespace dapl {

QpDrain::QpDrain(EndpointContext& context, SendQueue& send_queue, RecvQueue& recv_queue) noexcept
    : context_(context), send_queue_(send_queue), receives_(recv_queue.queue()) {
  DtoQueue& requests = send_queue.queue();
  const std::lock_guard guard(context.lock);
  const std::size_t outstanding = requests.wqes().outstanding() + receives_.wqes().outstanding() + 1;
  for (DtoQueue* queue : {&requests, &receives_}) {
    queue->close();
    if (!queue->wqes().idle()) queue->evd().make_room(outstanding);
  }
  context.queue_pair()->stop();
  drain_wr_ah_ = send_queue.signal_flush();
  count_to_flush_ = requests.count_to_flush();
  attached_ = std::move(context.attached);
  overdue_ = Clock::now() + longest_flush;
}

QpDrain::~QpDrain() {
  Rmr::on_connection_ended(*context_.zone, send_queue_);
  receives_.evd().reap();  // Some drivers drop the CQEs that are left when the queue pair goes.
  attached_.queue_pair.reset();
  send_queue_.queue().evd().reap();
  receives_.evd().reap();
}

QpDrain::Progress QpDrain::poll() noexcept {
  using Drain = QueuePair::Drain;
  const auto now = Clock::now();  // First, so that a pause of this process does not make the device late.
  std::unique_lock guard(context_.lock);
  const Drain drain = attached_.queue_pair->drain();
  guard.unlock();
  if (drain == Drain::peer_copies) {
    overdue_ = now + longest_flush;
    return Progress::under_way;
  }

  // Only the device's own flush tells which suppressed requests had succeeded.
  if (!requests_are_flushed()) send_queue_.queue().evd().reap();
  if (drain == Drain::done && requests_are_flushed()) return Progress::done;
  if (drain == Drain::device_lost || context_.ia.hca()->has_failed()) return Progress::done;
  return now < overdue_ ? Progress::under_way : Progress::overdue;
}

bool QpDrain::requests_are_flushed() const noexcept {
  DtoQueue& requests = send_queue_.queue();
  return requests.wqes().has_retired(count_to_flush_) || requests.evd().has_overflowed();
}

}  // namespace dapl
