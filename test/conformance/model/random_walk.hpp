#pragma once

#include <random>
#include <set>

#include "test/conformance/fixture/connection.hpp"
#include "test/conformance/model/endpoint_model.hpp"

namespace dapl::test::model {

/// An EVD beside its model.
struct Dispatcher {
  /// `reserve` is the room kept for what endpoints may add, since overflow is not modelled.
  Dispatcher(std::string name, const Ia& ia, unsigned flags, DAT_COUNT reserve);

  std::string name;
  DAT_COUNT reserve;
  EvdModel model;
  Evd real;
  bool on_cno = false;
};

/// An endpoint beside its model.
struct Endpoint {
  Endpoint(const Ia& ia, const Pz& pz, Dispatcher& receives, Dispatcher& requests, Dispatcher& connection);

  Ep real;
  EndpointModel model;
  /// Upper bounds on the WQEs in use. The provider frees a WQE only when it reaps the completion.
  DAT_COUNT receive_slots = 0;
  DAT_COUNT request_slots = 0;
};

/// An IA with two endpoints: the first has one EVD for all its streams, and the second receives on that EVD
/// too.
struct Host {
  explicit Host(const std::string& name);
  void make_endpoint(std::size_t index);

  std::string name;
  Ia ia;
  Pz pz{ia};
  Cno cno{ia};
  bool cno_triggered = false;
  std::array<std::uint8_t, 8192> memory{};
  Lmr lmr{ia, pz, memory};
  /// Endpoints feed the first two. Only the others go on the CNO, since only their triggers are immediate.
  std::deque<Dispatcher> evds;
  std::array<std::optional<Endpoint>, 2> endpoints;
  Evd requests{ia, DAT_EVD_CR_FLAG};
  Psp psp{ia, requests};
  std::optional<SpareQualifier> rsp_qualifier;
  std::optional<Rsp> rsp;
  Endpoint* reserved = nullptr;  ///< The RSP's endpoint, until its request comes.
};

/// Makes random calls on two hosts, and compares every result, state and event with the model's.
/// The calls depend on the seed alone.
class RandomWalk {
 public:
  explicit RandomWalk(std::uint32_t seed) : seed_(seed), random_(seed) {}

  /// Takes `steps` steps, and then dequeues all events. A difference throws, with the seed and the trace.
  void run(std::size_t steps);

  [[nodiscard]] Host& host(std::size_t index) { return hosts_.at(index); }
  /// Each kind of step with each outcome that it had, such as "reset: ok", and each state that was reached.
  [[nodiscard]] const std::set<std::string>& seen() const { return seen_; }

 private:
  /// A request that has been taken from its EVD and not yet answered.
  struct Pending {
    Request request;
    Host* listener;
    Endpoint* active;    ///< Null once the client has aborted its connect.
    Endpoint* reserved;  ///< Null at a PSP.
  };

  // random_walk.cpp
  void step();
  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  Host& other(const Host& host) { return &host == hosts_.data() ? hosts_[1] : hosts_[0]; }
  /// Traces the call, and throws unless its result is the model's. True if it succeeded.
  bool matches_model(const char* call, const std::string& details, DAT_RETURN result,
                     std::optional<Failure> refusal);
  /// Waits until the provider has caught up with the model.
  void settle();
  void settle(Host& host, std::size_t index);
  static void settle(Dispatcher& evd);

  // evd_steps.cpp
  void dequeue(Dispatcher& evd);
  void wait(Dispatcher& evd);
  void post_software_event(Host& host, Dispatcher& evd);
  void resize(Dispatcher& evd);
  void toggle_state(Dispatcher& evd);
  void modify_cno(Host& host);
  void take_trigger(Host& host);
  void take(Dispatcher& evd, const DAT_EVENT& event);

  // endpoint_steps.cpp
  void connect(Host& host, std::size_t index);
  void answer();
  void accept(Pending& pending);
  void hand_off(Pending& pending);
  void await_request(Host& listener, Endpoint* active, bool at_rsp);
  void reserve_or_release(Host& host, std::size_t index);
  void post(Host& host, std::size_t index, EndpointModel::Work::Kind kind);
  void post_one(Host& host, std::size_t index, const EndpointModel::Work& work);
  void disconnect(Host& host, std::size_t index);
  void reset(Host& host, std::size_t index);
  void modify(Host& host, std::size_t index);
  void replace(Host& host, std::size_t index);
  void abandon_request(const Endpoint& active);

  std::uint32_t seed_;
  std::mt19937 random_;
  std::array<Host, 2> hosts_{Host("A"), Host("B")};
  std::optional<Pending> pending_;
  std::uint64_t next_cookie_ = 1;
  std::string trace_;
  std::set<std::string> seen_;
};

}  // namespace dapl::test::model
