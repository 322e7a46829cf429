#pragma once

#include "common/sys/reactor.hpp"
#include "dapl/soft/progress/source_table.hpp"

namespace dapl::soft {

/// Calls the sources that hold memory for their traffic, on the progress thread, until they have given it
/// back. With none, no timer runs.
class Trimmer final : Reactor::Handler, NonCopyable {
 public:
  explicit Trimmer(Reactor& reactor) : timer_(reactor, *this) {}

  /// Any thread.
  void add(SourceTable::Entry& entry) noexcept;

 private:
  void on_ready() noexcept override;

  Lock lock_;
  IntrusiveList<SourceTable::Entry> entries_;
  Reactor::Timer timer_;
};

}  // namespace dapl::soft
