#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/util/non_copyable.hpp"
#include "dapl/device/wqe.hpp"

namespace dapl {

/// A CQE is the WQE itself, with its outcome. Calls are made under the lock that the CQ was created with,
/// unless one says otherwise.
class CompletionQueue : NonCopyable {
 public:
  class Observer {
   public:
    /// While the CQ is armed: after each completion, or once after several.
    virtual void on_completion() noexcept = 0;
    virtual void on_overflow() noexcept = 0;
    /// Asks the owner to poll now. This call alone comes with no lock held.
    virtual void on_poll_needed() noexcept = 0;

   protected:
    ~Observer() = default;
  };

  /// A failure counts as solicited.
  enum class Notification { off, solicited, all };

  static constexpr std::size_t max_poll = 16;

  virtual ~CompletionQueue() = default;
  /// Takes the oldest CQE. Null if there is none.
  virtual Wqe* poll_one() noexcept = 0;
  /// Takes the oldest CQEs, max_poll at most, and returns how many.
  virtual std::size_t poll(std::span<Wqe*> cqes) noexcept = 0;
  /// Poll after arming: earlier completions give no notification.
  virtual void set_notification(Notification wanted) noexcept = 0;
  virtual void resize(std::uint32_t depth) = 0;
  /// Grows the CQ for a flush, or for other CQEs that the consumer has not sized the EVD for.
  virtual void make_room(std::uint32_t depth) { resize(depth); }

  // With no lock held, for a device that moves data on the threads that poll:

  /// Before a poll.
  virtual void progress() noexcept {}
  /// The caller stops polling, to sleep.
  virtual void stop_polling() noexcept {}
};

}  // namespace dapl
