// Making and ending connections.

#include "datinfo/check/endpoint.hpp"

namespace dapl::datinfo::check {
namespace {

Outcome check_connect(Ia& ia) {
  const Connection connection(ia);
  const Buffer message = ia.source(64);
  const Buffer answer = ia.target(64);
  connection.active.receive(answer);
  connection.passive.send(message);
  expect_completion(connection.passive.requests, 0, "a send");
  expect_received(connection.active.receives, 0, 64);
  expect_same(answer.bytes, message.bytes, "a message");
  return pass("a message each way");
}

/// Compares only the bytes that were sent, since cma pads private data.
void expect_private_data(const void* data, DAT_COUNT size, Bytes sent, std::string_view what) {
  const Bytes arrived(static_cast<const std::uint8_t*>(data), static_cast<std::size_t>(size));
  expect_same(arrived.first(std::min(arrived.size(), sent.size())), sent, what);
}

Outcome check_private_data(Ia& ia) {
  const auto limit = static_cast<std::size_t>(ia.provider().max_private_data_size);
  const Buffer data = ia.source(limit);
  const Listener listener(ia);
  for (const bool accepts : {false, true}) {
    const Endpoint active(ia, ia.default_attributes());
    const Endpoint passive(ia, ia.default_attributes());
    const DAT_CR_HANDLE request = listener.request_from(active, data.bytes);
    DAT_CR_PARAM asked{};
    expect_success(dat_cr_query(request, DAT_CR_FIELD_ALL, &asked), "dat_cr_query");
    expect_private_data(asked.private_data, asked.private_data_size, data.bytes, "a request's private data");

    data.fill();
    const auto size = static_cast<DAT_COUNT>(limit);
    if (accepts) {
      expect_success(dat_cr_accept(request, passive.handle, size, data.bytes.data()), "dat_cr_accept");
    } else {
      expect_success(dat_cr_reject(request, size, data.bytes.data()), "dat_cr_reject");
    }
    const DAT_CONNECTION_EVENT_DATA answer =
        expect_event(active.connections,
                     accepts ? DAT_CONNECTION_EVENT_ESTABLISHED : DAT_CONNECTION_EVENT_PEER_REJECTED)
            .event_data.connect_event_data;
    expect_private_data(answer.private_data, answer.private_data_size, data.bytes,
                        "an answer's private data");
    if (accepts) expect_event(passive.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
  }
  return pass("{} bytes in a connect, a reject and an accept", limit);
}

Outcome check_disconnect(Ia& ia) {
  constexpr std::size_t size = 65536;
  const Connection connection(ia);
  const auto& [active, passive] = connection;
  const Buffer last = ia.source(size);
  const Buffer arrived = ia.target(size);
  passive.receive(arrived, 1);
  passive.receive({}, 2);
  active.receive({}, 3);
  active.send(last);
  expect_success(dat_ep_disconnect(active.handle, DAT_CLOSE_GRACEFUL_FLAG), "dat_ep_disconnect");
  expect_completion(active.requests, 0, "the last send");
  expect_event(active.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
  expect_event(passive.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
  expect_received(passive.receives, 1, size);
  expect_same(arrived.bytes, last.bytes, "the last message");
  expect_completion(passive.receives, 2, "a receive that was left", DAT_DTO_ERR_FLUSHED);
  expect_completion(active.receives, 3, "a receive that was left", DAT_DTO_ERR_FLUSHED);
  passive.send({}, 4);
  expect_completion(passive.requests, 4, "a send after the end", DAT_DTO_ERR_FLUSHED);

  for (const Endpoint& end : {active, passive}) expect_success(dat_ep_reset(end.handle), "dat_ep_reset");
  establish(ia, active, passive);
  connection.fence();
  return pass("the last message arrives, the rest is flushed, and the endpoints connect again");
}

Outcome check_provided_endpoint(Ia& ia) {
  if (ia.provider().ep_creator == DAT_PSP_CREATES_EP_NEVER) {
    DAT_CONN_QUAL qualifier = 0;
    DAT_PSP_HANDLE service_point = DAT_HANDLE_NULL;
    return unsupported(dat_psp_create_any(ia.get(), &qualifier, ia.create_evd(1, DAT_EVD_CR_FLAG),
                                          DAT_PSP_PROVIDER_FLAG, &service_point),
                       "dat_psp_create_any");
  }
  const Endpoint active(ia, ia.default_attributes());
  Endpoint passive(ia, ia.default_attributes());  // Only its EVDs are used.
  const DAT_CR_HANDLE request = Listener(ia, DAT_PSP_PROVIDER_FLAG).request_from(active);
  DAT_CR_PARAM asked{};
  expect_success(dat_cr_query(request, DAT_CR_FIELD_ALL, &asked), "dat_cr_query");
  passive.handle = asked.local_ep_handle;
  DAT_EP_PARAM parts{};
  parts.pz_handle = ia.zone();
  parts.recv_evd_handle = passive.receives;
  parts.request_evd_handle = passive.requests;
  parts.connect_evd_handle = passive.connections;
  expect_success(dat_ep_modify(passive.handle,
                               DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_RECV_EVD_HANDLE |
                                   DAT_EP_FIELD_REQUEST_EVD_HANDLE | DAT_EP_FIELD_CONNECT_EVD_HANDLE,
                               &parts),
                 "dat_ep_modify");
  passive.receive({});
  expect_success(dat_cr_accept(request, DAT_HANDLE_NULL, 0, nullptr), "dat_cr_accept");
  expect_event(active.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
  active.send({});
  expect_received(passive.receives, 0, 0);
  return pass("a request brings its own endpoint");
}

/// Checks a connect with a quality of service or with multipathing.
Outcome check_connect_option(Ia& ia, bool advertised, DAT_QOS qos, DAT_CONNECT_FLAGS flags) {
  const Listener listener(ia);
  const DAT_RETURN code = listener.connect(Endpoint(ia, ia.default_attributes()), {}, qos, flags);
  if (!advertised) return unsupported(code, "dat_ep_connect");
  expect_success(code, "dat_ep_connect");
  expect_event(listener.requests, DAT_CONNECTION_REQUEST_EVENT);
  return pass("a request with it arrives");
}

Outcome check_qos(Ia& ia) {
  return check_connect_option(ia, (ia.provider().dat_qos_supported & DAT_QOS_LOW_LATENCY) != 0,
                              DAT_QOS_LOW_LATENCY, DAT_CONNECT_DEFAULT_FLAG);
}

Outcome check_multipath(Ia& ia) {
  return check_connect_option(ia, ia.provider().supports_multipath != DAT_FALSE, DAT_QOS_BEST_EFFORT,
                              DAT_CONNECT_MULTIPATH_REQUIRED_FLAG);
}

}  // namespace

Checks connection_checks() {
  return {{"connect", check_connect},
          {"disconnect", check_disconnect},
          {"max_private_data_size", check_private_data},
          {"ep_creator", check_provided_endpoint},
          {"dat_qos_supported", check_qos},
          {"supports_multipath", check_multipath}};
}

}  // namespace dapl::datinfo::check
