#include "test/bench/adapter.hpp"

#include <dat2/dapl_diagnostics.h>
#include <netdb.h>

#include <cstring>
#include <stdexcept>

#include "common/util/text.hpp"
#include "common/util/ucm_address.hpp"

namespace dapl::bench {
namespace {

DAT_EVENT expect(DAT_EVD_HANDLE dispatcher, DAT_EVENT_NUMBER number, const char* failure) {
  DAT_EVENT event{};
  DAT_COUNT more = 0;
  check(dat_evd_wait(dispatcher, DAT_TIMEOUT_INFINITE, 1, &event, &more), "dat_evd_wait");
  if (event.event_number != number)
    throw std::runtime_error(text("{}: {}", failure, dapl_describe_event(event.event_number).name));
  return event;
}

}  // namespace

Address resolve(const std::string& host, std::uint16_t port) {
  if (const auto ucm = UcmAddress::parse(host)) return {ucm->as_sockaddr(), port};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, nullptr, &found); error != 0) {
    throw std::runtime_error(text("{}: {}", host, gai_strerror(error)));
  }
  Address address{{}, port};
  std::memcpy(&address.host, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return address;
}

void dat_failure(DAT_RETURN result, const char* call) {
  const char* type = "";
  const char* subtype = "";
  dat_strerror(result, &type, &subtype);
  throw std::runtime_error(text("{}: {} {}", call, type, subtype));
}

Adapter::Adapter(std::string entry) {
  DAT_EVD_HANDLE asynchronous_events = DAT_HANDLE_NULL;
  DAT_IA_HANDLE adapter = DAT_HANDLE_NULL;
  check(dat_ia_open(entry.data(), 8, &asynchronous_events, &adapter), "dat_ia_open");
  adapter_.reset(adapter);
  check(dat_pz_create(adapter, &zone_), "dat_pz_create");
  requests_ = make_dispatcher(DAT_EVD_DTO_FLAG, queue_depth);
  receives_ = make_dispatcher(DAT_EVD_DTO_FLAG, queue_depth);
  connection_events_ = make_dispatcher(DAT_EVD_CONNECTION_FLAG, 1024);

  // Only a query of an endpoint gives the provider's defaults.
  DAT_EP_HANDLE sample = create_endpoint(nullptr);
  DAT_EP_PARAM defaults{};
  check(dat_ep_query(sample, DAT_EP_FIELD_ALL, &defaults), "dat_ep_query");
  check(dat_ep_free(sample), "dat_ep_free");
  attributes_ = defaults.ep_attr;
}

DAT_EVD_HANDLE Adapter::make_dispatcher(DAT_EVD_FLAGS flags, DAT_COUNT length) {
  DAT_EVD_HANDLE dispatcher = DAT_HANDLE_NULL;
  check(dat_evd_create(adapter_.get(), length, DAT_HANDLE_NULL, flags, &dispatcher), "dat_evd_create");
  return dispatcher;
}

DAT_EP_HANDLE Adapter::make_endpoint(std::uint32_t depth) {
  attributes_.max_request_dtos = attributes_.max_recv_dtos = static_cast<DAT_COUNT>(depth);
  return create_endpoint(&attributes_);
}

DAT_EP_HANDLE Adapter::create_endpoint(DAT_EP_ATTR* attributes) {
  DAT_EP_HANDLE endpoint = DAT_HANDLE_NULL;
  check(dat_ep_create(adapter_.get(), zone_, receives_, requests_, connection_events_, attributes, &endpoint),
        "dat_ep_create");
  return endpoint;
}

Adapter::Registration Adapter::register_memory(Bytes memory) {
  DAT_REGION_DESCRIPTION where{};
  where.for_va = memory.data();
  Registration made{};
  check(
      dat_lmr_create(adapter_.get(), DAT_MEM_TYPE_VIRTUAL, where, memory.size(), zone_, DAT_MEM_PRIV_ALL_FLAG,
                     DAT_VA_TYPE_VA, &made.handle, &made.local_key, &made.remote_key, nullptr, nullptr),
      "dat_lmr_create");
  return made;
}

std::string Adapter::ucm_address() const {
  DAT_IA_ATTR attributes{};
  check(dat_ia_query(adapter_.get(), nullptr, DAT_IA_FIELD_ALL, &attributes, 0, nullptr), "dat_ia_query");
  const auto address = UcmAddress::recognise(*attributes.ia_address_ptr);
  return address ? address->to_string() : "";
}

void Adapter::listen(std::uint16_t port) {
  arrivals_ = make_dispatcher(DAT_EVD_CR_FLAG, queue_depth);
  DAT_PSP_HANDLE listener = DAT_HANDLE_NULL;
  check(dat_psp_create(adapter_.get(), port, arrivals_, DAT_PSP_CONSUMER_FLAG, &listener), "dat_psp_create");
}

DAT_CR_HANDLE Adapter::await_request() {
  return expect(arrivals_, DAT_CONNECTION_REQUEST_EVENT, "no request")
      .event_data.cr_arrival_event_data.cr_handle;
}

void Adapter::accept(DAT_CR_HANDLE request, DAT_EP_HANDLE endpoint, Bytes data) {
  check(dat_cr_accept(request, endpoint, static_cast<DAT_COUNT>(data.size()), data.data()), "dat_cr_accept");
  expect(connection_events_, DAT_CONNECTION_EVENT_ESTABLISHED, "cannot accept");
}

Bytes Adapter::connect(DAT_EP_HANDLE endpoint, Address server, Bytes data) {
  check(dat_ep_connect(endpoint, reinterpret_cast<sockaddr*>(&server.host), server.port, DAT_TIMEOUT_INFINITE,
                       static_cast<DAT_COUNT>(data.size()), data.data(), DAT_QOS_BEST_EFFORT,
                       DAT_CONNECT_DEFAULT_FLAG),
        "dat_ep_connect");
  const auto answer = expect(connection_events_, DAT_CONNECTION_EVENT_ESTABLISHED, "cannot connect")
                          .event_data.connect_event_data;
  return {static_cast<std::byte*>(answer.private_data), static_cast<std::size_t>(answer.private_data_size)};
}

void Adapter::await_disconnect() {
  expect(connection_events_, DAT_CONNECTION_EVENT_DISCONNECTED, "the connection broke");
}

}  // namespace dapl::bench
