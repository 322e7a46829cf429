// Sends, RDMA writes and RDMA reads, and what the manual promises of them.

#include "datinfo/check/transfers.hpp"

#include <algorithm>
#include <array>

#include "common/util/settings.hpp"
#include "datinfo/check/endpoint.hpp"

namespace dapl::datinfo::check {
namespace {

constexpr std::size_t bulk_size = 65536;

Outcome check_sizes(Ia& ia, Operation operation) {
  // Sizes around the usual inline limits, and around each MTU.
  transfer_sizes(ia, operation, {0, 1, 8, 33, 65, 200, 201, 1023, 1024, 1025, 4096, 4097, bulk_size + 1});
  return pass("0 to {} bytes", bulk_size + 1);
}

Outcome check_read_to_rmr(Ia& ia) {
  const Connection connection(ia);
  const Buffer source = ia.source(4097, DAT_MEM_PRIV_REMOTE_READ_FLAG);
  const Buffer sink = ia.target(4097);
  const DAT_RMR_TRIPLET from = source.remote();
  const DAT_RMR_TRIPLET into = sink.remote();
  expect_success(dat_ep_post_rdma_read_to_rmr(connection.active.handle, &into, {.as_64 = 1}, &from,
                                              DAT_COMPLETION_DEFAULT_FLAG),
                 "dat_ep_post_rdma_read_to_rmr");
  expect_completion(connection.active.requests, 1, "an RDMA read");
  expect_same(sink.bytes, source.bytes, "an RDMA read");
  return pass("a read into memory that a remote key names");
}

/// The small requests queue behind a long write and, with RNR retry, behind a missing receive too. An adapter
/// that reads their buffer only after the post has returned finds it overwritten.
Outcome check_small_buffers(Ia& ia) {
  constexpr std::array kinds{"a send", "a gathered send", "an RDMA write"};
  const std::size_t limit = setting::max_inline.get();
  if (limit == 0) return {Outcome::Result::unsupported, text("{} is 0", setting::max_inline.name())};
  std::vector<std::size_t> sizes;  // One size for each request.
  for (std::size_t size = limit; size > 0; size = size * 2 / 3) sizes.insert(sizes.end(), kinds.size(), size);
  const auto is_write = [&](std::size_t i) { return i % kinds.size() == 2; };

  DAT_EP_ATTR attributes = ia.default_attributes();
  attributes.max_recv_dtos = attributes.max_request_dtos = static_cast<DAT_COUNT>(sizes.size() + 1);
  const Connection connection(ia, attributes);
  const Buffer small = ia.source(limit);
  const Buffer sent = ia.source(sizes.size() * limit);
  const Buffer target = ia.target(sizes.size() * limit);
  const auto slot = [&](const Buffer& buffer, std::size_t i) { return buffer.part(i * limit, sizes[i]); };
  const auto post_receives = [&] {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (!is_write(i)) connection.passive.receive(slot(target, i), i);
    }
  };

  if (!ia.retries_rnr()) post_receives();
  connection.active.write(ia.source(bulk_size), ia.target(bulk_size).remote());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Buffer from = small.part(0, sizes[i]);
    const std::size_t half = sizes[i] / 2;
    std::ranges::copy(slot(sent, i).bytes, from.bytes.begin());
    if (is_write(i)) {
      connection.active.write(from, slot(target, i).remote(), i);
    } else {
      connection.active.send(i % kinds.size() == 0 ? from : Segments{from.part(0, half), from.part(half)}, i);
    }
    std::ranges::fill(from.bytes, 0);
  }
  if (ia.retries_rnr()) post_receives();

  expect_completion(connection.active.requests, 0, "an RDMA write");
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    expect_completion(connection.active.requests, i, kinds[i % kinds.size()]);
    if (!is_write(i)) expect_received(connection.passive.receives, i, sizes[i]);
  }
  connection.fence();
  for (std::size_t i = 0; i < sizes.size(); ++i)
    expect_same(slot(target, i).bytes, slot(sent, i).bytes,
                text("{} from a reused buffer", kinds[i % kinds.size()]));
  return pass("up to {} bytes may be reused as soon as they are posted", limit);
}

Outcome check_late_receive(Ia& ia) {
  if (!ia.retries_rnr()) return {Outcome::Result::unsupported, "a receive must be posted before its send"};
  const Connection connection(ia);
  const Buffer message = ia.source(4097);
  const Buffer arrived = ia.target(4097);
  connection.active.send(message);
  // Setting up another connection gives the send the time to meet an RNR.
  const Connection other(ia);
  connection.passive.receive(arrived);
  expect_completion(connection.active.requests, 0, "a send that came before its receive");
  expect_received(connection.passive.receives, 0, 4097);
  expect_same(arrived.bytes, message.bytes, "a message");
  return pass("a send waits for its receive");
}

Outcome check_completion_flags(Ia& ia) {
  constexpr unsigned tried =
      DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_SOLICITED_WAIT_FLAG | DAT_COMPLETION_BARRIER_FENCE_FLAG;
  const unsigned advertised = ia.provider().completion_flags_supported;
  expect((advertised & tried) == tried, "completion_flags_supported is only {}", text("{:#x}", advertised));
  DAT_EP_ATTR solicited = ia.default_attributes();
  solicited.recv_completion_flags = DAT_COMPLETION_SOLICITED_WAIT_FLAG;
  const Endpoint active(ia, ia.default_attributes());
  const Endpoint passive(ia, solicited);
  establish(ia, active, passive);

  // The write forwards the data that the read fetches. Only the fence orders the two.
  const Buffer source = ia.source(bulk_size, DAT_MEM_PRIV_REMOTE_READ_FLAG);
  const Buffer relay = ia.memory(bulk_size, DAT_MEM_PRIV_ALL_FLAG);
  const Buffer target = ia.target(bulk_size);
  passive.receive({});
  active.read(relay, source.remote(), 1);
  active.write(relay, target.remote(), 2, DAT_COMPLETION_BARRIER_FENCE_FLAG | DAT_COMPLETION_SUPPRESS_FLAG);
  active.send({}, 3, DAT_COMPLETION_SOLICITED_WAIT_FLAG);
  expect_received(passive.receives, 0, 0);
  expect_completion(active.requests, 1, "an RDMA read");
  expect_completion(active.requests, 3, "the send after a suppressed write");
  expect_same(target.bytes, source.bytes, "a fenced write");
  return pass("fence, suppress and solicited wait");
}

}  // namespace

void transfer_sizes(Ia& ia, Operation operation, const std::vector<std::size_t>& sizes) {
  constexpr std::size_t guard = 67;  // Odd, so that the two ends are aligned differently.
  const std::size_t limit = std::ranges::max(sizes);
  const bool reads = operation == Operation::read;
  const Connection connection(ia);
  const Buffer source =
      ia.source(limit, reads ? DAT_MEM_PRIV_REMOTE_READ_FLAG : DAT_MEM_PRIV_LOCAL_READ_FLAG);
  const Buffer target = reads ? ia.read_sink(limit + 2 * guard) : ia.target(limit + 2 * guard);
  const char* what = reads ? "an RDMA read" : operation == Operation::write ? "an RDMA write" : "a message";
  for (const std::size_t size : sizes) {
    const Buffer from = source.part(limit - size);
    const Buffer to = target.part(guard, size);
    const Segments local = size > 0 ? Segments(reads ? to : from) : Segments();
    if (operation == Operation::send) connection.send(local, target.part(guard, limit));
    if (operation == Operation::write) connection.write(local, to.remote());
    if (reads) connection.read(local, from.remote());
    expect_same(to.bytes, from.bytes, what);
    std::ranges::fill(to.bytes, 0);
    expect_untouched(target.bytes.first(guard), what);
    expect_untouched(target.bytes.subspan(guard + size, guard), what);
  }
}

Checks transfer_checks() {
  return {{"send", [](Ia& ia) { return check_sizes(ia, Operation::send); }},
          {"rdma_write", [](Ia& ia) { return check_sizes(ia, Operation::write); }},
          {"rdma_read", [](Ia& ia) { return check_sizes(ia, Operation::read); }},
          {"rdma_read_to_rmr", check_read_to_rmr},
          {"small_buffers", check_small_buffers},
          {"rnr_retry", check_late_receive},
          {"completion_flags_supported", check_completion_flags}};
}

}  // namespace dapl::datinfo::check
