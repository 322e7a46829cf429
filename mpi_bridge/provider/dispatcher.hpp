#pragma once

#include <rdma/fi_eq.h>

#include <atomic>
#include <functional>

#include "mpi_bridge/provider/boundary.hpp"

namespace dapl::bridge {

/// The core of a CQ or an EQ: a DAT EVD and, if the program may wait, a CNO with a descriptor.
/// dat_evd_wait is never used, since it would keep other threads from reading.
class Dispatcher {
 public:
  Dispatcher(DAT_IA_HANDLE adapter, std::size_t length, unsigned streams, fi_wait_obj wait_object);

  [[nodiscard]] DAT_EVD_HANDLE handle() const { return events_.get(); }

  bool take(DAT_EVENT& event) const noexcept {
    while (dat_evd_dequeue(handle(), &event) == DAT_SUCCESS) {
      if (event.event_number != DAT_SOFTWARE_EVENT) return true;
    }
    return false;
  }

  /// Makes the descriptor readable, for something that did not come from DAT.
  void wake() const noexcept;

  /// FI_GETWAIT and FI_GETWAITOBJ.
  int control(int command, void* argument) const noexcept;

  /// fi_trywait. `pending` says whether the queue has something for its reader.
  [[nodiscard]] int try_wait(const std::function<bool()>& pending) const;

  /// Sleeps until `read` gives something other than -FI_EAGAIN, or for `milliseconds` unless that is
  /// negative.
  ssize_t wait_for(const std::function<ssize_t()>& read, const std::function<bool()>& pending,
                   int milliseconds) const;

 private:
  Owned<dat_cno_free> notifier_;
  DAT_FD descriptor_ = -1;
  Owned<dat_evd_free> events_;
  mutable std::atomic<int> waiters_{0};
};

}  // namespace dapl::bridge
