#pragma once

#include <deque>
#include <optional>

#include "test/conformance/fixture/results.hpp"

namespace dapl::test::model {

/// Events keep their order within one stream of one source, and have none between streams.
enum class Stream { software, receives, requests, connection };

/// What the model says of an event.
struct Event {
  Stream stream;
  DAT_HANDLE source;  ///< The endpoint, which may have been freed since; null for a software event.
  DAT_EVENT_NUMBER number;
  Completion completion{};  ///< Of a software event, only the cookie: its pointer.
  bool may_be_broken = false;

  static Event from(const DAT_EVENT& actual);
  [[nodiscard]] std::string describe() const;
};

/// The model of an EVD: its expected events and its state flags. Makes no DAT call.
struct EvdModel {
  /// Removes the expected event that matches `actual`. Throws unless that event may come next.
  void take(const Event& actual);

  [[nodiscard]] DAT_COUNT count() const { return static_cast<DAT_COUNT>(due.size()); }
  [[nodiscard]] int state() const {
    return (enabled ? DAT_EVD_STATE_ENABLED : DAT_EVD_STATE_DISABLED) |
           (waitable ? DAT_EVD_STATE_WAITABLE : DAT_EVD_STATE_UNWAITABLE);
  }

  /// The expected failure of each call, if any.
  [[nodiscard]] std::optional<Failure> refuses_wait(DAT_COUNT threshold) const;
  [[nodiscard]] std::optional<Failure> refuses_post() const;
  [[nodiscard]] std::optional<Failure> refuses_resize(DAT_COUNT wanted) const;

  DAT_COUNT length;
  bool enabled = true;
  bool waitable = true;
  std::deque<Event> due{};
};

}  // namespace dapl::test::model
