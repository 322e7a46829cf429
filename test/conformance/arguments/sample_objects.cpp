#include "test/conformance/arguments/sample_objects.hpp"

#include <sstream>

#include "common/util/text.hpp"

namespace dapl::test {
namespace {

void show(std::ostream& out, const auto&... values) { ((out << ' ' << values), ...) << '\n'; }

void show_endpoint(std::ostream& out, const Ep& ep) {
  const DAT_EP_PARAM now = ep.query();
  const DAT_EP_ATTR& limits = now.ep_attr;
  const Ep::Status status = ep.status();
  show(out, "ep", now.ep_state, status.receives_idle, status.requests_idle, now.pz_handle,
       now.recv_evd_handle, now.request_evd_handle, now.connect_evd_handle, now.remote_port_qual,
       limits.max_recv_dtos, limits.max_request_dtos, limits.max_recv_iov, limits.max_request_iov,
       limits.max_rdma_read_in, limits.max_rdma_read_out, limits.recv_completion_flags, limits.srq_soft_hw);
}

void show_counters(std::ostream& out, DAT_HANDLE object, int all, int first_ignored) {
  std::array<DAT_UINT64, DCNT_IA_ALL_COUNTERS> values{};
  must(dat_ib_query_counters(object, all, values.data(), 0));
  for (const DAT_UINT64 value : std::span(values).first(static_cast<std::size_t>(first_ignored))) {
    out << ' ' << value;
  }
  out << '\n';
}

}  // namespace

SampleObjects::SampleObjects() {
  own.ep.connect(listener.destination());
  peer.requests.request().accept(peer.ep);
  own.await_established();
  peer.await_established();
  live_ = {{DAT_HANDLE_TYPE_IA, own.ia},  {DAT_HANDLE_TYPE_PZ, own.pz},
           {DAT_HANDLE_TYPE_LMR, memory}, {DAT_HANDLE_TYPE_RMR, rmr},
           {DAT_HANDLE_TYPE_EVD, evd},    {DAT_HANDLE_TYPE_CNO, cno},
           {DAT_HANDLE_TYPE_EP, own.ep},  {DAT_HANDLE_TYPE_SRQ, srq},
           {DAT_HANDLE_TYPE_PSP, psp},    {DAT_HANDLE_TYPE_RSP, rsp_},
           {DAT_HANDLE_TYPE_CSP, csp},    {DAT_HANDLE_TYPE_CR, new_request().arrival.cr_handle}};
  make_freed_handles();
  for (HandlesByKind* handles : {&live_, &freed_})
    std::erase_if(*handles, [](const auto& entry) { return entry.second == DAT_HANDLE_NULL; });
}

// Their IA stays open, so that only the handle is stale.
void SampleObjects::make_freed_handles() {
  const Request request = new_request();
  freed_[DAT_HANDLE_TYPE_CR] = request.arrival.cr_handle;
  request.accept(new_ep());
  own.await_established();
  peer.await_established();

  const Ep ep = own.new_ep();
  const SpareQualifier spare;
  freed_.insert({{DAT_HANDLE_TYPE_IA, Ia()},
                 {DAT_HANDLE_TYPE_PZ, Pz(own.ia)},
                 {DAT_HANDLE_TYPE_LMR, Region(own, 8)},
                 {DAT_HANDLE_TYPE_RMR, Rmr(own.pz)},
                 {DAT_HANDLE_TYPE_EVD, Evd(own.ia, DAT_EVD_DEFAULT_FLAG)},
                 {DAT_HANDLE_TYPE_CNO, Cno(own.ia)},
                 {DAT_HANDLE_TYPE_EP, ep},
                 {DAT_HANDLE_TYPE_SRQ, Srq(own.ia, own.pz)},
                 {DAT_HANDLE_TYPE_PSP, Psp(own.ia, own.requests)},
                 {DAT_HANDLE_TYPE_RSP, Rsp(own.ia, own.requests, spare.value(), ep)},
                 {DAT_HANDLE_TYPE_CSP, OptionalCsp(own.ia, own.requests)}});
}

Ep& SampleObjects::new_ep(const DAT_EP_ATTR& attributes) {
  return endpoints_.emplace_back(own.ia, own.pz, own.dispatchers(), attributes);
}

Request SampleObjects::new_request() {
  requesters_.emplace_back(peer.ia, peer.pz, peer.dispatchers()).connect(psp.destination());
  return own.requests.request();
}

std::vector<std::pair<std::string, DAT_HANDLE>> SampleObjects::invalid_handles(
    std::optional<DAT_HANDLE_TYPE> kind, bool or_of_another_ia) const {
  std::vector<std::pair<std::string, DAT_HANDLE>> handles{
      {"a misaligned handle", static_cast<char*>(own.pz.handle()) + 1},
      {"a pointer to other memory", memory.memory().data()}};
  for (const auto& [type, handle] : freed_) {
    if (type == kind.value_or(type))
      handles.emplace_back(text("a freed handle of kind {}", int{type}), handle);
  }
  for (const auto& [type, handle] : live_) {
    if (type != kind.value_or(type)) handles.emplace_back(text("a handle of kind {}", int{type}), handle);
  }
  if (or_of_another_ia) {
    const HandlesByKind foreign{{DAT_HANDLE_TYPE_PZ, peer.pz},     {DAT_HANDLE_TYPE_LMR, peers_memory},
                                {DAT_HANDLE_TYPE_EVD, peers_evd_}, {DAT_HANDLE_TYPE_CNO, peers_cno_},
                                {DAT_HANDLE_TYPE_EP, peer.ep},     {DAT_HANDLE_TYPE_SRQ, peers_srq_}};
    handles.emplace_back("a handle of another IA", foreign.at(kind.value()));
  }
  return handles;
}

std::string SampleObjects::snapshot() {
  std::ostringstream dump;
  for (const auto& [kind, handle] : live_) {
    DAT_CONTEXT context{};
    show(dump, "object", kind, dat_get_consumer_context(handle, &context), context.as_64);
  }
  show_counters(dump, own.ia, DCNT_IA_ALL_COUNTERS, DCNT_IA_MEM_ALLOC);
  show_counters(dump, own.ep, DCNT_EP_ALL_COUNTERS, DCNT_EP_ALL_COUNTERS);
  show_endpoint(dump, own.ep);
  for (const Ep& ep : endpoints_) show_endpoint(dump, ep);
  for (Evd* each : {&evd, &own.async_events, &own.requests, &own.connections, &own.receives, &own.sends,
                    &peer.requests, &peer.connections, &peer.receives}) {
    const DAT_EVD_PARAM now = each->query();
    expect(!each->dequeue(), "no event that the test has not taken");
    show(dump, "evd", now.evd_qlen, now.evd_state, now.cno_handle);
  }
  const DAT_SRQ_PARAM queue = srq.query();
  show(dump, "srq", queue.max_recv_dtos, queue.low_watermark, queue.outstanding_dto_count);
  show(dump, "rmr", rmr.query().rmr_context, rmr.query().lmr_triplet.segment_length);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(&out);
  show(dump, "memory", memory.contents(), peers_memory.contents());
  show(dump, "outputs", Bytes{{bytes, bytes + sizeof out}});
  return dump.str();
}

}  // namespace dapl::test
