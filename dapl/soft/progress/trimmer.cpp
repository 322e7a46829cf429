#include "dapl/soft/progress/trimmer.hpp"

namespace dapl::soft {

void Trimmer::add(SourceTable::Entry& entry) noexcept {
  constexpr std::chrono::milliseconds period{400};  // A ring is given back in three calls.
  const std::lock_guard guard(lock_);
  if (entry.is_linked()) return;
  if (entries_.empty()) timer_.expire_at(Clock::now() + period);
  entries_.push_back(entry);
}

void Trimmer::on_ready() noexcept {
  IntrusiveList<SourceTable::Entry> due;
  std::unique_lock guard(lock_);
  for (due.swap(entries_); !due.empty(); guard.lock()) {
    SourceTable::Entry& entry = due.front();
    due.pop_front();
    guard.unlock();
    const std::unique_lock visit(entry.lock, std::try_to_lock);
    Source* source = visit ? entry.source : nullptr;
    if (!visit || (source != nullptr && (source->is_active() || source->trim()))) add(entry);
  }
}

}  // namespace dapl::soft
