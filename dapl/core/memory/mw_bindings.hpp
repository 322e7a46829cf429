#pragma once

#include <mutex>
#include <set>
#include <utility>

#include "common/util/non_copyable.hpp"

namespace dapl {

class Rmr;

/// Which RMRs of a zone are bound to which LMR, or have a bind on which send queue. The mutex guards all
/// the zone's RMRs too.
class MwBindings : NonCopyable {
  using Set = std::multiset<std::pair<const void*, Rmr*>>;

 public:
  class Entry : NonCopyable {
   public:
    Entry(MwBindings& bindings, const void* lmr_or_queue, Rmr& rmr)
        : set_(bindings.set_), place_(set_.emplace(lmr_or_queue, &rmr)) {}
    ~Entry() { set_.erase(place_); }

   private:
    Set& set_;
    Set::iterator place_;
  };

  std::mutex& mutex() { return mutex_; }

  /// The next RMR that depends on `lmr_or_queue`, or null. Entries may come and go between calls.
  [[nodiscard]] Rmr* next(const void* lmr_or_queue, Rmr* after = nullptr) const {
    const auto found = set_.upper_bound({lmr_or_queue, after});
    return found != set_.end() && found->first == lmr_or_queue ? found->second : nullptr;
  }

 private:
  std::mutex mutex_;
  Set set_;
};

}  // namespace dapl
