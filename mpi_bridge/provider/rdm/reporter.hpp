#pragma once

#include "mpi_bridge/provider/rdm/completion_queue.hpp"
#include "mpi_bridge/provider/rdm/counter.hpp"
#include "mpi_bridge/provider/transfer.hpp"

namespace dapl::bridge::rdm {

/// The CQs and counters that an endpoint is bound to. Under the engine's lock.
class Reporter {
 public:
  void bind(CompletionQueue& queue, std::uint64_t flags);
  void bind(Counter& counter, std::uint64_t flags);

  /// Whether a transfer's success is to have a CQ entry. `direction` is FI_SEND or FI_RECV.
  [[nodiscard]] bool shows_success(std::uint64_t direction, const Transfer& transfer) const {
    return !transfer.silent && (transfer.has(FI_COMPLETION) || (selective_ & direction) == 0);
  }

  /// Gives the outcome of a transfer to the CQ and the counter that its flags name.
  [[gnu::always_inline]] void report(const Completion& completion, bool shows_success) noexcept {
    if (shows_success || completion.error != 0) show(completion);
    if ((counted_ & completion.entry.flags) != 0) count(completion);
  }

  /// For an entry that no counter takes.
  [[gnu::always_inline]] void show(const Completion& completion) noexcept {
    const bool is_inbound = (completion.entry.flags & (FI_RECV | FI_REMOTE_WRITE)) != 0;
    if (const auto& queue = is_inbound ? receives_ : transmits_) queue->push(completion);
  }

 private:
  static constexpr std::array<std::uint64_t, 4> counted_events{FI_SEND, FI_RECV, FI_READ, FI_WRITE};

  void count(const Completion& completion) noexcept;

  UseRef<CompletionQueue> transmits_;
  UseRef<CompletionQueue> receives_;
  std::uint64_t selective_ = 0;
  std::uint64_t counted_ = 0;
  std::array<UseRef<Counter>, counted_events.size()> counters_;
};

}  // namespace dapl::bridge::rdm
