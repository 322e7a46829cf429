#pragma once

#include <optional>

#include "dapl/hca/cm_thread.hpp"
#include "provider_scm/sa/path_resolver.hpp"

namespace dapl::sa {

/// A lookup for the CM thread, with a time limit.
class AwaitedPath : NonCopyable {
 public:
  /// `then` runs once the lookup has ended or the limit is reached, never at once. It may destroy this.
  AwaitedPath(CmThread& thread, PathResolver& resolver, std::uint16_t lid, std::chrono::milliseconds limit,
              CmThread::Action then)
      : thread_(thread),
        then_(std::move(then)),
        ended_(thread, [this] { go_on_after({}); }),  // By a timer, since a task may not destroy itself.
        lookup_(resolver.find(lid, [this] { ended_.request(); })) {
    go_on_after(limit);
  }

  /// Throws PathError.
  [[nodiscard]] FabricPath result() const { return lookup_->result().path; }

 private:
  void go_on_after(std::chrono::milliseconds delay) {
    timer_.emplace(thread_, delay, [this] {
      if (const CmThread::Action then = std::exchange(then_, {})) then();
    });
  }

  CmThread& thread_;
  CmThread::Action then_;
  std::optional<CmThread::Timer> timer_;
  CmThread::Task ended_;
  PidGuarded<PathResolver::Lookup> lookup_;  // Last, so that it stops asking for the task first.
};

}  // namespace dapl::sa
