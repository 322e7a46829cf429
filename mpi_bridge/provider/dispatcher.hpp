#pragma once

#include <rdma/fi_eq.h>

#include <atomic>
#include <functional>

#include "mpi_bridge/provider/fabric.hpp"

namespace dapl::bridge {

/// Throws for a wait object that the bridge lacks.
bool is_waitable(fi_wait_obj wait_object);
/// FI_GETWAIT and FI_GETWAITOBJ. `descriptor` is -1 for none.
int control_wait_object(int command, void* argument, int descriptor) noexcept;

/// Calls `attempt` until it gives something other than -FI_EAGAIN, or for `milliseconds` unless that is
/// negative. Between the calls, `sleep` may sleep for as many milliseconds as it is given, as poll does.
ssize_t retry_until(int milliseconds, const std::function<ssize_t()>& attempt,
                    const std::function<void(int)>& sleep);

/// A DAT EVD and, if somebody may wait, a CNO with a descriptor.
/// dat_evd_wait is never used, since it would keep other threads from reading.
class Dispatcher {
 public:
  /// `length` is cut to the adapter's limit.
  Dispatcher(const Fabric& fabric, std::size_t length, unsigned streams, fi_wait_obj wait_object);

  [[nodiscard]] DAT_EVD_HANDLE handle() const { return events_.get(); }
  /// The CNO's, or -1.
  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// Grows the EVD, if it holds fewer.
  void make_room(std::size_t cqes);

  bool take(DAT_EVENT& event) const noexcept {
    while (dat_evd_dequeue(handle(), &event) == DAT_SUCCESS) {
      if (event.event_number != DAT_SOFTWARE_EVENT) return true;
    }
    return false;
  }

  /// Makes the descriptor readable, for something that did not come from DAT.
  void wake() const noexcept;

  int control(int command, void* argument) const noexcept {
    return control_wait_object(command, argument, descriptor_);
  }

  /// fi_trywait. `pending` says whether the queue has something for its reader.
  [[nodiscard]] int try_wait(const std::function<bool()>& pending) const;

  /// Sleeps until `read` gives something other than -FI_EAGAIN, or for `milliseconds` unless that is
  /// negative.
  ssize_t wait_for(const std::function<ssize_t()>& read, const std::function<bool()>& pending,
                   int milliseconds) const;

 private:
  std::size_t max_length_;
  std::size_t length_;
  Owned<dat_cno_free> notifier_;
  DAT_FD descriptor_ = -1;
  Owned<dat_evd_free> events_;
  mutable std::atomic<int> waiters_{0};
};

}  // namespace dapl::bridge
