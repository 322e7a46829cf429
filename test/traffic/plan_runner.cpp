#include "test/traffic/plan_runner.hpp"

#include <algorithm>
#include <csignal>

#include "common/util/text.hpp"
#include "test/support/checked.hpp"
#include "test/support/peer_ordering.hpp"
#include "test/traffic/dispatchers.hpp"
#include "test/traffic/endpoint.hpp"
#include "test/traffic/failure.hpp"
#include "test/traffic/srq_server.hpp"

namespace dapl::test::traffic {
namespace {

class PlanRunner {
 public:
  PlanRunner(const Plan& plan, std::size_t side, SharedState& shared, Duration limit)
      : side_(side),
        plan_(plan.sides.at(side)),
        own_(shared.at(side)),
        peer_(shared.at(other(side))),
        limit_(limit),
        evds_(ia_, plan_, limit, [this](const DAT_EVENT& event, std::size_t evd) { handle(event, evd); }) {
    if (!plan_.srq.buffers.empty()) {
      srq_.emplace(ia_, pz_, plan, side,
                   [this](DAT_EP_HANDLE ep) -> Checker& { return endpoints_[connection_of(ep)].checker(); });
    }
    for (std::size_t i = 0; i < plan_.endpoints.size(); ++i) {
      const EndpointPlan& own = plan_.endpoints[i];
      const EndpointContext context{own, plan.sides.at(other(side)).endpoints[i], own_.endpoints.at(i),
                                    peer_.endpoints.at(i)};
      const Ep::Dispatchers evds{own.uses_srq ? srq_->evd().handle() : evds_[own.receive_evd].handle(),
                                 evds_[own.request_evd], evds_[plan_.connection_evd]};
      endpoints_.emplace_back(ia_, pz_, plan, i, context, evds, own.uses_srq ? &srq_->srq() : nullptr);
    }
  }

  void run() {
    connect();
    if (srq_) srq_->start();
    barrier(Phase::running);
    for (std::size_t step = 0; step < plan_.steps.size() && !closed_; ++step) {
      own_.step = step;
      in_context([&] { return describe(plan_, step); }, [&] { run_step(step); });
    }
    own_.step = plan_.steps.size();
    if (!closed_) tear_down();
    barrier(Phase::finished);
    for_each_endpoint([](Endpoint& endpoint) { endpoint.checker().check_outcome(); });
    if (srq_) srq_->area().expect_no_stray_write();
  }

 private:
  /// One at a time, so that both sides number them alike.
  void connect() {
    const auto established = [&] { evds_[plan_.connection_evd].wait_for(DAT_CONNECTION_EVENT_ESTABLISHED); };
    if (side_ == 0) {
      await_peer([&] { return peer_.phase >= Phase::listening; }, "the peer to listen");
      for (Endpoint& endpoint : endpoints_) {
        endpoint.ep().connect(peer_.destination);
        established();
      }
      return;
    }
    Evd requests(ia_, DAT_EVD_CR_FLAG);
    const Psp psp(ia_, requests);
    own_.destination = psp.destination();
    own_.phase = Phase::listening;
    for (Endpoint& endpoint : endpoints_) {
      requests.request().accept(endpoint.ep());
      established();
    }
  }

  void run_step(std::size_t index) {
    const Step& step = plan_.steps[index];
    Endpoint& endpoint = endpoints_[step.connection];
    switch (step.action) {
      case Action::post_request:
        return endpoint.post_request(step.number);
      case Action::post_receive:
        return endpoint.post_receive(step.number);
      case Action::await_requests:
      case Action::await_receives:
        return step.background ? await_in_background(index) : await(step);
      case Action::join:
        return background_.join();
      case Action::watch:
        return poll_until(
            [&] { return endpoint.checker().sees_write(step.number) || endpoint.checker().is_disrupted(); },
            limit_, "the write to land");
      case Action::await_post:
        return await_peer([&] { return peer_.endpoints.at(step.connection).posted > step.number; },
                          "the peer to post");
      case Action::signal:
        ordering::before_sending_to_peer();
        own_.signals = step.number;
        return;
      case Action::await_signal:
        return await_peer([&] { return peer_.signals >= step.number; }, "the peer's signal");
      case Action::pause:
        return pause(std::chrono::microseconds(step.number));
      case Action::drain:
        return evds_.drain_all();
      case Action::stop_peer:
        return signal_peer(SIGSTOP);
      case Action::resume_peer:
        return signal_peer(SIGCONT);
      case Action::disconnect_gracefully:
        return endpoint.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
      case Action::disconnect_abruptly:
        return endpoint.disconnect(DAT_CLOSE_ABRUPT_FLAG);
      case Action::free_endpoint:
        return endpoint.free_endpoint();
      case Action::free_request_area:
        return endpoint.free_request_area();
      case Action::free_receive_area:
        return endpoint.free_receive_area();
      case Action::free_target_area:
        return endpoint.free_target_area();
      case Action::close_ia:
        return close_ia();
      case Action::exit:
        announce(own_, Disruption::abrupt);
        std::exit(EXIT_SUCCESS);
      case Action::kill_peer:
        announce(peer_, Disruption::killed);
        return signal_peer(SIGKILL);
    }
  }

  void await(const Step& step) {
    Checker& checker = endpoints_[step.connection].checker();
    const EndpointPlan& plan = plan_.endpoints[step.connection];
    if (step.action == Action::await_requests) {
      evds_.take(plan.request_evd, step.mode, step.threshold,
                 [&] { return checker.request_events_until(step.number); });
    } else {
      evds_.take(plan.receive_evd, step.mode, step.threshold,
                 [&] { return checker.receive_events_until(step.number); });
    }
  }

  void await_in_background(std::size_t index) {
    background_ = std::thread([this, index] {
      or_exit(side_, [&] {
        in_context([&] { return describe(plan_, index); }, [&] { await(plan_.steps[index]); });
      });
    });
  }

  void handle(const DAT_EVENT& event, std::size_t evd) {
    const bool is_bind = event.event_number == DAT_RMR_BIND_COMPLETION_EVENT;
    if (!is_bind && event.event_number != DAT_DTO_COMPLETION_EVENT &&
        event.event_number != as_event(DAT_IB_DTO_EVENT)) {
      const std::size_t connection = connection_of(endpoint_of(event));
      return on_connection(connection,
                           [&](Endpoint& it) { it.checker().on_connection_event(event.event_number); });
    }
    const auto cookie =
        std::bit_cast<Cookie>(is_bind ? event.event_data.rmr_completion_event_data.user_cookie.as_64
                                      : event.event_data.dto_completion_event_data.user_cookie.as_64);
    expect(cookie.mark == Cookie{}.mark && cookie.connection < endpoints_.size(), "a cookie that was posted");
    const EndpointPlan& plan = plan_.endpoints[cookie.connection];
    expect(evd == (cookie.queue == Queue::requests ? plan.request_evd : plan.receive_evd),
           "a completion on its queue's EVD");
    on_connection(cookie.connection, [&](Endpoint& it) { it.on_completion(event, cookie); });
  }

  void close_ia() {
    announce(own_, Disruption::abrupt);
    for (EndpointState& endpoint : own_.endpoints) {
      // A close may free an RMR before its endpoint, and so refuse what comes in between.
      if (endpoint.window_key != 0) endpoint.announce(Disruption::access_error);
    }
    if (srq_) srq_->stop();
    must(ia_.close(DAT_CLOSE_ABRUPT_FLAG));
    closed_ = true;
    for_each_endpoint([](Endpoint& endpoint) { endpoint.freeze_memory(); });
    if (srq_) srq_->area().freeze();
    for_each_endpoint([](Endpoint& endpoint) { endpoint.checker().abandon_work(); });
    signal_peer(SIGCONT);  // The step that would have done so is never reached.
  }

  /// Every connection ends by the plan, and its event comes after all its completions.
  void tear_down() {
    evds_.take(plan_.connection_evd, WaitMode::wait, 1, [&] {
      return static_cast<std::size_t>(
          std::ranges::count_if(endpoints_, [](Endpoint& it) { return !it.checker().has_ended(); }));
    });
    evds_.drain_all();
    for_each_endpoint([](Endpoint& endpoint) { endpoint.checker().expect_all_completed(); });
    if (srq_) {
      srq_->stop();
      srq_->expect_all_returned();
    }
    for_each_endpoint([](Endpoint& endpoint) { endpoint.release(); });
    evds_.drain_all();
    Evd async_events(ia_);
    for (std::size_t i = 0; i < endpoints_.size(); ++i) {
      const auto event = async_events.dequeue();
      expect(!event || async_event_of(*event).event == DAT_ASYNC_ERROR_EP_BROKEN,
             "no overflow, and no failure of the IA");
    }
  }

  void barrier(Phase phase) {
    ordering::before_sending_to_peer();
    own_.phase = phase;
    await_peer([&] { return peer_.phase >= phase; }, "the peer to catch up");
  }

  /// Waits twice the limit, so that the peer, which knows the cause, fails first.
  void await_peer(const std::function<bool()>& holds, const char* what) const {
    poll_until(holds, 2 * limit_, what);
    ordering::after_receiving_from_peer();
  }

  /// Only shifts the two sides against each other. A sleep would be too coarse.
  void pause(std::chrono::microseconds span) const {
    const auto end = Clock::now() + span;
    poll_until([&] { return Clock::now() >= end; }, limit_, "time to pass");
  }

  /// The peer's pid cannot be reused, since the peer is not reaped before this process has ended.
  void signal_peer(int number) const { checked(kill(peer_.pid, number), "kill"); }

  static void announce(ProcessState& process, Disruption disruption) {
    for (EndpointState& endpoint : process.endpoints) endpoint.announce(disruption);
  }

  std::size_t connection_of(DAT_EP_HANDLE ep) {
    const auto found = std::ranges::find(endpoints_, ep, [](Endpoint& it) { return it.ep().handle(); });
    expect(found != endpoints_.end(), "an event to name an endpoint");
    return static_cast<std::size_t>(found - endpoints_.begin());
  }

  template <typename Body>
  void on_connection(std::size_t connection, Body body) {
    in_context([&] { return text("on connection {}", connection); }, [&] { body(endpoints_[connection]); });
  }

  template <typename Body>
  void for_each_endpoint(Body body) {
    for (std::size_t connection = 0; connection < endpoints_.size(); ++connection)
      on_connection(connection, body);
  }

  const std::size_t side_;
  const ProcessPlan& plan_;
  ProcessState& own_;
  ProcessState& peer_;
  const Duration limit_;
  Ia ia_;
  Pz pz_{ia_};
  Dispatchers evds_;
  std::optional<SrqServer> srq_;
  std::deque<Endpoint> endpoints_;
  std::thread background_;
  bool closed_ = false;
};

}  // namespace

void run_side(const Plan& plan, std::size_t side, SharedState& shared, Duration limit) {
  std::optional<PlanRunner> runner;
  or_exit(side, [&] { runner.emplace(plan, side, shared, limit).run(); });
}

}  // namespace dapl::test::traffic
