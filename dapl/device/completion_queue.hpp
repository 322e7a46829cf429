#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/util/non_copyable.hpp"
#include "dapl/device/work_request.hpp"

namespace dapl {

/// Every call is made under the lock that the CQ was created with.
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
  /// Takes the oldest completion, if there is one.
  virtual bool poll_one(Completion& completion) noexcept = 0;
  /// Takes the oldest completions, max_poll at most, and returns how many.
  virtual std::size_t poll(std::span<Completion> completions) noexcept = 0;
  /// Poll after arming: earlier completions give no notification.
  virtual void set_notification(Notification wanted) noexcept = 0;
  /// The caller stops polling, to sleep.
  virtual void stop_polling() noexcept {}
  virtual void resize(std::uint32_t depth) = 0;
  /// Grows the CQ for a flush, or for other CQEs that the consumer has not sized the EVD for.
  virtual void make_room(std::uint32_t depth) { resize(depth); }
};

}  // namespace dapl
