#include "mpi_bridge/provider/rdm/reporter.hpp"

namespace dapl::bridge::rdm {

void Reporter::bind(CompletionQueue& queue, std::uint64_t flags) {
  const bool transmits = (flags & FI_TRANSMIT) != 0;
  const bool receives = (flags & FI_RECV) != 0;
  require(transmits || receives, FI_EBADFLAGS, "a completion queue needs a direction");
  require(!(transmits && transmits_) && !(receives && receives_), FI_EINVAL,
          "the endpoint has a completion queue for that already");
  if (transmits) transmits_ = UseRef(&queue);
  if (receives) receives_ = UseRef(&queue);
  if ((flags & FI_SELECTIVE_COMPLETION) != 0) selective_ |= flags & (FI_TRANSMIT | FI_RECV);
}

void Reporter::bind(Counter& counter, std::uint64_t flags) {
  // Those of RMA that others do here need FI_RMA_EVENT, which is not offered, and so never count.
  flags &= ~(FI_REMOTE_READ | FI_REMOTE_WRITE);
  require((flags & ~(FI_SEND | FI_RECV | FI_READ | FI_WRITE)) == 0, FI_EBADFLAGS,
          "a counter counts sends, receives, reads and writes");
  require((flags & counted_) == 0, FI_EINVAL, "the endpoint has a counter for that already");
  for (std::size_t index = 0; index < counted_events.size(); ++index) {
    if ((flags & counted_events[index]) != 0) counters_[index] = UseRef(&counter);
  }
  counted_ |= flags;
}

void Reporter::count(const Completion& completion) noexcept {
  for (std::size_t index = 0; index < counted_events.size(); ++index) {
    if ((completion.entry.flags & counted_ & counted_events[index]) != 0)
      counters_[index]->count(completion.error == 0 ? Counter::successes : Counter::errors);
  }
}

}  // namespace dapl::bridge::rdm
