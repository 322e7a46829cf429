// LMR types, RMRs, and memory protection by keys.

#include "datinfo/check/memory.hpp"

#include <algorithm>

#include "datinfo/check/endpoint.hpp"

namespace dapl::datinfo::check {
namespace {

constexpr std::size_t region_size = 4096;
constexpr unsigned write_rights = DAT_MEM_PRIV_LOCAL_WRITE_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG;

/// Waits for the connection to break, since on iWARP the write completes before the target rejects it.
void expect_write_denied(Ia& ia, const Connection& connection, const Buffer& target, DAT_RMR_TRIPLET remote,
                         std::string_view what) {
  std::ranges::fill(target.bytes, 0);
  connection.active.write(ia.source(target.bytes.size()), remote);
  const DAT_EVENT_NUMBER end =
      next_event(connection.active.connections, text("the connection's end after {}", what)).event_number;
  expect(end == DAT_CONNECTION_EVENT_BROKEN || end == DAT_CONNECTION_EVENT_DISCONNECTED,
         "{} gave the event {}", what, event_name(end));
  expect_untouched(target.bytes, what);
}

void write_and_compare(Ia& ia, const Connection& connection, const Buffer& target, DAT_RMR_TRIPLET remote) {
  const Buffer source = ia.source(target.bytes.size());
  connection.write(source, remote);
  expect_same(target.bytes, source.bytes, "an RDMA write");
}

Outcome check_protection(Ia& ia) {
  const Buffer read_only =
      ia.memory(region_size, DAT_MEM_PRIV_LOCAL_WRITE_FLAG | DAT_MEM_PRIV_REMOTE_READ_FLAG);
  expect_write_denied(ia, Connection(ia), read_only, read_only.remote(), "a write without the right");
  const Buffer freed = ia.target(region_size);
  expect_success(dat_lmr_free(freed.lmr), "dat_lmr_free");
  expect_write_denied(ia, Connection(ia), freed, freed.remote(), "a write to a freed LMR");
  return pass("a write without the right, or to a freed LMR, breaks the connection and changes nothing");
}

Outcome check_memory_type(Ia& ia, DAT_MEM_TYPE type) {
  Buffer buffer = ia.memory(region_size, DAT_MEM_PRIV_LOCAL_READ_FLAG);
  char name[DAT_LMR_COOKIE_SIZE] = "datinfo";
  DAT_REGION_DESCRIPTION region{.for_lmr_handle = buffer.lmr};
  if (type == DAT_MEM_TYPE_SHARED_VIRTUAL) region = {.for_shared_memory = {buffer.bytes.data(), &name}};
  const DAT_RETURN code = ia.register_as(type, region, write_rights, DAT_VA_TYPE_VA, buffer);
  if ((ia.provider().lmr_mem_types_supported & type) == 0) return unsupported(code, "dat_lmr_create");
  expect_success(code, "dat_lmr_create");
  write_and_compare(ia, Connection(ia), buffer, buffer.remote());
  return pass("a write lands in it");
}

Outcome check_zero_based(Ia& ia) {
  Buffer buffer = ia.target(region_size);
  const DAT_RETURN code = ia.register_as(DAT_MEM_TYPE_VIRTUAL, {.for_va = buffer.bytes.data()}, write_rights,
                                         DAT_VA_TYPE_ZB, buffer);
  if (ia.limits().zb_supported == DAT_FALSE) return unsupported(code, "dat_lmr_create");
  expect_success(code, "dat_lmr_create");
  constexpr std::size_t offset = 1000;
  write_and_compare(ia, Connection(ia), buffer.part(offset), {offset, region_size - offset, buffer.rkey});
  expect_untouched(buffer.bytes.first(offset), "a write to an offset");
  return pass("a write lands at its offset");
}

/// An empty `range` unbinds the RMR.
DAT_RMR_TRIPLET bind_rmr(const Endpoint& endpoint, DAT_RMR_HANDLE rmr, const Buffer& range) {
  const DAT_LMR_TRIPLET local = range.local();
  DAT_RMR_TRIPLET remote = range.remote();
  expect_success(
      dat_rmr_bind(rmr, range.lmr, &local, DAT_MEM_PRIV_REMOTE_WRITE_FLAG, DAT_VA_TYPE_VA, endpoint.handle,
                   {.as_64 = 0}, DAT_COMPLETION_DEFAULT_FLAG, &remote.rmr_context),
      "dat_rmr_bind");
  const unsigned status = expect_event(endpoint.requests, DAT_RMR_BIND_COMPLETION_EVENT)
                              .event_data.rmr_completion_event_data.status;
  expect(status == DAT_RMR_BIND_SUCCESS, "a bind ended with {}", status_name(status));
  return remote;
}

Outcome check_rmr(Ia& ia, DAT_RMR_SCOPE scope) {
  const char* call = scope == DAT_RMR_SCOPE_EP ? "dat_rmr_create_for_ep" : "dat_rmr_create";
  DAT_RMR_HANDLE rmr = DAT_HANDLE_NULL;
  const DAT_RETURN code = create_rmr(ia, scope, rmr);
  if (!has_rmrs(ia, scope)) return unsupported(code, call);
  expect_success(code, call);

  const Connection connection(ia);
  const Buffer region =
      ia.memory(2 * region_size, DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
  const Buffer first = region.part(0, region_size);
  const Buffer second = region.part(region_size);
  write_and_compare(ia, connection, first, bind_rmr(connection.passive, rmr, first));
  const DAT_RMR_TRIPLET remote = bind_rmr(connection.passive, rmr, second);
  write_and_compare(ia, connection, second, remote);
  bind_rmr(connection.passive, rmr, region.part(0, 0));
  expect_write_denied(ia, connection, second, remote, "a write to an unbound RMR");
  return pass("bind, rebind and unbind");
}

Outcome check_invalidation(Ia& ia) {
  const Connection connection(ia);
  const auto send = [&](DAT_RMR_CONTEXT key) {
    connection.passive.receive({});
    return dat_ep_post_send_with_invalidate(connection.active.handle, 0, nullptr, {.as_64 = 0},
                                            DAT_COMPLETION_DEFAULT_FLAG, DAT_TRUE, key);
  };
  constexpr const char* call = "dat_ep_post_send_with_invalidate";
  const Buffer region = ia.target(region_size);
  if (!has_rmrs(ia, DAT_RMR_SCOPE_EP)) return unsupported(send(region.rkey), call);

  DAT_RMR_HANDLE rmr = DAT_HANDLE_NULL;
  expect_success(create_rmr(ia, DAT_RMR_SCOPE_EP, rmr), "dat_rmr_create_for_ep");
  const DAT_RMR_TRIPLET remote = bind_rmr(connection.passive, rmr, region);
  expect_success(send(remote.rmr_context), call);
  expect_completion(connection.active.requests, 0, "a send with invalidate");
  const auto received =
      expect_received(connection.passive.receives, 0, 0).event_data.dto_completion_event_data;
  expect(received.operation == DAT_DTO_RECEIVE_WITH_INVALIDATE && received.rmr_context == remote.rmr_context,
         "the receive does not name the key that it has invalidated");
  expect_write_denied(ia, connection, region, remote, "a write to an invalidated RMR");
  return pass("the receive names the key, which is dead");
}

}  // namespace

bool has_rmrs(const Ia& ia, DAT_RMR_SCOPE scope) {
  const DAT_RMR_SCOPE supported = ia.provider().rmr_scope_supported;
  return ia.limits().max_rmrs > 0 && (supported == DAT_RMR_SCOPE_ANY || supported == scope);
}

DAT_RETURN create_rmr(const Ia& ia, DAT_RMR_SCOPE scope, DAT_RMR_HANDLE& rmr) {
  return scope == DAT_RMR_SCOPE_EP ? dat_rmr_create_for_ep(ia.zone(), &rmr) : dat_rmr_create(ia.zone(), &rmr);
}

Checks memory_checks() {
  return {
      {"protection", check_protection},
      {"mem_type_lmr", [](Ia& ia) { return check_memory_type(ia, DAT_MEM_TYPE_LMR); }},
      {"mem_type_shared_virtual", [](Ia& ia) { return check_memory_type(ia, DAT_MEM_TYPE_SHARED_VIRTUAL); }},
      {"zb_supported", check_zero_based},
      {"rmr_scope_pz", [](Ia& ia) { return check_rmr(ia, DAT_RMR_SCOPE_PZ); }},
      {"rmr_scope_ep", [](Ia& ia) { return check_rmr(ia, DAT_RMR_SCOPE_EP); }},
      {"send_with_invalidate", check_invalidation}};
}

}  // namespace dapl::datinfo::check
