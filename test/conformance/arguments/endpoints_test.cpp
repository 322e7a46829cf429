// Bad arguments to the calls that make, change and connect endpoints.

#include "test/conformance/arguments/call.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

template <typename Field>
DAT_EP_ATTR attributes_with(Field DAT_EP_ATTR::*field, Field value) {
  DAT_EP_ATTR attributes = ep_attributes();
  attributes.*field = value;
  return attributes;
}

/// The checks that dat_ep_create and dat_ep_create_with_srq share.
template <typename Create>
Create& check_parts(Create&& create, const Side& side) {
  const auto bad_receives = bad_handle(DAT_INVALID_HANDLE_EVD_RECV);
  const auto bad_requests = bad_handle(DAT_INVALID_HANDLE_EVD_REQUEST);
  const auto bad_connection = bad_handle(DAT_INVALID_HANDLE_EVD_CONN);
  return create.template handle<1>(kind::ia)
      .template handle<2>(kind::pz, Null::allowed)
      .template handle<3>(kind::evd, bad_receives, Null::allowed)
      .template refuses<3>({side.connections}, bad_receives)
      .template handle<4>(kind::evd, bad_requests, Null::allowed)
      .template refuses<4>({side.connections}, bad_requests)
      .template handle<5>(kind::evd, bad_connection, Null::allowed)
      .template refuses<5>({side.sends}, bad_connection);
}

TEST_CASE("the calls that make an endpoint check their arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  const Side& side = s.own;
  const DAT_EP_ATTR good = ep_attributes();
  const DAT_EP_ATTR service = attributes_with(&DAT_EP_ATTR::service_type, unknown<DAT_SERVICE_TYPE>());
  const DAT_EP_ATTR depth = attributes_with(&DAT_EP_ATTR::max_request_dtos, -1);
  const DAT_EP_ATTR segments = attributes_with(&DAT_EP_ATTR::max_request_iov, INT32_MAX);
  check_parts(CALL(dat_ep_create, side.ia, side.pz, side.receives, side.sends, side.connections, &good,
                   &s.out.handle),
              side)
      .refuses<6>({&service})
      .succeeds();
  check_parts(CALL(dat_ep_create_with_srq, side.ia, side.pz, side.receives, side.sends, side.connections,
                   s.srq, &good, &s.out.handle),
              side)
      .refuses<3>({DAT_HANDLE_NULL}, bad_handle(DAT_INVALID_HANDLE_EVD_RECV))
      .handle<6>(kind::srq)
      .refuses<7>({&service, &depth, &segments})
      .needs<8>()
      .succeeds();
}

TEST_CASE("the calls that change an endpoint check their arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  const Ep& ep = s.new_ep();
  CALL(dat_ep_get_status, ep, &s.out.state, nullptr, nullptr).handle<1>(kind::ep).succeeds();
  CALL(dat_ep_recv_query, ep, &s.out.count, nullptr).handle<1>(kind::ep).succeeds();
  CALL(dat_ep_set_watermark, ep, 5, 9).handle<1>(kind::ep).refuses<2>({-2}).refuses<3>({-2}).succeeds();
  CALL(dat_ep_reset, ep).handle<1>(kind::ep).succeeds();

  // Every field differs from the endpoint's, so a change that was made in part would show.
  const Pz zone(s.own.ia);
  const Evd evd(s.own.ia, DAT_EVD_DEFAULT_FLAG);
  DAT_EP_PARAM good{};
  good.pz_handle = zone;
  good.recv_evd_handle = good.request_evd_handle = good.connect_evd_handle = evd;
  good.ep_attr = ep_attributes(3);
  const DAT_EP_PARAM_MASK mask = DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_RECV_EVD_HANDLE |
                                 DAT_EP_FIELD_REQUEST_EVD_HANDLE | DAT_EP_FIELD_CONNECT_EVD_HANDLE |
                                 DAT_EP_FIELD_EP_ATTR_ALL;
  auto modify = CALL(dat_ep_modify, ep, mask, &good);
  const auto refuses = [&](const auto& corrupt, Failure wanted) {
    DAT_EP_PARAM bad = good;
    corrupt(bad);
    static_cast<void>(modify.refuses<3>({&bad}, wanted));
  };

  for (const auto field :
       {&DAT_EP_ATTR::max_recv_dtos, &DAT_EP_ATTR::max_request_dtos, &DAT_EP_ATTR::max_recv_iov,
        &DAT_EP_ATTR::max_request_iov, &DAT_EP_ATTR::max_rdma_read_in, &DAT_EP_ATTR::max_rdma_read_out}) {
    refuses([&](DAT_EP_PARAM& bad) { bad.ep_attr.*field = -1; }, bad_argument(3));
  }
  refuses([](DAT_EP_PARAM& bad) { bad.ep_attr.recv_completion_flags = DAT_COMPLETION_SUPPRESS_FLAG; },
          bad_argument(3));

  refuses([](DAT_EP_PARAM& bad) { bad.ep_attr.srq_soft_hw = -2; }, bad_argument(3));
  refuses([](DAT_EP_PARAM& bad) { bad.ep_attr.service_type = DAT_SERVICE_TYPE_EXTENSION_BASE; },
          bad_argument(2));

  const auto refuses_invalid_handles = [&](DAT_HANDLE DAT_EP_PARAM::*field, DAT_HANDLE_TYPE type,
                                           DAT_RETURN_SUBTYPE role) {
    auto invalid_handles = s.invalid_handles(type, true);
    invalid_handles.emplace_back("an EVD for other streams", s.evd);
    for (const auto& invalid : invalid_handles) {
      INFO(invalid.first);
      refuses([&](DAT_EP_PARAM& bad) { bad.*field = invalid.second; }, bad_handle(role));
    }
  };
  refuses_invalid_handles(&DAT_EP_PARAM::pz_handle, kind::pz, DAT_INVALID_HANDLE_PZ);
  refuses_invalid_handles(&DAT_EP_PARAM::recv_evd_handle, kind::evd, DAT_INVALID_HANDLE_EVD_RECV);
  refuses_invalid_handles(&DAT_EP_PARAM::request_evd_handle, kind::evd, DAT_INVALID_HANDLE_EVD_REQUEST);
  refuses_invalid_handles(&DAT_EP_PARAM::connect_evd_handle, kind::evd, DAT_INVALID_HANDLE_EVD_CONN);

  modify.handle<1>(kind::ep)
      .refuses<2>({mask | DAT_EP_FIELD_IA_HANDLE, mask | DAT_EP_FIELD_EP_STATE, mask | DAT_EP_FIELD_COMM,
                   mask | DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR, mask | DAT_EP_FIELD_LOCAL_PORT_QUAL,
                   mask | DAT_EP_FIELD_REMOTE_IA_ADDRESS_PTR, mask | DAT_EP_FIELD_REMOTE_PORT_QUAL,
                   mask | DAT_EP_FIELD_SRQ_HANDLE, mask | (DAT_EP_FIELD_ALL + 1)})
      .needs<3>()
      .succeeds();
}

TEST_CASE("the calls that connect check their arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  const DAT_COUNT most = s.own.ia.provider_attributes().max_private_data_size;
  std::string data(static_cast<std::size_t>(most) + 1, 'x');
  const auto unsupported = error(DAT_MODEL_NOT_SUPPORTED);
  const auto check_arrival = [&] { CHECK(s.peer.requests.request().private_data() == data.substr(1)); };
  Destination to = s.listener.destination();

  CALL(dat_ep_connect, s.new_ep(), to.address.get(), to.qualifier, DAT_TIMEOUT_INFINITE, most, data.data(),
       DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG)
      .handle<1>(kind::ep)
      .refuses<8>({DAT_CONNECT_MULTIPATH_REQUIRED_FLAG}, unsupported)
      .succeeds();
  check_arrival();

  CALL(dat_ep_dup_connect, s.new_ep(), s.own.ep, DAT_TIMEOUT_INFINITE, most, data.data(), DAT_QOS_BEST_EFFORT)
      .handle<1>(kind::ep)
      .handle<2>(kind::ep)
      .refuses<3>({0})
      .refuses<4>({-1, most + 1})
      .needs<5>()
      .refuses<6>({DAT_QOS_PREMIUM}, unsupported)
      .succeeds();
  check_arrival();

  CALL(dat_ep_disconnect, s.own.ep, DAT_CLOSE_ABRUPT_FLAG).handle<1>(kind::ep).succeeds();
}

TEST_CASE("a common connect checks its arguments", "[arguments][csp][rmr][srq]") {
  SampleObjects s;
  const DAT_COUNT most = s.own.ia.provider_attributes().max_private_data_size;
  std::string data(static_cast<std::size_t>(most) + 1, 'x');
  const Destination to = s.listener.destination();
  Address port = to.address.with_port(port_of(to.qualifier));
  Address no_port = to.address.with_port(0);
  sockaddr not_ip{AF_UNIX, {}};
  CALL(dat_ep_common_connect, s.new_ep(), port.get(), DAT_TIMEOUT_INFINITE, most, data.data())
      .handle<1>(kind::ep)
      .needs<2>()
      .refuses<2>({no_port.get(), &not_ip}, error(DAT_INVALID_ADDRESS))
      .refuses<3>({0})
      .refuses<4>({-1, most + 1})
      .needs<5>()
      .succeeds();
  CHECK(s.peer.requests.request().private_data() == data.substr(1));
}

TEST_CASE("the calls on service points check their arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  const Side& side = s.own;
  const auto bad_evd = bad_handle(DAT_INVALID_HANDLE_EVD_CR);
  DAT_HANDLE* const made = &s.out.handle;
  const std::array<SpareQualifier, 2> spare;  // A refused call that kept its port would fail the good one.

  CALL(dat_psp_create, side.ia, spare[0].value(), side.requests, DAT_PSP_CONSUMER_FLAG, made)
      .handle<1>(kind::ia)
      .handle<3>(kind::evd, bad_evd)
      .succeeds();
  CALL(dat_psp_create_any, side.ia, &s.out.qualifier, side.requests, DAT_PSP_CONSUMER_FLAG, made)
      .handle<1>(kind::ia)
      .handle<3>(kind::evd, bad_evd)
      .refuses<3>({side.sends}, bad_evd)
      .refuses<4>({unknown<DAT_PSP_FLAGS>()})
      .needs<5>()
      .succeeds();
  CALL(dat_rsp_create, side.ia, spare[1].value(), s.new_ep(), side.requests, made)
      .handle<1>(kind::ia)
      .refuses<2>({s.psp.destination().qualifier}, error(DAT_CONN_QUAL_IN_USE))
      .handle<3>(kind::ep)
      .handle<4>(kind::evd, bad_evd)
      .refuses<4>({side.sends}, bad_evd)
      .needs<5>()
      .succeeds();
}

TEST_CASE("the calls on a CSP check their arguments", "[arguments][csp][rmr][srq]") {
  SampleObjects s;
  const Side& side = s.own;
  const auto bad_evd = bad_handle(DAT_INVALID_HANDLE_EVD_CR);
  DAT_HANDLE* const made = &s.out.handle;
  const SpareQualifier spare;
  const Csp other(side.ia, side.requests);
  DAT_COMM comm = ipv4_stream;
  DAT_COMM others[] = {
      {AF_INET6, SOCK_STREAM, 0}, {AF_INET, SOCK_DGRAM, 0}, {AF_INET, SOCK_STREAM, IPPROTO_UDP}};
  const std::uint16_t port = port_of(spare.value());
  Address address = side.ia.address().with_port(port);
  Address not_the_ias = Address("127.0.0.3").with_port(port);
  Address taken = other.address();
  sockaddr not_ip{AF_UNIX, {}};
  CALL(dat_csp_create, side.ia, &comm, address.get(), side.requests, made)
      .handle<1>(kind::ia)
      .needs<2>()
      .refuses<2>({&others[0], &others[1], &others[2]}, error(DAT_COMM_NOT_SUPPORTED))
      .needs<3>()
      .refuses<3>({not_the_ias.get(), &not_ip}, error(DAT_INVALID_ADDRESS))
      .refuses<3>({taken.get()}, error(DAT_PORT_IN_USE))
      .handle<4>(kind::evd, bad_evd)
      .refuses<4>({side.sends}, bad_evd)
      .needs<5>()
      .succeeds();
  CALL(dat_csp_free, *made).handle<1>(kind::csp).succeeds();
}

TEST_CASE("the calls that answer a request check their arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  char data[1] = {};
  const SpareQualifier nobody;
  CALL(dat_cr_handoff, s.new_request().arrival.cr_handle, s.psp.destination().qualifier)
      .handle<1>(kind::cr)
      .refuses<2>({nobody.value(), s.listener.destination().qualifier})
      .succeeds();
  CALL(dat_cr_reject, s.own.requests.request().arrival.cr_handle, 1, data)
      .handle<1>(kind::cr)
      .refuses<2>({-1})
      .needs<3>()
      .succeeds();
  CHECK(s.peer.connections.next() == DAT_CONNECTION_EVENT_PEER_REJECTED);
  CALL(dat_cr_accept, s.live(kind::cr), s.new_ep(), 1, data)
      .handle<1>(kind::cr)
      .handle<2>(kind::ep)
      .refuses<3>({-1})
      .succeeds();
  CHECK(s.own.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
}

}  // namespace
}  // namespace dapl::test
