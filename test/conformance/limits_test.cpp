// Each limit that the attributes report can be reached, and cannot be exceeded.
// The limits of dat_ep_create, dat_evd_create and private data are tested with those calls.

#include <sys/mman.h>

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

constexpr std::size_t piece = 100;

/// `count` pieces of the region, last first.
Segments pieces_of(const Region& region, DAT_COUNT count) {
  Segments segments;
  for (auto left = static_cast<std::size_t>(count); left > 0; --left) {
    segments.push_back(region.local((left - 1) * piece, piece));
  }
  return segments;
}

std::size_t length_of(DAT_COUNT pieces) { return static_cast<std::size_t>(pieces) * piece; }

/// Readable address space that costs no memory.
class SparseMapping {
 public:
  explicit SparseMapping(std::size_t size)
      : start_(mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
        size_(size) {
    expect(start_ != MAP_FAILED, "address space");
  }
  SparseMapping(const SparseMapping&) = delete;
  SparseMapping& operator=(const SparseMapping&) = delete;
  ~SparseMapping() { munmap(start_, size_); }

  [[nodiscard]] std::span<std::uint8_t> bytes() const { return {static_cast<std::uint8_t*>(start_), size_}; }

 private:
  void* start_;
  std::size_t size_;
};

TEST_CASE("both queues of an endpoint hold max_dto_per_ep, and no more", "[limits][rnr]") {
  Side client;
  Side server;
  const DAT_COUNT most = client.ia.attributes().max_dto_per_ep;
  auto attributes = ep_attributes(most);
  attributes.max_recv_iov = attributes.max_request_iov = 1;
  attributes.max_rdma_read_iov = attributes.max_rdma_write_iov = 1;
  Evd receives(client.ia, DAT_EVD_DTO_FLAG, most);
  Evd sends(client.ia, DAT_EVD_DTO_FLAG, most);
  Ep ep(client.ia, client.pz, {receives, sends, client.connections}, attributes);
  connect(client, ep, server, server.ep);

  for (DAT_COUNT posted = 0; posted < most; ++posted) {
    ep.receive({});
    ep.send({});  // Stalls on RNR.
  }
  CHECK(ep.try_receive({}) == error(DAT_INSUFFICIENT_RESOURCES));
  CHECK(ep.try_send({}) == error(DAT_INSUFFICIENT_RESOURCES));
  ep.disconnect();
  for (Evd* evd : {&receives, &sends}) {
    DAT_COUNT flushes = 0;
    while (flushes <= most && evd->dequeue()) ++flushes;
    CHECK(flushes == most);
  }
}

TEST_CASE("RDMA takes as many segments as the IA reports, and no more", "[limits]") {
  const DAT_IA_ATTR limits = Ia().attributes();
  const DAT_COUNT writes = limits.max_iov_segments_per_rdma_write;
  const DAT_COUNT reads = limits.max_iov_segments_per_rdma_read;
  auto attributes = ep_attributes();
  attributes.max_request_iov = 1;
  attributes.max_rdma_write_iov = writes;
  attributes.max_rdma_read_iov = reads;
  Pair pair(target().entry, attributes);
  Ep& ep = pair.client.ep;
  CHECK(ep.query().ep_attr.max_rdma_write_iov == writes);
  CHECK(ep.query().ep_attr.max_rdma_read_iov == reads);

  const std::size_t size = length_of(std::max(writes, reads) + 1);
  const Region source(pair.client, pattern(size));
  const Region remote(pair.server, size);
  const Region fetched(pair.client, size);
  CHECK(ep.try_write(pieces_of(source, writes + 1), remote.remote()) == bad_argument(2));
  CHECK(ep.try_read(pieces_of(fetched, reads + 1), remote.remote()) == bad_argument(2));
  ep.write(pieces_of(source, writes), remote.remote());
  CHECK(pair.client.sends.completion() == done(0, length_of(writes)));
  CHECK(remote.contents(0, piece) == source.contents(length_of(writes - 1), piece));
  CHECK(remote.contents(length_of(writes - 1), piece) == source.contents(0, piece));
  ep.read(pieces_of(fetched, reads), remote.remote());
  CHECK(pair.client.sends.completion() == done(0, length_of(reads)));
  CHECK(fetched.contents(length_of(reads - 1), piece) == remote.contents(0, piece));
  CHECK(fetched.contents(0, piece) == remote.contents(length_of(reads - 1), piece));
}

TEST_CASE("dat_ep_modify takes each limit that the IA reports, and no more", "[limits]") {
  const Side side;
  const DAT_IA_ATTR limits = side.ia.attributes();
  const std::tuple<DAT_EP_PARAM_MASK, DAT_COUNT DAT_EP_ATTR::*, DAT_COUNT> fields[] = {
      {DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &DAT_EP_ATTR::max_recv_dtos, limits.max_dto_per_ep},
      {DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS, &DAT_EP_ATTR::max_request_dtos, limits.max_dto_per_ep},
      {DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV, &DAT_EP_ATTR::max_recv_iov, limits.max_iov_segments_per_dto},
      {DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV, &DAT_EP_ATTR::max_request_iov, limits.max_iov_segments_per_dto},
      {DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IN, &DAT_EP_ATTR::max_rdma_read_in, limits.max_rdma_read_per_ep_in},
      {DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_OUT, &DAT_EP_ATTR::max_rdma_read_out,
       limits.max_rdma_read_per_ep_out}};
  for (const auto& field : fields) {
    const DAT_EP_PARAM_MASK mask = std::get<0>(field);
    const DAT_COUNT most = std::get<2>(field);
    CAPTURE(mask, most);
    const Ep ep = side.new_ep();
    DAT_EP_PARAM change{};
    change.ep_attr.*std::get<1>(field) = most;
    CHECK(dat_ep_modify(ep, mask, &change) == DAT_SUCCESS);
    change.ep_attr.*std::get<1>(field) = most + 1;
    CHECK(dat_ep_modify(ep, mask, &change) == bad_argument(3));
    CHECK(ep.query().ep_attr.*std::get<1>(field) == most);
  }
}

TEST_CASE("endpoints connect with the most reads in and out, and use them", "[limits]") {
  const DAT_IA_ATTR limits = Ia().attributes();
  const DAT_COUNT most = limits.max_rdma_read_per_ep_out;
  CHECK(limits.max_rdma_read_out >= most);
  CHECK(limits.max_rdma_read_in >= limits.max_rdma_read_per_ep_in);
  auto attributes = ep_attributes(most);
  attributes.max_rdma_read_in = limits.max_rdma_read_per_ep_in;
  attributes.max_rdma_read_out = most;
  Pair pair(target().entry, attributes);
  const Region offered(pair.server, pattern(length_of(most)));
  const Region fetched(pair.client, length_of(most));
  for (std::size_t at = 0; at < length_of(most); at += piece) {
    pair.client.ep.read({fetched.local(at, piece)}, offered.remote(at, piece));
  }
  pair.client.sends.await_successes(static_cast<std::size_t>(most));
  CHECK(fetched.contents() == offered.contents());
}

TEST_CASE("an EVD can be resized to max_evd_qlen", "[limits]") {
  const Ia ia;
  const DAT_COUNT most = ia.attributes().max_evd_qlen;
  Evd evd(ia, DAT_EVD_DTO_FLAG, 1);
  CHECK(dat_evd_resize(evd, most) == DAT_SUCCESS);
  CHECK(evd.query().evd_qlen == most);
  CHECK(evd.try_wait(0, most) == of_type(DAT_TIMEOUT_EXPIRED));
  CHECK(evd.try_wait(0, most + 1) == bad_argument(3));
}

TEST_CASE("an SRQ holds max_recv_per_srq, and no more", "[limits][srq][srq_growth]") {
  const Side side;
  const DAT_COUNT most = side.ia.attributes().max_recv_per_srq;
  DAT_SRQ_ATTR too_deep{most + 1, 1, 0};
  DAT_SRQ_HANDLE none = DAT_HANDLE_NULL;
  CHECK(dat_srq_create(side.ia, side.pz, &too_deep, &none) == bad_argument(3));
  CHECK(Srq(side.ia, side.pz, most, 1).query().max_recv_dtos == most);

  Srq srq(side.ia, side.pz, 1, 1);
  CHECK(dat_srq_resize(srq, most + 1) == bad_argument(2));
  REQUIRE(dat_srq_resize(srq, most) == DAT_SUCCESS);
  for (DAT_COUNT posted = 0; posted < most; ++posted) srq.receive({});
  CHECK(srq.try_receive({}) == error(DAT_INSUFFICIENT_RESOURCES));
  CHECK(srq.query().available_dto_count == most);
}

// The IA has no attribute for an SRQ's segments, and a verbs device may allow fewer than for an endpoint.
TEST_CASE("an SRQ's receive takes max_iov_segments_per_dto, and no more", "[limits][soft]") {
  Side client;
  Side server;
  const DAT_COUNT most = server.ia.attributes().max_iov_segments_per_dto;
  DAT_SRQ_ATTR too_wide{1, most + 1, 0};
  DAT_SRQ_HANDLE none = DAT_HANDLE_NULL;
  CHECK(dat_srq_create(server.ia, server.pz, &too_wide, &none) == bad_argument(3));

  Srq srq(server.ia, server.pz, 1, most);
  Ep ep(server.ia, server.pz, server.dispatchers(), srq);
  connect(client, client.ep, server, ep);
  const Region source(client, pattern(length_of(most)));
  const Region sink(server, length_of(most));
  srq.receive(pieces_of(sink, most));
  client.ep.send({source.local()});
  CHECK(server.receives.completion() == done(0, length_of(most)));
  CHECK(sink.contents(0, piece) == source.contents(length_of(most - 1), piece));
}

TEST_CASE("a transfer of max_message_size is taken, and a longer one is refused", "[limits]") {
  Pair pair;
  Ep& ep = pair.client.ep;
  const DAT_IA_ATTR limits = pair.client.ia.attributes();
  const Region region(pair.client, 8);
  // A disconnected endpoint checks a post's length and then flushes it, so the memory need not exist.
  disconnect(pair.client, pair.server);
  const auto segments = [&](std::size_t length) {
    return Segments{region.local(0, length / 2), region.local(0, length - length / 2)};
  };
  const auto sink = [&](std::size_t length) {
    return limits.max_iov_segments_per_rdma_read > 1 ? segments(length) : Segments{region.local(0, length)};
  };
  const std::size_t message = limits.max_message_size;
  const std::size_t rdma = limits.max_rdma_size;
  CHECK(ep.try_send(segments(message)) == DAT_SUCCESS);
  CHECK(ep.try_write(segments(rdma), region.remote(0, rdma)) == DAT_SUCCESS);
  CHECK(ep.try_read(sink(rdma), region.remote(0, rdma)) == DAT_SUCCESS);
  CHECK(ep.try_send(segments(message + 1)) == error(DAT_LENGTH_ERROR));
  CHECK(ep.try_write(segments(rdma + 1), region.remote(0, rdma + 1)) == error(DAT_LENGTH_ERROR));
  CHECK(ep.try_read(sink(rdma + 1), region.remote(0, rdma + 1)) == error(DAT_LENGTH_ERROR));
}

// The thread sanitizer would shadow all these gigabytes.
TEST_CASE("a message of max_message_size arrives", "[limits][soft][no_tsan]") {
  const DAT_IA_ATTR limits = Ia().attributes();
  auto attributes = ep_attributes();
  attributes.max_recv_iov = limits.max_iov_segments_per_dto;
  Pair pair(target().entry, attributes);
  const SparseMapping source(limits.max_message_size);
  const Lmr lmr(pair.client.ia, pair.client.pz, source.bytes(), DAT_MEM_PRIV_LOCAL_READ_FLAG);
  // Every segment is the same memory, which keeps the test small.
  const auto count = static_cast<std::size_t>(attributes.max_recv_iov);
  Region sink(pair.server, limits.max_message_size / count);
  sink.store(pattern(piece), sink.memory().size() - piece);
  pair.server.ep.receive(Segments(count, sink.local()));
  pair.client.ep.send({lmr.local()});
  CHECK(pair.server.receives.completion() == done(0, limits.max_message_size));
  CHECK(sink.untouched());  // The source is all zero.
}

TEST_CASE("a region of max_lmr_block_size can be registered", "[limits][soft]") {
  const Side side;
  const SparseMapping memory(side.ia.attributes().max_lmr_block_size);
  const Lmr lmr(side.ia, side.pz, memory.bytes(), DAT_MEM_PRIV_LOCAL_READ_FLAG);
  CHECK(lmr.query().registered_size == memory.bytes().size());
}

TEST_CASE("an endpoint's own size limits are not enforced", "[limits]") {
  auto attributes = ep_attributes();
  attributes.max_message_size = attributes.max_rdma_size = piece;
  Pair pair(target().entry, attributes);
  CHECK(pair.client.ep.query().ep_attr.max_message_size == piece);
  CHECK(pair.client.ep.query().ep_attr.max_rdma_size == piece);
  const Region local(pair.client, piece + 1);
  const Region remote(pair.server, piece + 1);
  pair.server.ep.receive({remote.local()});
  pair.client.ep.send({local.local()});
  pair.client.ep.write({local.local()}, remote.remote());
  pair.client.ep.read({local.local()}, remote.remote());
  for (int left = 3; left > 0; --left) CHECK(pair.client.sends.completion() == done(0, piece + 1));
}

TEST_CASE("an accept and a reject take max_private_data_size, and on cma more", "[limits]") {
  Listening both;
  const auto reported = static_cast<std::size_t>(both.server.ia.provider_attributes().max_private_data_size);
  const bool accepts = GENERATE(true, false);
  const std::string most(!target().is_cma ? reported : accepts ? 160 : 144, 'x');
  both.client.ep.connect(both.psp.destination());
  const Request request = both.server.requests.request();
  const auto answer = [&](const std::string& data) {
    return accepts ? request.try_accept(both.server.ep, data) : request.try_reject(data);
  };
  CHECK(answer(most + 'x') == bad_argument(accepts ? 3 : 2));
  REQUIRE(answer(most) == DAT_SUCCESS);
  CHECK(carries(private_data_of(both.client.connections.wait()), most));
}

}  // namespace
}  // namespace dapl::test
