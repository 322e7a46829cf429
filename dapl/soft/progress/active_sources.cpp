#include "dapl/soft/progress/active_sources.hpp"

#include <algorithm>
#include <span>

namespace dapl::soft {
namespace {

std::span<PollSet* const> present(const std::array<PollSet*, 2>& sets) {
  return std::span(sets).first(sets[1] != nullptr ? 2 : 1);
}

}  // namespace

std::uint32_t ActiveSources::idle_periods(const Source& source) const {
  return period() - source.last_traffic_.load(std::memory_order_relaxed);
}

// A set has one socket at most: polling a second would cost as much as asking epoll.
Source* ActiveSources::rival_in(const PollSet& set, const Source& source) const {
  Source* idlest = nullptr;
  for (Source* member : std::span(set.active_).first(set.count_)) {
    if (source.has_socket_ && member->has_socket_) return member;
    if (idlest == nullptr || idle_periods(*member) > idle_periods(*idlest)) idlest = member;
  }
  return set.count_ == PollSet::capacity ? idlest : nullptr;
}

std::optional<std::uint32_t> ActiveSources::note_quiet_traffic(Source& source) const noexcept {
  const std::uint32_t was_idle = idle_periods(source);
  note_traffic(source);
  return was_idle < longest_idle && source.may_be_active_ ? std::optional(was_idle) : std::nullopt;
}

void ActiveSources::consider(Source& source, std::uint32_t was_idle) noexcept {
  const std::unique_lock guard(lock_, std::try_to_lock);
  if (!guard || source.is_linked()) return;

  // By two periods, so that sources which take turns do not keep displacing each other.
  const auto has_room = [&](const PollSet* set) {
    const Source* rival = rival_in(*set, source);
    return rival == nullptr || idle_periods(*rival) > was_idle + 1;
  };
  if (!std::ranges::all_of(present(source.sets_), has_room)) return;
  for (const PollSet* set : present(source.sets_)) {
    if (Source* rival = rival_in(*set, source)) demote(*rival);
  }
  promote(source);
}

void ActiveSources::promote(Source& source) noexcept {
  sources_.push_back(source);
  source.is_active_ = true;
  source.polls_seen_ = UINT32_MAX;  // It is given the benefit of this period.
  for (PollSet* set : present(source.sets_)) {
    set->active_.at(set->count_) = &source;
    ++set->count_;
    if (!source.has_socket_) set->has_rings_ = true;
    source.polls_seen_ += set->polls_.load(std::memory_order_relaxed);
  }
}

void ActiveSources::demote(Source& source) noexcept {
  source.unlink();
  source.is_active_ = false;
  for (PollSet* set : present(source.sets_)) {
    const auto members = std::span(set->active_).first(set->count_);
    *std::ranges::find(members, &source, [](const auto& member) { return member.load(); }) =
        members.back().load();
    set->has_rings_ = std::ranges::any_of(members.first(--set->count_),
                                          [](const Source* member) { return !member->has_socket_; });
  }
  on_demoted_(source.id_);
}

void ActiveSources::demote_if(const auto& condition) noexcept {
  const std::lock_guard guard(lock_);
  for (auto next = sources_.begin(); next != sources_.end();) {
    if (Source& source = *next++; condition(source)) demote(source);
  }
}

void ActiveSources::end_period() noexcept {
  period_.store(period() + 1, std::memory_order_relaxed);
  demote_if([this](Source& source) {
    std::uint32_t polls = 0;
    for (const PollSet* set : present(source.sets_)) polls += set->polls_.load(std::memory_order_relaxed);
    const bool is_polled = std::exchange(source.polls_seen_, polls) != polls;
    return !source.moves_data_ && (!is_polled || idle_periods(source) >= longest_idle);
  });
}

void ActiveSources::demote_members_of(PollSet& set) noexcept {
  const std::lock_guard guard(lock_);
  while (set.count_ > 0) demote(*set.active_.front());
}

bool ActiveSources::demote_all() noexcept {
  bool spared = false;
  demote_if([&](const Source& source) {
    const bool moves_data = source.moves_data_;
    spared = spared || moves_data;
    return !moves_data;
  });
  return spared;
}

void ActiveSources::remove(Source& source) noexcept {
  const std::lock_guard guard(lock_);
  if (source.is_linked()) demote(source);
}

}  // namespace dapl::soft
