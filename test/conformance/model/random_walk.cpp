// Choosing steps, and comparing the provider with the model between them.

#include "test/conformance/model/random_walk.hpp"

#include <sstream>
#include <stdexcept>

#include "common/util/text.hpp"
#include "test/conformance/states.hpp"

namespace dapl::test::model {
namespace {

constexpr unsigned all_streams = DAT_EVD_SOFTWARE_FLAG | DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG;
/// The full queues of both endpoints, and a few events more.
constexpr DAT_COUNT room_for_endpoints = 4 * EndpointModel::depth + 8;

}  // namespace

Dispatcher::Dispatcher(std::string name, const Ia& ia, unsigned flags, DAT_COUNT reserve)
    : name(std::move(name)), reserve(reserve), model{.length = reserve + 3}, real(ia, flags, model.length) {}

Endpoint::Endpoint(const Ia& ia, const Pz& pz, Dispatcher& receives, Dispatcher& requests,
                   Dispatcher& connection)
    : real(ia, pz, {receives.real, requests.real, connection.real}, ep_attributes(EndpointModel::depth)),
      model(real, receives.model, requests.model, connection.model) {}

Host::Host(const std::string& name) : name(name) {
  for (const DAT_COUNT reserve : {room_for_endpoints, room_for_endpoints, 0, 0}) {
    evds.emplace_back(text("{}.evd{}", name, evds.size()), ia, all_streams, reserve);
  }
  make_endpoint(0);
  make_endpoint(1);
}

void Host::make_endpoint(std::size_t index) {
  endpoints.at(index).emplace(ia, pz, evds[0], evds[index], evds[index]);
}

void RandomWalk::run(std::size_t steps) {
  try {
    for (std::size_t taken = 0; taken < steps; ++taken) step();
    settle();
    for (Host& host : hosts_) {
      for (Dispatcher& evd : host.evds) {
        for (DAT_COUNT left = evd.model.count(); left >= 0; --left) dequeue(evd);
      }
      expect(!host.requests.dequeue(), "no further request");
      expect(!Evd(host.ia).dequeue(), "no asynchronous event");
    }
  } catch (const std::exception& difference) {
    throw std::runtime_error(text("{}{}\nTo repeat: DAPL_MODEL_SEED={} DAPL_MODEL_STEPS={}", trace_,
                                  difference.what(), seed_, steps));
  }
}

void RandomWalk::step() {
  for (Host& each : hosts_) {
    for (Dispatcher& evd : each.evds) {
      while (evd.model.count() > evd.model.length - evd.reserve) dequeue(evd);
    }
  }

  using Work = EndpointModel::Work;
  Host& host = hosts_.at(below(2));
  const std::size_t index = below(2);
  Dispatcher& evd = host.evds[below(host.evds.size())];
  const std::pair<std::size_t, std::function<void()>> weighted_steps[] = {
      {10, [&] { connect(host, index); }},
      {12, [&] { answer(); }},
      {3, [&] { reserve_or_release(host, index); }},
      {4, [&] { disconnect(host, index); }},
      {10, [&] { reset(host, index); }},
      {2, [&] { modify(host, index); }},
      {1, [&] { replace(host, index); }},
      {12, [&] { post(host, index, Work::receive); }},
      {12, [&] { post(host, index, Work::send); }},
      {8, [&] { post(host, index, Work::rdma); }},
      {1, [&] { post(host, index, Work::rdma_with_wrong_key); }},
      {4, [&] { dequeue(evd); }},
      {5, [&] { wait(evd); }},
      {8, [&] { post_software_event(host, evd); }},
      {3, [&] { resize(evd); }},
      {3, [&] { toggle_state(evd); }},
      {2, [&] { modify_cno(host); }},
      {2, [&] { take_trigger(host); }}};
  std::size_t total = 0;
  for (const auto& each : weighted_steps) total += each.first;
  std::size_t choice = below(total);
  for (const auto& [weight, take_step] : weighted_steps) {
    if (choice < weight) return take_step();
    choice -= weight;
  }
}

bool RandomWalk::matches_model(const char* call, const std::string& details, DAT_RETURN result,
                               std::optional<Failure> refusal) {
  const char* type = "";
  const char* subtype = "";
  dat_strerror(result, &type, &subtype);
  const char* outcome = result == DAT_SUCCESS ? "ok" : type;
  trace_ += text("{} {}: {} {}\n", call, details, outcome, subtype);
  seen_.insert(text("{}: {}", call, outcome));
  if (!refusal) {
    expect(result == DAT_SUCCESS, "success");
  } else if (result != *refusal) {
    throw_expected((std::ostringstream() << *refusal).str());
  }
  return !refusal;
}

void RandomWalk::settle() {
  for (Host& host : hosts_) {
    for (std::size_t index = 0; index < host.endpoints.size(); ++index) settle(host, index);
  }
  for (Host& host : hosts_) {
    for (Dispatcher& evd : host.evds) settle(evd);
  }
}

void RandomWalk::settle(Host& host, std::size_t index) {
  Endpoint& endpoint = host.endpoints.at(index).value();
  const EndpointModel& model = endpoint.model;
  Ep::Status status{};
  DAT_COUNT receives = 0;
  const bool caught_up = spin_until([&] {
    // Some devices report a failed request promptly only if its own end is polled.
    for (const auto& peer : other(host).endpoints) static_cast<void>(peer.value().real.status());
    status = endpoint.real.status();
    must(dat_ep_recv_query(endpoint.real, &receives, nullptr));
    return status.state == model.state() && receives == model.receives() &&
           status.receives_idle == (model.receives() == 0) && status.requests_idle == (model.requests() == 0);
  });
  if (!caught_up) {
    throw_expected(text("{}{} to be {} with {} receives and {} requests, not {} with {} and {}", host.name,
                        index, state_info(model.state()).name, model.receives(), model.requests(),
                        state_info(status.state).name, receives, status.requests_idle ? "none" : "some"));
  }
  seen_.insert(state_info(model.state()).name);
  endpoint.receive_slots = model.receives();
  endpoint.request_slots = model.requests();
}

void RandomWalk::settle(Dispatcher& evd) {
  const DAT_EVD_PARAM actual = evd.real.query();
  const EvdModel& model = evd.model;
  if (actual.evd_qlen != model.length || actual.evd_state != model.state() ||
      (actual.cno_handle != DAT_HANDLE_NULL) != evd.on_cno) {
    throw_expected(text("{} to have its length, state and CNO", evd.name));
  }
  if (model.count() == model.length) return;  // Only software events fill an EVD, and they are never late.

  // A wait for one event too many counts them, and takes none.
  if (!model.waitable) must(dat_evd_clear_unwaitable(evd.real));
  DAT_COUNT count = 0;
  DAT_EVENT event{};
  DAT_RETURN result = DAT_SUCCESS;
  spin_until([&] {
    result = dat_evd_wait(evd.real, 0, model.count() + 1, &event, &count);
    return result != of_type(DAT_TIMEOUT_EXPIRED) || count == model.count();
  });
  if (result != of_type(DAT_TIMEOUT_EXPIRED) || count != model.count()) {
    throw_expected(text("{} events on {}, not {}", model.count(), evd.name, count + (result == 0 ? 1 : 0)));
  }
  if (!model.waitable) must(dat_evd_set_unwaitable(evd.real));
}

}  // namespace dapl::test::model
