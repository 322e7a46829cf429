#pragma once

#include <map>

#include "mpi_bridge/provider/rdm/completion_queue.hpp"
#include "mpi_bridge/provider/rdm/counter.hpp"

namespace dapl::bridge::rdm {

/// Says which of a domain's CQs have entries, and which of its counters have changed. Any thread.
class PollSet : public Object<PollSet, fid_poll, FI_CLASS_POLL> {
 public:
  PollSet(Domain& domain, const fi_poll_attr& attributes);

  void add(fid_t member);
  void remove(fid_t member);
  int poll(std::span<void*> contexts) noexcept;

 private:
  /// One of the two references is set.
  struct Member {
    UseRef<CompletionQueue> queue;
    UseRef<Counter> counter;
    Counter::Values last_polled{};
  };

  UseRef<Domain> domain_;
  std::map<fid_t, Member> members_;  // Under the engine's lock.
};

}  // namespace dapl::bridge::rdm
