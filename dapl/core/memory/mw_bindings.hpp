#pragma once

#include <mutex>
#include <set>
#include <utility>

#include "common/util/non_copyable.hpp"

namespace dapl {

class Object;
class Rmr;

/// Which RMRs of an IA depend on which LMR or endpoint. The mutex guards all those RMRs too, and comes before
/// every other lock.
class MwBindings : NonCopyable {
  using Set = std::multiset<std::pair<const Object*, Rmr*>>;

 public:
  class Entry : NonCopyable {
   public:
    Entry(MwBindings& mw_bindings, const Object& object, Rmr& rmr)
        : set_(mw_bindings.set_), place_(set_.emplace(&object, &rmr)) {}
    ~Entry() { set_.erase(place_); }

   private:
    Set& set_;
    Set::iterator place_;
  };

  std::mutex& mutex() { return mutex_; }

  /// The next RMR that is tied to `object`, or null. Ties may come and go between calls.
  [[nodiscard]] Rmr* next(const Object& object, Rmr* after = nullptr) const {
    const auto found = set_.upper_bound({&object, after});
    return found != set_.end() && found->first == &object ? found->second : nullptr;
  }

 private:
  std::mutex mutex_;
  Set set_;
};

}  // namespace dapl
