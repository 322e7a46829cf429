#pragma once

#include <functional>
#include <optional>

#include "dapl/soft/progress/source.hpp"

namespace dapl::soft {

/// Decides which of an HCA's sources are active: for each CQ, the few that have last had traffic. A poll
/// finds their input a cache miss or a system call sooner than it would through the ready map or epoll.
///
/// Time counts in periods, one for each renewal of the PollLease. Any thread.
class ActiveSources : NonCopyable {
 public:
  /// `on_demoted` gets the id of a source that has become quiet, and must have it visited.
  explicit ActiveSources(std::function<void(std::uint32_t id)> on_demoted)
      : on_demoted_(std::move(on_demoted)) {}

  void note_traffic(Source& source) const noexcept {
    source.last_traffic_.store(period(), std::memory_order_relaxed);
  }
  /// Notes the traffic of a quiet source, and returns for how long it had had none, unless that was long.
  std::optional<std::uint32_t> note_quiet_traffic(Source& source) const noexcept;
  /// Promotes the source if there is room, or in place of one that has been idle for longer than it was.
  void consider(Source& source, std::uint32_t was_idle) noexcept;

  /// Demotes the sources that have long been idle, or that nobody has polled during the period.
  void end_period() noexcept;
  void demote_members_of(PollSet& set) noexcept;
  /// Spares those for which a thread is moving data, and returns whether there is one.
  bool demote_all() noexcept;
  /// A poller may still be looking at the source until it releases its set's lock.
  void remove(Source& source) noexcept;

 private:
  static constexpr std::uint32_t longest_idle = 32;

  [[nodiscard]] std::uint32_t period() const { return period_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint32_t idle_periods(const Source& source) const;
  [[nodiscard]] Source* rival_in(const PollSet& set, const Source& source) const;
  void promote(Source& source) noexcept;
  void demote(Source& source) noexcept;
  void demote_if(const auto& condition) noexcept;

  std::function<void(std::uint32_t id)> on_demoted_;
  std::atomic<std::uint32_t> period_{longest_idle};  // So that a new source counts as long idle.
  Lock lock_;
  IntrusiveList<Source> sources_;
};

}  // namespace dapl::soft
