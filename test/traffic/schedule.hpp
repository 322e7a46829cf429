#pragma once

#include "test/traffic/mix.hpp"

namespace dapl::test::traffic {

struct EndpointId {
  std::size_t side;
  std::size_t connection;

  [[nodiscard]] EndpointId peer() const { return {other(side), connection}; }
};

/// Writes the steps of both processes in one order, in which nothing waits for what comes later. So however
/// the two then interleave, neither can wait for ever, and a wait that does not end is the product's fault.
///
/// Each call first adds what it depends on: the awaits that free a slot, or the receives that sends need.
class Schedule {
 public:
  Schedule(Random& random, const Mix& mix, Plan& plan);

  EndpointPlan& endpoint(EndpointId id) { return plan_.sides.at(id.side).endpoints[id.connection]; }

  /// Returns the request's index. Chooses the completion flags at random, unless the request must give an
  /// event.
  std::size_t post_request(EndpointId id, WorkRequest request, bool must_give_event = false);
  void post_receive(EndpointId id);
  /// Posts the peer's receives for all that `id` has sent.
  void supply_receives(EndpointId id);
  [[nodiscard]] std::size_t free_request_slots(EndpointId id);
  [[nodiscard]] std::size_t free_receive_slots(EndpointId id);
  /// The most that the next send may have.
  [[nodiscard]] std::size_t message_limit(EndpointId id);

  /// Awaits at least the first `count` completions.
  void await_requests(EndpointId id, std::size_t count);
  void await_receives(EndpointId id, std::size_t count);
  /// The peer polls its memory for this exclusive write.
  void watch(EndpointId id, std::size_t request);

  /// The peer waits until the call that posts this request is about to be made.
  void await_post(EndpointId id, std::size_t request);

  void signal(std::size_t side);
  /// Awaits the other side's latest signal.
  void await_signal(std::size_t side);
  /// The peer stays stopped until the next step of `side` that needs it.
  void stop_peer(std::size_t side);
  void resume_peer(std::size_t side);
  /// A step that needs nothing of the peer.
  void add(std::size_t side, Step step) { plan_.sides.at(side).steps.push_back(step); }

 private:
  struct Progress {
    std::size_t awaited_requests = 0;
    std::size_t awaited_receives = 0;
    std::vector<std::size_t> capacities;  ///< Of the receives.
  };
  Progress& progress(EndpointId id) { return progress_.at(id.side)[id.connection]; }

  void supply_receives(EndpointId id, std::size_t requests);
  void add_await(EndpointId id, Action action, std::size_t count, bool wakes);
  bool takes_threshold(std::size_t side, std::size_t evd);

  Random& random_;
  const Mix& mix_;
  Plan& plan_;
  std::array<std::vector<Progress>, 2> progress_;
  std::array<std::size_t, 2> signals_{};
  std::array<bool, 2> holds_peer_{};
};

}  // namespace dapl::test::traffic
