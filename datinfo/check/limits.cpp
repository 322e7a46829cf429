// The limits of dat_ia_query: each by itself, with the others at their defaults.

#include <sys/resource.h>

#include <algorithm>

#include "datinfo/check/memory.hpp"
#include "datinfo/check/queues.hpp"
#include "datinfo/check/transfers.hpp"

namespace dapl::datinfo::check {
namespace {

// Caps on the limits that are tested, to spare the machine's memory and the adapter's other users.
constexpr std::size_t max_bytes = std::size_t{16} << 20U;
constexpr DAT_COUNT max_entries = 65536;
constexpr DAT_COUNT max_objects = 256;

Outcome pass_up_to(std::uint64_t tried, std::uint64_t advertised, std::string_view unit,
                   std::string_view why = "") {
  return tried < advertised ? pass("tried to {} of {} {}{}", tried, advertised, unit, why)
                            : pass("{} {}", tried, unit);
}

/// Calls `use` with a number of bytes, of which twice as many can be registered.
Outcome with_size(Ia& ia, std::size_t advertised, const std::function<void(std::size_t)>& use) {
  rlimit locked{RLIM_INFINITY, RLIM_INFINITY};
  if (std::string_view(std::data(ia.limits().adapter_name)) != "soft") getrlimit(RLIMIT_MEMLOCK, &locked);
  const std::size_t allowed = std::clamp<rlim_t>(locked.rlim_cur / 4, 1, max_bytes);
  const std::size_t size = std::min(advertised, allowed);
  use(size);
  return pass_up_to(size, advertised, "bytes", allowed < max_bytes ? ", a quarter of ulimit -l" : "");
}

Outcome check_message_size(Ia& ia) {
  return with_size(ia, ia.limits().max_message_size,
                   [&](std::size_t size) { transfer_sizes(ia, Operation::send, {size}); });
}

Outcome check_rdma_size(Ia& ia) {
  return with_size(ia, ia.limits().max_rdma_size, [&](std::size_t size) {
    const Connection connection(ia);
    const Buffer here = ia.source(size, DAT_MEM_PRIV_ALL_FLAG);
    const Buffer there = ia.memory(size, DAT_MEM_PRIV_ALL_FLAG);
    connection.write(here, there.remote());
    expect_same(there.bytes, here.bytes, "an RDMA write");
    std::ranges::fill(here.bytes, 0);
    connection.read(here, there.remote());
    expect_same(here.bytes, there.bytes, "an RDMA read");
  });
}

Outcome check_lmr_size(Ia& ia) {
  return with_size(ia, ia.limits().max_lmr_block_size, [&](std::size_t size) {
    const Buffer last = ia.target(size).part(size - 1);
    const Buffer source = ia.source(1);
    Connection(ia).write(source, last.remote());
    expect_same(last.bytes, source.bytes, "a write to an LMR's end");
  });
}

Outcome check_depth(Ia& ia) {
  constexpr std::size_t size = 8;
  DAT_EP_ATTR deep = ia.default_attributes();
  deep.max_recv_dtos = deep.max_request_dtos = std::min(ia.limits().max_dto_per_ep, max_entries);
  const auto depth = static_cast<std::size_t>(deep.max_recv_dtos);
  const Connection connection(ia, deep);
  const Buffer source = ia.source(depth * size);
  const Buffer target = ia.target(depth * size);
  for (std::size_t i = 0; i < depth; ++i) connection.passive.receive(target.part(i * size, size), i);
  expect_failure(
      dat_ep_post_recv(connection.passive.handle, 0, nullptr, {.as_64 = 0}, DAT_COMPLETION_DEFAULT_FLAG),
      DAT_INSUFFICIENT_RESOURCES, "a receive beyond the depth");
  for (std::size_t i = 0; i < depth; ++i) connection.active.send(source.part(i * size, size), i);
  for (std::size_t i = 0; i < depth; ++i) expect_completion(connection.active.requests, i, "a send");
  for (std::size_t i = 0; i < depth; ++i) expect_received(connection.passive.receives, i, size);
  expect_same(target.bytes, source.bytes, "the messages");
  return pass_up_to(depth, static_cast<std::size_t>(ia.limits().max_dto_per_ep),
                    "sends and receives at once");
}

/// Equal parts of `buffer` as SGEs in reverse order, to detect an adapter that merges them.
Segments reversed_segments(const Buffer& buffer, std::size_t count) {
  const std::size_t size = buffer.bytes.size() / count;
  Segments segments;
  for (std::size_t i = count; i-- > 0;) segments.push_back(buffer.part(i * size, size).local());
  return segments;
}

Outcome check_segments(Ia& ia, Operation operation, DAT_COUNT limit) {
  DAT_EP_ATTR wide = ia.default_attributes();
  if (operation == Operation::send) wide.max_request_iov = wide.max_recv_iov = limit;
  if (operation == Operation::write) wide.max_rdma_write_iov = limit;
  if (operation == Operation::read) wide.max_rdma_read_iov = limit;
  const Connection connection(ia, wide);
  const auto count = static_cast<std::size_t>(limit);
  // Short segments may be sent inline, and long ones cannot.
  for (const std::size_t size : {1U, 301U}) {
    const Buffer source = ia.source(count * size, DAT_MEM_PRIV_ALL_FLAG);
    const Buffer target = ia.read_sink(count * size);
    const Buffer between = ia.memory(count * size, DAT_MEM_PRIV_ALL_FLAG);
    // The first transfer or copy reverses the parts, and the second restores their order.
    if (operation == Operation::send) {
      connection.send(reversed_segments(source, count), between);
      connection.send(between, reversed_segments(target, count));
    } else if (operation == Operation::write) {
      connection.write(reversed_segments(source, count), between.remote());
      for (std::size_t i = 0; i < count; ++i)
        std::ranges::copy(between.part(i * size, size).bytes, target.bytes.last((i + 1) * size).begin());
    } else {
      for (std::size_t i = 0; i < count; ++i)
        std::ranges::copy(source.part(i * size, size).bytes, between.bytes.last((i + 1) * size).begin());
      connection.read(reversed_segments(target, count), between.remote());
    }
    expect_same(target.bytes, source.bytes, text("a transfer in {} segments", count));
  }
  return pass("{}{}", count, count == 1 ? " segment" : " segments");
}

Outcome check_empty_segments(Ia& ia) {
  if (ia.limits().max_iov_segments_per_dto < 2)
    return {Outcome::Result::unsupported, "a post has one segment"};
  const Buffer source = ia.source(4097);
  const Buffer target = ia.target(4097);
  Connection(ia).send({source.part(0, 0), source}, {target.part(0, 0), target});
  expect_same(target.bytes, source.bytes, "a message after an empty segment");
  return pass("a send and a receive may begin with one");
}

/// One end asks for `limit` reads in flight, and the other end matches it as far as it can.
Outcome check_reads_in_flight(Ia& ia, DAT_COUNT limit) {
  constexpr std::size_t size = 1024;
  DAT_EP_ATTR reader = ia.default_attributes();
  DAT_EP_ATTR responder = reader;
  reader.max_rdma_read_out = std::min(limit, ia.limits().max_rdma_read_per_ep_out);
  responder.max_rdma_read_in = std::min(limit, ia.limits().max_rdma_read_per_ep_in);
  // Post more reads than may be in flight, so that some must wait.
  reader.max_request_dtos = std::min(limit + 2, ia.limits().max_dto_per_ep);
  const auto count = static_cast<std::size_t>(reader.max_request_dtos);
  const Connection connection(ia, reader, responder);
  const Buffer source = ia.source(count * size, DAT_MEM_PRIV_REMOTE_READ_FLAG);
  const Buffer sink = ia.read_sink(count * size);
  for (std::size_t i = 0; i < count; ++i)
    connection.active.read(sink.part(i * size, size), source.part(i * size, size).remote(), i);
  for (std::size_t i = 0; i < count; ++i) expect_completion(connection.active.requests, i, "an RDMA read");
  expect_same(sink.bytes, source.bytes, "the RDMA reads");
  return pass("{}, with {} reads posted at once", limit, count);
}

Outcome check_evd_length(Ia& ia) {
  const DAT_COUNT length = std::min(ia.limits().max_evd_qlen, max_entries);
  const Endpoint active(ia, ia.default_attributes());
  Endpoint passive(ia, ia.default_attributes());
  DAT_EP_PARAM parts{};
  parts.recv_evd_handle = passive.receives = ia.create_evd(length, DAT_EVD_DTO_FLAG);
  expect_success(dat_ep_modify(passive.handle, DAT_EP_FIELD_RECV_EVD_HANDLE, &parts), "dat_ep_modify");
  establish(ia, active, passive);
  passive.receive({});
  active.send({});
  expect_received(passive.receives, 0, 0);
  return pass_up_to(static_cast<std::size_t>(length), static_cast<std::size_t>(ia.limits().max_evd_qlen),
                    "entries");
}

Outcome check_srq_depth(Ia& ia) {
  const DAT_COUNT depth = std::clamp(ia.limits().max_recv_per_srq, 1, max_entries);
  DAT_SRQ_HANDLE srq = DAT_HANDLE_NULL;
  const DAT_RETURN code = create_srq(ia, depth, srq);
  if (ia.provider().srq_supported == DAT_FALSE) return unsupported(code, "dat_srq_create");
  expect_success(code, "dat_srq_create");
  SrqConnection connection(ia, srq, depth);
  connection.post_receives(depth);
  connection.send(std::min(depth, 16));
  return pass_up_to(static_cast<std::size_t>(depth), static_cast<std::size_t>(ia.limits().max_recv_per_srq),
                    "receives at once");
}

/// Creates objects up to the advertised limit. With a limit of 0, the first call must fail.
Outcome check_count(DAT_COUNT advertised, const char* call,
                    const std::function<DAT_RETURN(DAT_HANDLE&)>& create) {
  constexpr DAT_COUNT in_use = 4;  // The most objects that the check itself holds.
  DAT_HANDLE handle = DAT_HANDLE_NULL;
  if (advertised <= 0) return unsupported(create(handle), call);
  const DAT_COUNT count = std::clamp(advertised - in_use, 1, max_objects);
  for (DAT_COUNT made = 0; made < count; ++made)
    expect_success(create(handle), text("{} number {}", call, made + 1));
  return pass_up_to(static_cast<std::size_t>(count), static_cast<std::size_t>(advertised), "at once");
}

Outcome check_endpoint_count(Ia& ia) {
  const DAT_EVD_HANDLE evd = ia.create_evd(64, DAT_EVD_DTO_FLAG);
  return check_count(ia.limits().max_eps, "dat_ep_create", [&](DAT_HANDLE& endpoint) {
    return dat_ep_create(ia.get(), ia.zone(), evd, evd, DAT_HANDLE_NULL, nullptr, &endpoint);
  });
}

Outcome check_evd_count(Ia& ia) {
  return check_count(ia.limits().max_evds, "dat_evd_create", [&](DAT_HANDLE& evd) {
    return dat_evd_create(ia.get(), 1, DAT_HANDLE_NULL, DAT_EVD_DTO_FLAG, &evd);
  });
}

Outcome check_zone_count(Ia& ia) {
  return check_count(ia.limits().max_pzs, "dat_pz_create",
                     [&](DAT_HANDLE& zone) { return dat_pz_create(ia.get(), &zone); });
}

Outcome check_lmr_count(Ia& ia) {
  Buffer buffer = ia.target(1);
  return check_count(ia.limits().max_lmrs, "dat_lmr_create", [&](DAT_HANDLE& /*lmr*/) {
    return ia.register_as(DAT_MEM_TYPE_VIRTUAL, {.for_va = buffer.bytes.data()}, DAT_MEM_PRIV_ALL_FLAG,
                          DAT_VA_TYPE_VA, buffer);
  });
}

Outcome check_rmr_count(Ia& ia) {
  const bool for_endpoint = has_rmrs(ia, DAT_RMR_SCOPE_EP) && !has_rmrs(ia, DAT_RMR_SCOPE_PZ);
  return check_count(ia.limits().max_rmrs, for_endpoint ? "dat_rmr_create_for_ep" : "dat_rmr_create",
                     [&](DAT_HANDLE& rmr) {
                       return create_rmr(ia, for_endpoint ? DAT_RMR_SCOPE_EP : DAT_RMR_SCOPE_PZ, rmr);
                     });
}

Outcome check_srq_count(Ia& ia) {
  return check_count(ia.limits().max_srqs, "dat_srq_create",
                     [&](DAT_HANDLE& srq) { return create_srq(ia, 1, srq); });
}

Outcome check_endpoints_per_srq(Ia& ia) {
  DAT_SRQ_HANDLE srq = DAT_HANDLE_NULL;
  const DAT_RETURN code = create_srq(ia, 1, srq);
  if (ia.provider().srq_supported == DAT_FALSE) return unsupported(code, "dat_srq_create");
  expect_success(code, "dat_srq_create");
  const DAT_EVD_HANDLE evd = ia.create_evd(64, DAT_EVD_DTO_FLAG);
  const DAT_EP_ATTR attributes = ia.default_attributes();
  return check_count(ia.limits().max_ep_per_srq, "dat_ep_create_with_srq", [&](DAT_HANDLE& endpoint) {
    return dat_ep_create_with_srq(ia.get(), ia.zone(), evd, evd, DAT_HANDLE_NULL, srq, &attributes,
                                  &endpoint);
  });
}

}  // namespace

Checks limit_checks() {
  const auto segments = [](Operation operation, DAT_COUNT DAT_IA_ATTR::*limit) {
    return [=](Ia& ia) { return check_segments(ia, operation, ia.limits().*limit); };
  };
  const auto reads = [](DAT_COUNT DAT_IA_ATTR::*limit) {
    return [=](Ia& ia) { return check_reads_in_flight(ia, ia.limits().*limit); };
  };
  return {{"max_message_size", check_message_size},
          {"max_rdma_size", check_rdma_size},
          {"max_lmr_block_size", check_lmr_size},
          {"max_dto_per_ep", check_depth},
          {"max_iov_segments_per_dto", segments(Operation::send, &DAT_IA_ATTR::max_iov_segments_per_dto)},
          {"max_iov_segments_per_rdma_write",
           segments(Operation::write, &DAT_IA_ATTR::max_iov_segments_per_rdma_write)},
          {"max_iov_segments_per_rdma_read",
           segments(Operation::read, &DAT_IA_ATTR::max_iov_segments_per_rdma_read)},
          {"empty_segments", check_empty_segments},
          {"max_rdma_read_per_ep_in", reads(&DAT_IA_ATTR::max_rdma_read_per_ep_in)},
          {"max_rdma_read_per_ep_out", reads(&DAT_IA_ATTR::max_rdma_read_per_ep_out)},
          {"max_evd_qlen", check_evd_length},
          {"max_recv_per_srq", check_srq_depth},
          {"max_eps", check_endpoint_count},
          {"max_evds", check_evd_count},
          {"max_pzs", check_zone_count},
          {"max_lmrs", check_lmr_count},
          {"max_rmrs", check_rmr_count},
          {"max_srqs", check_srq_count},
          {"max_ep_per_srq", check_endpoints_per_srq}};
}

}  // namespace dapl::datinfo::check
