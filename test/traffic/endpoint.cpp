#include "test/traffic/endpoint.hpp"

namespace dapl::test::traffic {
namespace {

constexpr unsigned local_access = unsigned{DAT_MEM_PRIV_LOCAL_READ_FLAG} | DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
constexpr unsigned remote_access = all_rights_and_atomics & ~local_access;

Ep make_ep(const Ia& ia, const Pz& pz, const Plan& plan, const EndpointContext& context, Ep::Dispatchers evds,
           const Srq* srq) {
  DAT_EP_ATTR attributes = ep_attributes();
  attributes.max_request_dtos = static_cast<DAT_COUNT>(context.plan.request_depth);
  attributes.max_recv_dtos = static_cast<DAT_COUNT>(context.plan.receive_depth);
  attributes.max_recv_iov = attributes.max_request_iov = static_cast<DAT_COUNT>(plan.segments);
  attributes.max_rdma_read_iov = attributes.max_rdma_write_iov = attributes.max_request_iov;
  attributes.max_rdma_read_out = static_cast<DAT_COUNT>(context.plan.read_depth);
  attributes.max_rdma_read_in = static_cast<DAT_COUNT>(context.peer_plan.read_depth);
  attributes.request_completion_flags = static_cast<DAT_COMPLETION_FLAGS>(context.plan.request_flags);
  attributes.recv_completion_flags = static_cast<DAT_COMPLETION_FLAGS>(context.plan.receive_flags);
  if (srq != nullptr) return {ia, pz, evds, *srq, attributes};
  return {ia, pz, evds, attributes};
}

}  // namespace

Endpoint::Endpoint(const Ia& ia, const Pz& pz, const Plan& plan, std::size_t connection,
                   const EndpointContext& context, Ep::Dispatchers evds, const Srq* srq)
    : connection_(connection),
      context_(context),
      memory_{{"request area", ia, pz, context.plan.request_area, plan.keys, DAT_MEM_PRIV_ALL_FLAG},
              {"receive area", ia, pz, context.plan.receive_area, plan.keys, local_access},
              {"target area", ia, pz, context.plan.target_area, plan.keys, all_rights_and_atomics}},
      window_lmr_(ia, pz, memory_.target.bytes(), local_access),
      rmr_(pz, context.plan.rmr_scope),
      ep_(make_ep(ia, pz, plan, context, evds, srq)) {
  context.state.target_address = window_lmr_.local().virtual_address;
  for (std::size_t key = 0; key < plan.keys; ++key) {
    context.state.target_keys.at(key) = memory_.target.lmr(key).remote().rmr_context;
  }
}

void Endpoint::post_request(std::size_t index) {
  checker_.before_request(index);
  must(try_request(context_.plan.requests[index], cookie_of(Queue::requests, index)));
  checker_.after_request(index);
}

DAT_RETURN Endpoint::try_request(const WorkRequest& request, std::uint64_t cookie) {
  const Segments local = memory_.requests.triplets(request.local);
  const DAT_RMR_TRIPLET remote = remote_of(request);
  const auto flags = static_cast<Ep::Flags>(request.flags);
  switch (request.opcode) {
    case Opcode::send:
      return ep_.try_send(local, cookie, flags);
    case Opcode::send_invalidate:
      return ep_.try_send_invalidating(local, context_.peer_state.window_key, cookie, flags);
    case Opcode::write:
      return ep_.try_write(local, remote, cookie, flags);
    case Opcode::write_immediate:
      return ep_.try_write_immediate(local, remote, static_cast<std::uint32_t>(request.operand), cookie,
                                     flags);
    case Opcode::read:
      return ep_.try_read(local, remote, cookie, flags);
    case Opcode::read_to_rmr: {
      const Sge& sink = request.local[0];
      return ep_.try_read_to_rmr(memory_.requests.lmr(sink.key).remote(sink.offset, sink.length), remote,
                                 cookie, flags);
    }
    case Opcode::fetch_add:
      return ep_.try_fetch_and_add(local[0], remote, request.operand, cookie, flags);
    case Opcode::compare_swap:
      return ep_.try_compare_and_swap(local[0], remote, request.compare, request.operand, cookie, flags);
    case Opcode::bind:
    case Opcode::unbind:
      break;
  }
  return try_bind(request, cookie);
}

DAT_RETURN Endpoint::try_bind(const WorkRequest& request, std::uint64_t cookie) {
  const Window window = request.window.value_or(Window{});
  const Binding binding{window_lmr_, window_lmr_.local(window.offset, window.length), remote_access,
                        window.zero_based ? DAT_VA_TYPE_ZB : DAT_VA_TYPE_VA};
  const DAT_RETURN result = rmr_.try_bind(ep_, binding, cookie, static_cast<Ep::Flags>(request.flags));
  // After an unbind the old key stays, for the peer to try.
  if (request.window) context_.state.window_key = rmr_.remote().rmr_context;
  return result;
}

DAT_RMR_TRIPLET Endpoint::remote_of(const WorkRequest& request) const {
  const EndpointState& peer = context_.peer_state;
  const Sge& remote = request.remote;
  const bool zero_based = request.window && request.window->zero_based;
  return {zero_based ? remote.offset - request.window->offset : peer.target_address + remote.offset,
          static_cast<DAT_SEG_LENGTH>(remote.length),
          request.window ? peer.window_key.load() : peer.target_keys.at(remote.key)};
}

void Endpoint::post_receive(std::size_t index) {
  const ReceiveRequest& receive = context_.plan.receives[index];
  checker_.before_receive();
  ep_.receive(memory_.receives.triplets(receive.local), cookie_of(Queue::receives, index),
              static_cast<Ep::Flags>(receive.flags));
}

std::uint64_t Endpoint::cookie_of(Queue queue, std::size_t index) const {
  return std::bit_cast<std::uint64_t>(
      Cookie{static_cast<std::uint32_t>(index), static_cast<std::uint16_t>(connection_), queue});
}

void Endpoint::on_completion(const DAT_EVENT& event, Cookie cookie) {
  if (event.event_number == DAT_RMR_BIND_COMPLETION_EVENT) {
    expect(event.event_data.rmr_completion_event_data.rmr_handle == rmr_.handle(), "a bind to name its RMR");
  } else {
    expect(endpoint_of(event) == ep_.handle(), "a completion to name its endpoint");
  }
  if (cookie.queue == Queue::requests) {
    checker_.on_request(cookie.index, event);
  } else {
    checker_.on_receive(cookie.index, event);
  }
}

void Endpoint::disconnect(DAT_CLOSE_FLAGS how) {
  context_.state.announce(how == DAT_CLOSE_GRACEFUL_FLAG ? Disruption::graceful : Disruption::abrupt);
  ep_.disconnect(how);
}

void Endpoint::free_endpoint() {
  context_.state.announce(Disruption::abrupt);
  release();
}

void Endpoint::release() {
  if (std::exchange(freed_, true)) return;
  must(ep_.free());
  freeze_memory();
}

void Endpoint::free_target_area() {
  context_.state.announce(Disruption::access_error);
  must(rmr_.free());
  must(window_lmr_.free());
  free_area(memory_.target);
}

void Endpoint::free_area(Area& area) {
  context_.state.announce(Disruption::access_error);
  area.free_lmrs();
  checker_.freeze(area);
}

void Endpoint::freeze_memory() {
  for (Area* area : {&memory_.target, &memory_.receives, &memory_.requests}) checker_.freeze(*area);
}

}  // namespace dapl::test::traffic
