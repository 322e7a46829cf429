#pragma once

#include <mutex>

#include "test/traffic/area.hpp"
#include "test/traffic/shared_state.hpp"

namespace dapl::test::traffic {

/// One endpoint's part of the plan and of the shared state, and its peer's.
struct EndpointContext {
  const EndpointPlan& plan;
  const EndpointPlan& peer_plan;
  EndpointState& state;
  const EndpointState& peer_state;
};

struct EndpointMemory {
  Area requests;
  Area receives;
  Area target;
};

/// Compares one endpoint's events and memory with the plan, and throws where they differ. Poisons each buffer
/// as soon as the provider has released it. Thread-safe, and makes no DAT call.
class Checker {
 public:
  Checker(const EndpointContext& context, EndpointMemory& memory);

  void before_request(std::size_t index);
  void after_request(std::size_t index);
  void before_receive();
  void freeze(Area& area);

  void on_request(std::size_t index, const DAT_EVENT& event);
  void on_receive(std::size_t index, const DAT_EVENT& event);
  void on_shared_receive(const DAT_EVENT& event, Area& area, const SgList& buffer);
  void on_connection_event(DAT_EVENT_NUMBER event);
  /// Whether the last bytes of the peer's exclusive write have come, and so all before them must have.
  bool sees_write(std::size_t index);

  /// How many events are still to come before the first `count` have completed.
  std::size_t request_events_until(std::size_t count);
  std::size_t receive_events_until(std::size_t count);
  bool has_ended();
  [[nodiscard]] bool is_disrupted() const { return disruption() != Disruption::none; }

  /// Once the connection has ended and its events are taken.
  void expect_all_completed();
  /// Once the IA is closed, which drops the events.
  void abandon_work();
  /// Once the peer has finished too.
  void check_outcome();

 private:
  [[nodiscard]] Disruption disruption() const;
  void expect_allowed_failure(DAT_DTO_COMPLETION_STATUS status) const;
  void complete_suppressed(std::size_t end);
  void complete_request(bool succeeded);
  void complete_receive(const DAT_EVENT& event, Area& area, const SgList& buffer);
  void expect_writes(std::size_t end);
  void expect_sends_arrived() const;
  void expect_target();

  const EndpointContext context_;
  EndpointMemory& memory_;
  std::mutex mutex_;
  std::size_t completed_requests_ = 0;
  std::size_t posted_receives_ = 0;
  std::size_t completed_receives_ = 0;
  std::size_t messages_ = 0;       ///< Received with success.
  std::size_t seen_requests_ = 0;  ///< The peer's exclusive writes among these are checked and poisoned.
  bool ended_ = false;
  bool abandoned_ = false;
};

}  // namespace dapl::test::traffic
