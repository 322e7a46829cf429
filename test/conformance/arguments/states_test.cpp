// Every call that depends on an endpoint's state, in every state that forbids it.

#include "test/conformance/states.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

constexpr DAT_EP_STATE unconnected = DAT_EP_STATE_UNCONNECTED;
constexpr DAT_EP_STATE reserved = DAT_EP_STATE_RESERVED;
constexpr DAT_EP_STATE passive = DAT_EP_STATE_PASSIVE_CONNECTION_PENDING;
constexpr DAT_EP_STATE tentative = DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING;
constexpr DAT_EP_STATE active = DAT_EP_STATE_ACTIVE_CONNECTION_PENDING;
constexpr DAT_EP_STATE completing = DAT_EP_STATE_COMPLETION_PENDING;
constexpr DAT_EP_STATE connected = DAT_EP_STATE_CONNECTED;
constexpr DAT_EP_STATE disconnecting = DAT_EP_STATE_DISCONNECT_PENDING;
constexpr DAT_EP_STATE disconnected = DAT_EP_STATE_DISCONNECTED;

/// All that the calls need besides the endpoint, so that only its state can make them fail.
struct EpStateFixture : Listening {
  EpStateFixture() {
    client.ep.connect(psp.destination());
    server.requests.request().accept(server.ep);
    client.await_established();
    server.await_established();
    requester.connect(own_psp.destination());
    request = client.requests.request();
  }

  void check_refusals(Ep& ep, DAT_EP_STATE state);

  Psp own_psp{client.ia, client.requests};
  Ep requester = server.new_ep();
  Request request{};
  Ep idle = client.new_ep();
  Region local{client, 8};
  Region remote{server, 8, all_rights_and_atomics};
  Rmr rmr{client.pz};
  SpareQualifier spare;
};

void EpStateFixture::check_refusals(Ep& ep, DAT_EP_STATE state) {
  const Destination to = psp.destination();
  const DAT_EP_PARAM before = ep.query();
  const Ep::Status work_before = ep.status();
  const auto duplicate = [](const Ep& made, const Ep& model) {
    return dat_ep_dup_connect(made, model, DAT_TIMEOUT_INFINITE, 0, nullptr, DAT_QOS_BEST_EFFORT);
  };
  const auto modify = [&](DAT_EP_PARAM_MASK field) { return dat_ep_modify(ep, field, &before); };
  DAT_RSP_HANDLE rsp = DAT_HANDLE_NULL;

  using States = std::vector<DAT_EP_STATE>;
  const States for_requests{connected, disconnected};
  const States for_changes{unconnected, tentative, reserved, passive};
  const States once_connecting{active, completing, connected, disconnecting, disconnected};
  const std::tuple<const char*, States, std::function<DAT_RETURN()>> calls[] = {
      {"send", for_requests, [&] { return ep.try_send({}); }},
      {"send with invalidate", for_requests, [&] { return ep.try_send_invalidating({}, 1); }},
      {"write", for_requests, [&] { return ep.try_write({local.local()}, remote.remote()); }},
      {"read", for_requests, [&] { return ep.try_read({local.local()}, remote.remote()); }},
      {"read to RMR", for_requests, [&] { return ep.try_read_to_rmr(local.remote(), remote.remote()); }},
      {"write with immediate", for_requests, [&] { return ep.try_write_immediate({}, remote.remote(), 1); }},
      {"add", for_requests, [&] { return ep.try_fetch_and_add(local.local(), remote.remote(), 1); }},
      {"swap", for_requests, [&] { return ep.try_compare_and_swap(local.local(), remote.remote(), 0, 1); }},
      {"bind", for_requests,
       [&] {
         return rmr.try_bind(ep, {local, local.local()});
       }},
      {"connect", {unconnected}, [&] { return ep.try_connect(to); }},
      {"common connect",
       {unconnected},
       [&] { return ep.try_common_connect(to.address.with_port(port_of(to.qualifier))); }},
      {"duplicate", {unconnected}, [&] { return duplicate(ep, client.ep); }},
      {"be duplicated", {connected}, [&] { return duplicate(idle, ep); }},
      {"reserve",
       {unconnected},
       [&] { return dat_rsp_create(client.ia, spare.value(), ep, client.requests, &rsp); }},
      {"accept", {unconnected}, [&] { return request.try_accept(ep); }},
      {"disconnect abruptly", once_connecting, [&] { return dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG); }},
      {"disconnect", once_connecting, [&] { return dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG); }},
      {"reset", {unconnected, disconnected}, [&] { return dat_ep_reset(ep); }},
      {"free",
       {unconnected, active, completing, connected, disconnecting, disconnected},
       [&] { return dat_ep_free(ep); }},
      {"modify the zone", {unconnected, tentative}, [&] { return modify(DAT_EP_FIELD_PZ_HANDLE); }},
      {"modify an EVD", for_changes, [&] { return modify(DAT_EP_FIELD_CONNECT_EVD_HANDLE); }},
      {"modify a depth", for_changes, [&] { return modify(DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS); }},
      {"modify named attributes", {unconnected}, [&] {
         return modify(DAT_EP_FIELD_EP_ATTR_NUM_PROVIDER_ATTR);
       }}};

  INFO(state_info(state).name);
  REQUIRE(before.ep_state == state);
  for (const auto& [name, allowed, call] : calls) {
    if (std::find(allowed.begin(), allowed.end(), state) != allowed.end()) continue;
    const std::string refused = name;
    if (target().is_ucm && refused == "common connect") continue;
    const DAT_RETURN result = call();
    CAPTURE(refused);
    CHECK(result == refusal_in(state));
  }
  CHECK(ep.state() == state);
  CHECK(ep.status().requests_idle == work_before.requests_idle);
  CHECK(idle.state() == unconnected);
  CHECK_FALSE(rmr.is_bound());
  CHECK(remote.untouched());
  for (Evd* evd : {&client.connections, &client.sends, &server.requests}) CHECK_FALSE(evd->dequeue());
}

TEST_CASE("a connecting endpoint's states each refuse all that they do not allow",
          "[arguments][ep][rmr][atomic][immediate][rnr]") {
  EpStateFixture fixture;
  Ep ep = fixture.client.new_ep();
  Ep peer = fixture.server.new_ep();
  fixture.check_refusals(ep, unconnected);

  ep.connect(fixture.psp.destination());
  const Request request = fixture.server.requests.request();
  fixture.check_refusals(ep, active);

  request.accept(peer);
  fixture.client.await_established();
  fixture.check_refusals(ep, connected);

  ep.send({});  // Stalls on RNR, which delays a graceful disconnect.
  ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  fixture.check_refusals(ep, disconnecting);

  ep.disconnect();
  fixture.client.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK(fixture.client.sends.completion() == flushed(0));
  fixture.check_refusals(ep, disconnected);
}

TEST_CASE("an accepting endpoint's states each refuse all that they do not allow",
          "[arguments][ep][rmr][atomic][immediate]") {
  Child requester([](const Channel& parent) {
    Side side;
    side.ep.connect(parent.receive<Destination>());
    parent.await();
  });
  EpStateFixture fixture;
  Side& side = fixture.client;
  Ep ep = side.new_ep();
  const SpareQualifier qualifier;
  const Rsp rsp(side.ia, side.requests, qualifier.value(), ep);
  fixture.check_refusals(ep, reserved);

  const Psp provider_psp(side.ia, side.requests, DAT_PSP_PROVIDER_FLAG);
  requester.channel().send(provider_psp.destination());
  const Request first = side.requests.request();
  requester.stop();  // The stopped client cannot send the RTU.
  Ep made(first.query().local_ep_handle);
  DAT_EP_PARAM zone{};
  zone.pz_handle = side.pz;
  must(dat_ep_modify(made, DAT_EP_FIELD_PZ_HANDLE, &zone));
  fixture.check_refusals(made, tentative);

  must(dat_cr_handoff(first.arrival.cr_handle, qualifier.value()));
  const Request second = side.requests.request();
  fixture.check_refusals(ep, passive);

  second.accept(ep);
  fixture.check_refusals(ep, completing);
  requester.resume();
  CHECK(side.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
}

}  // namespace
}  // namespace dapl::test
