#pragma once

#include <optional>

#include "dapl/hca/cm_thread.hpp"
#include "provider_scm/sa/path_resolver.hpp"

namespace dapl::sa {

/// A lookup for the CM thread, with a time limit.
class TimedPathLookup : NonCopyable {
 public:
  /// `callback` runs once the lookup has ended or the limit is reached, never from the constructor. It may
  /// destroy this object.
  TimedPathLookup(CmThread& thread, PathResolver& resolver, std::uint16_t lid,
                  std::chrono::milliseconds limit, CmThread::Action callback)
      : thread_(thread),
        callback_(std::move(callback)),
        lookup_done_(thread,
                     [this] { schedule_callback({}); }),  // By a timer, since a task may not destroy itself.
        lookup_(resolver.find(lid, [this] { lookup_done_.request(); })) {
    schedule_callback(limit);
  }

  /// Throws PathError.
  [[nodiscard]] FabricPath result() const { return lookup_->result().path; }

 private:
  void schedule_callback(std::chrono::milliseconds delay) {
    timer_.emplace(thread_, delay, [this] {
      if (const CmThread::Action callback = std::exchange(callback_, {})) callback();
    });
  }

  CmThread& thread_;
  CmThread::Action callback_;
  std::optional<CmThread::Timer> timer_;
  CmThread::Task lookup_done_;
  PidGuarded<PathResolver::Lookup> lookup_;  // Destroyed first: it requests `lookup_done_`.
};

}  // namespace dapl::sa
