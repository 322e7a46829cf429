#include "test/traffic/planner.hpp"

#include <algorithm>
#include <deque>

#include "test/traffic/schedule.hpp"
#include "test/traffic/transfers.hpp"

namespace dapl::test::traffic {
namespace {

/// Chooses what happens in a round: patterns of traffic, the binds and unbinds of RMRs, and how each
/// connection ends.
class Planner {
 public:
  Planner(std::uint64_t seed, bool soft_device)
      : random_(seed), mix_(Mix::draw(random_, soft_device)), plan_(draw_layout(random_, mix_)) {
    for (std::size_t connection = 0; connection < mix_.connections; ++connection) {
      open_.push_back(connection);
      for (const std::size_t side : {0U, 1U}) {
        const EndpointId id{side, connection};
        initiators_.push_back({{random_, mix_, schedule_.endpoint(id), schedule_.endpoint(id.peer())}});
      }
    }
  }

  Plan make() && {
    // Some patterns post nothing, so the iterations have a bound of their own.
    for (std::size_t iteration = 0; iteration < mix_.requests && !is_budget_used(); ++iteration) {
      add_pattern(draw_initiator());
      if (open_.size() > 1 && random_.below(mix_.requests) < 8) end_connection(draw_initiator());
    }
    const std::size_t left_to_the_process = random_.percent(35) ? random_.between(1, open_.size()) : 0;
    while (open_.size() > left_to_the_process) end_connection(draw_initiator());
    if (!open_.empty()) end_process();
    for (const EndpointId id : left_connected_)
      schedule_.add(id.side, {Action::disconnect_abruptly, id.connection});
    for (const std::size_t side : {0U, 1U}) schedule_.resume_peer(side);
    return std::move(plan_);
  }

 private:
  struct Initiator {
    TransferModel transfers;
    std::optional<Window> window{};  ///< The peer's RMR, while its key may be used.
    std::size_t binds_end = 0;       ///< One past its own last bind.
  };
  Initiator& initiator(EndpointId id) { return initiators_[2 * id.connection + id.side]; }
  std::size_t posted(EndpointId id) { return schedule_.endpoint(id).requests.size(); }
  [[nodiscard]] bool may_post(EndpointId id) const { return !mix_.passive_target || id.side == 0; }

  EndpointId draw_initiator() { return {mix_.passive_target ? 0 : random_.below(2), random_.one_of(open_)}; }

  bool is_budget_used() {
    std::size_t bytes = 0;
    for (const ProcessPlan& process : plan_.sides) {
      for (const EndpointPlan& endpoint : process.endpoints) bytes += endpoint.request_area;
    }
    return requests_ >= mix_.requests || bytes >= mix_.bytes;
  }

  /// How many transfers of up to `length` make a run that leaves room for others.
  std::size_t draw_count(std::size_t most, std::size_t length) {
    return random_.log_uniform(std::clamp<std::size_t>(mix_.bytes / 2 / (length + 1), 1, most));
  }

  // Traffic.

  void add_pattern(EndpointId id) {
    if (random_.percent(mix_.windows)) change_window(id);
    if (random_.percent(10)) maybe_stop_peer(id.side);
    if (random_.percent(2)) pause(random_.below(2), 3000);
    if (random_.percent(5)) synchronize(id.side);
    if (random_.percent(25)) return ping_pong(id);
    if (random_.percent(40)) post_receives_early(id.peer());
    burst(id, 2 * schedule_.endpoint(id).request_depth);
    if (random_.percent(30)) await_delivery(id);
    if (random_.percent(40)) schedule_.await_requests(id, random_.between(0, posted(id)));
  }

  void transfer(EndpointId id, Opcode opcode, std::size_t length, bool may_forward = true) {
    Initiator& own = initiator(id);
    if (opcode == Opcode::send) length = std::min(length, schedule_.message_limit(id));
    WorkRequest request = own.transfers.make(opcode, length, random_.percent(70) ? own.window : std::nullopt);
    request.forwarded = may_forward && request.is_read() && random_.percent(10);
    const std::size_t index = schedule_.post_request(id, std::move(request));
    ++requests_;

    const WorkRequest& read = schedule_.endpoint(id).requests[index];
    if (!read.forwarded) return;
    const bool sends =
        !mix_.passive_target && read.data.size() <= schedule_.message_limit(id) && random_.percent(50);
    schedule_.post_request(id, own.transfers.forward(sends ? Opcode::send : Opcode::write, read));
  }

  void random_transfer(EndpointId id) {
    const Opcode opcode = random_.one_of(mix_.opcodes);
    transfer(id, opcode, mix_.draw_length(random_, mix_.longest));
  }

  /// The lengths of a run: all alike, or each in turn, so that no edge is stepped over.
  auto draw_lengths() {
    const std::size_t first = mix_.draw_length(random_, mix_.longest);
    return [first, step = random_.below(2), limit = mix_.longest + 1](std::size_t i) {
      return (first + step * i) % limit;
    };
  }

  /// Posts without a pause, either one operation or all.
  void burst(EndpointId id, std::size_t most) {
    const bool alike = random_.percent(40);
    const Opcode opcode = random_.one_of(mix_.opcodes);
    const auto length = draw_lengths();
    const std::size_t count = draw_count(most, alike ? length(0) : mix_.longest / 4);
    for (std::size_t i = 0; i < count; ++i) {
      if (alike) {
        transfer(id, opcode, length(i));
      } else {
        random_transfer(id);
      }
    }
  }

  void ping_pong(EndpointId id) {
    const Opcode opcode = random_.one_of(mix_.opcodes);
    const auto length = draw_lengths();
    const std::size_t count = draw_count(1 + mix_.requests / 8, length(0));
    for (std::size_t i = 0; i < count; ++i) {
      if (opcode == Opcode::send) post_receives_early(id.peer(), 2);
      transfer(id, opcode, length(i));
      if (!await_delivery(id)) schedule_.await_requests(id, posted(id));
      if (may_post(id.peer())) id = id.peer();
    }
  }

  void post_receives_early(EndpointId id, std::size_t most = SIZE_MAX) {
    most = std::min(most, schedule_.free_receive_slots(id));
    if (!may_post(id) || most == 0) return;
    const auto& receives = schedule_.endpoint(id).receives;
    const std::size_t messages = schedule_.endpoint(id.peer()).messages.size();
    const std::size_t count = draw_count(most, mix_.longest);
    while (receives.size() < messages + count && schedule_.free_receive_slots(id) != 0) {
      schedule_.post_receive(id);
    }
  }

  /// The peer waits for the last request, if that is one that it can notice.
  bool await_delivery(EndpointId id) {
    const EndpointPlan& own = schedule_.endpoint(id);
    if (own.requests.back().exclusive) {
      schedule_.watch(id, own.requests.size() - 1);
      return true;
    }
    if (!own.requests.back().takes_receive() || schedule_.endpoint(id.peer()).uses_srq) return false;
    schedule_.await_receives(id.peer(), own.messages.size());
    return true;
  }

  void pause(std::size_t side, std::size_t most_microseconds) {
    schedule_.add(side, {Action::pause, 0, random_.log_uniform(most_microseconds)});
  }

  /// The other side waits until `side` has come this far.
  void synchronize(std::size_t side) {
    schedule_.signal(side);
    schedule_.await_signal(other(side));
  }

  static Stopper stopper_of(std::size_t side) { return side == 0 ? Stopper::side_0 : Stopper::side_1; }

  /// Only one side of a round may stop its peer, or both could end up stopped.
  void maybe_stop_peer(std::size_t side) {
    if (mix_.stopper == stopper_of(side)) schedule_.stop_peer(side);
  }

  // RMRs. `user` is the endpoint whose requests go through the window, and its peer owns the window.

  void change_window(EndpointId user) {
    if (initiator(user).window && random_.percent(60)) return withdraw_window(user);
    if (initiator(user).window) finish_with_window(user);
    const EndpointId owner = user.peer();
    const Window window = initiator(user).transfers.draw_window();
    post_bind(owner, {.opcode = Opcode::bind, .window = window});
    if (schedule_.endpoint(user).uses_srq || random_.percent(30)) {
      await_binds(owner);
      synchronize(owner.side);
    } else {  // As when the next send carries the key.
      transfer(owner, Opcode::send, mix_.draw_length(random_, 64));
      await_delivery(owner);
    }
    initiator(user).window = window;
  }

  void withdraw_window(EndpointId user) {
    const EndpointPlan& owner = schedule_.endpoint(user.peer());
    const bool can_invalidate = !owner.uses_srq && (mix_.soft_device || owner.rmr_scope == DAT_RMR_SCOPE_EP);
    if (can_invalidate && random_.percent(50)) {
      const std::size_t length = mix_.draw_length(random_, schedule_.message_limit(user));
      schedule_.post_request(user, initiator(user).transfers.make(Opcode::send_invalidate, length, {}));
      await_delivery(user);
    } else {
      finish_with_window(user);
      post_bind(user.peer(), {.opcode = Opcode::unbind});
    }
    initiator(user).window.reset();
  }

  /// An unbind acts when it is posted, so the user must be done before that.
  void finish_with_window(EndpointId user) {
    schedule_.await_requests(user, posted(user));
    synchronize(user.side);
  }

  void post_bind(EndpointId owner, WorkRequest bind) {
    await_binds(owner);
    // Soft-RoCE runs a bind again when it retransmits an earlier request.
    if (!mix_.soft_device) schedule_.await_requests(owner, posted(owner));
    initiator(owner).binds_end = schedule_.post_request(owner, std::move(bind)) + 1;
  }

  void await_binds(EndpointId owner) { schedule_.await_requests(owner, initiator(owner).binds_end); }

  // Teardown. Each connection ends once, and nothing is awaited on it afterwards.

  void end_connection(EndpointId id) {
    std::erase(open_, id.connection);
    if (initiator(id).window && random_.percent(30)) return use_stale_key(id);
    if (random_.percent(50)) id = id.peer();
    using enum Action;
    const Action action =
        random_.one_of({disconnect_gracefully, disconnect_gracefully, disconnect_abruptly, free_endpoint,
                        free_request_area, free_receive_area, free_target_area, free_target_area});
    if (action == free_target_area) await_binds(id);
    const bool takes_target = action == free_target_area || action == free_endpoint;
    if (takes_target && can_start_long_copy(id) && random_.percent(80)) {
      start_long_copy(id);
    } else if (action <= free_endpoint && !mix_.passive_target && random_.percent(40)) {
      start_unread_sends(id);
    } else {
      start_traffic(id);
    }
    if (action == disconnect_gracefully) schedule_.supply_receives(id);
    if (random_.percent(50)) maybe_stop_peer(id.side);
    schedule_.add(id.side, {action, id.connection});
    post_after_peer_ends(id.peer());
    // Freeing memory breaks the connection only if something then needs it.
    if (action >= free_request_area) left_connected_.push_back(id);
  }

  void end_process() {
    const std::size_t side = random_.below(2);
    const Action action = random_.one_of({Action::close_ia, Action::exit, Action::kill_peer});
    for (const std::size_t connection : open_) start_traffic({side, connection});
    const EndpointId last{side, open_.back()};
    if (can_start_long_copy(last) && random_.percent(40)) {
      start_long_copy(last);
    } else if (!mix_.passive_target && random_.percent(50)) {
      start_unread_sends(last);
    }
    if (random_.percent(50)) maybe_stop_peer(side);
    if (action == Action::exit) schedule_.resume_peer(side);
    schedule_.add(side, {action});
    for (const std::size_t connection : open_) post_after_peer_ends({other(side), connection});
  }

  /// Sets traffic going both ways, so that the coming teardown by `id` falls in the middle of it.
  void start_traffic(EndpointId id) {
    const EndpointId peer = id.peer();
    const bool has_room = open_.size() < 4 || random_.percent(30);
    const bool peer_posts = may_post(peer) && has_room && random_.percent(80);
    const bool own_posts = may_post(id) && has_room && random_.percent(80);
    if (peer_posts) {
      post_receives_early(id);
      if (random_.percent(50)) random_transfer(peer);
    }
    if (random_.percent(60) || mix_.passive_target) schedule_.await_requests(peer, posted(peer));
    if (own_posts) burst(id, schedule_.endpoint(id).request_depth);
    schedule_.signal(peer.side);
    if (peer_posts) burst(peer, schedule_.endpoint(peer).request_depth);
    schedule_.await_signal(id.side);
    if (own_posts && random_.percent(50)) burst(id, schedule_.endpoint(id).request_depth);
    if (random_.percent(40)) {
      schedule_.await_requests(id, posted(id));  // Whatever has completed must then arrive.
    } else if (random_.percent(70)) {
      pause(id.side, 300);
    }
  }

  [[nodiscard]] bool can_start_long_copy(EndpointId id) const {
    return may_post(id.peer()) && mix_.connections <= 4 && mix_.longest >= 65536;
  }

  /// As start_traffic(), but the teardown falls inside one long access of the peer's to the memory of `id`.
  void start_long_copy(EndpointId id) {
    const EndpointId peer = id.peer();
    const Opcode opcode = random_.percent(80) ? Opcode::write : Opcode::read;
    const std::size_t length = std::min<std::size_t>(mix_.longest, 1 << 20U);
    const std::size_t key = random_.below(mix_.keys);
    const auto post = [&] {
      WorkRequest request = initiator(peer).transfers.make(opcode, length, std::nullopt);
      request.remote.key = key;
      schedule_.post_request(peer, std::move(request));
    };
    post();  // The first use of a key may take another path than the later ones.
    schedule_.await_requests(peer, posted(peer));
    synchronize(id.side);
    const std::size_t first = posted(peer);
    for (std::size_t i = 0; i < std::min<std::size_t>(3, schedule_.endpoint(peer).request_depth); ++i) post();
    schedule_.await_post(peer, first);
    pause(id.side, 200);
  }

  /// As start_traffic(), but the teardown follows sends that may have completed while the peer was stopped.
  void start_unread_sends(EndpointId id) {
    schedule_.await_requests(id, posted(id));
    post_receives_early(id.peer());
    synchronize(other(id.side));
    pause(id.side, 2000);
    if (mix_.stopper == Stopper::nobody) mix_.stopper = stopper_of(id.side);
    maybe_stop_peer(id.side);
    for (std::size_t left = draw_count(schedule_.free_request_slots(id), mix_.longest / 4); left != 0;
         --left) {
      transfer(id, Opcode::send, mix_.draw_length(random_, mix_.longest));
    }
    pause(id.side, 2000);
    schedule_.add(id.side, {Action::drain});
  }

  /// `id` goes on posting after its peer has ended the connection.
  void post_after_peer_ends(EndpointId id) {
    if (!may_post(id)) return;
    const std::size_t count = std::min(random_.below(4), schedule_.free_request_slots(id));
    for (std::size_t i = 0; i < count; ++i) {
      Opcode opcode = random_.one_of(mix_.opcodes);
      // On verbs, any other opcode would bring an await with it.
      if (!mix_.soft_device && opcode != Opcode::send) opcode = Opcode::write;
      transfer(id, opcode, mix_.draw_length(random_, mix_.longest), false);
    }
    post_receives_early(id, 2);
  }

  void use_stale_key(EndpointId user) {
    const std::optional<Window> window = initiator(user).window;
    withdraw_window(user);
    await_binds(user.peer());
    synchronize(other(user.side));
    const Opcode opcode = random_.one_of({Opcode::write, Opcode::read, Opcode::fetch_add});
    // A request of no length has no key to check.
    const std::size_t length = 1 + mix_.draw_length(random_, mix_.longest);
    WorkRequest request = initiator(user).transfers.make(opcode, length, window);
    request.stale_key = true;
    schedule_.await_requests(user, schedule_.post_request(user, std::move(request), true) + 1);
  }

  Random random_;
  Mix mix_;
  Plan plan_;
  Schedule schedule_{random_, mix_, plan_};
  std::deque<Initiator> initiators_;
  std::vector<std::size_t> open_;
  std::vector<EndpointId> left_connected_;
  std::size_t requests_ = 0;
};

}  // namespace

Plan make_plan(std::uint64_t seed, bool soft_device) { return Planner(seed, soft_device).make(); }

}  // namespace dapl::test::traffic
