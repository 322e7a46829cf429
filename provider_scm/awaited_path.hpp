#pragma once

#include <optional>

#include "dapl/hca/cm_thread.hpp"
#include "provider_scm/sa/path_resolver.hpp"

namespace dapl::path {

/// A lookup for the HCA's thread, with a time limit.
class AwaitedPath : Pinned {
 public:
  /// `then` runs once the lookup has ended or the limit is reached, never at once. It may destroy this.
  AwaitedPath(HcaThread& thread, Finder& finder, std::uint16_t lid, std::chrono::milliseconds limit,
              HcaThread::Action then)
      : thread_(thread),
        then_(std::move(then)),
        ended_(thread, [this] { go_on_after({}); }),  // By a timer, since an errand may not destroy itself.
        lookup_(finder.find(lid, [this] { ended_.request(); })) {
    go_on_after(limit);
  }

  /// Throws PathError.
  [[nodiscard]] FabricPath result() const { return lookup_->result().path; }

 private:
  void go_on_after(std::chrono::milliseconds delay) {
    timer_.emplace(thread_, delay, [this] {
      if (const HcaThread::Action then = std::exchange(then_, {})) then();
    });
  }

  HcaThread& thread_;
  HcaThread::Action then_;
  std::optional<HcaThread::Timer> timer_;
  HcaThread::Errand ended_;
  PidGuarded<Finder::Lookup> lookup_;  // Last, so that it stops asking for the errand first.
};

}  // namespace dapl::path
