// The capabilities that the attributes advertise match the provider's behaviour.

#include "test/conformance/fixture/datagram.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

TEST_CASE("the attributes advertise every feature, and datagrams on scm alone",
          "[limits][rmr][ep_rmr][srq][atomic][immediate]") {
  const Side side;
  const DAT_IA_ATTR adapter = side.ia.attributes();
  CHECK(adapter.zb_supported == DAT_TRUE);
  CHECK(adapter.extension_supported == DAT_EXTENSION_IB);
  CHECK(adapter.extension_version == DAT_IB_EXTENSION_VERSION);
  CHECK(std::min({adapter.max_rmrs, adapter.max_srqs, adapter.max_ep_per_srq}) >= 100);

  const DAT_PROVIDER_ATTR provider = side.ia.provider_attributes();
  CHECK(provider.lmr_mem_types_supported == (DAT_MEM_TYPE_LMR | DAT_MEM_TYPE_SHARED_VIRTUAL));
  CHECK(provider.ep_creator == DAT_PSP_CREATES_EP_IFASKED);
  CHECK(provider.rmr_scope_supported == DAT_RMR_SCOPE_ANY);
  CHECK(provider.srq_supported == DAT_TRUE);
  CHECK(provider.srq_watermarks_supported != 0);
  CHECK(provider.srq_info_supported != 0);
  CHECK(provider.ep_recv_info_supported != 0);
  CHECK(provider.lmr_sync_req == DAT_FALSE);
  for (const char* name : {"DAT_EXTENSION_INTERFACE", DAT_IB_ATTR_FETCH_AND_ADD, DAT_IB_ATTR_CMP_AND_SWAP,
                           DAT_IB_ATTR_IMMED_DATA, DAT_IB_ATTR_COUNTERS}) {
    CAPTURE(name);
    CHECK(side.ia.named_attribute(name) == "TRUE");
  }

  CHECK(side.ia.named_attribute(DAT_IB_ATTR_UD) == (target().is_cma ? "" : "TRUE"));
  const DAT_EP_ATTR datagrams = datagram_attributes();
  DAT_EP_HANDLE made = DAT_HANDLE_NULL;
  const DAT_RETURN result =
      dat_ep_create(side.ia, side.pz, side.receives, side.sends, side.connections, &datagrams, &made);
  CHECK(result == (target().is_cma ? error(DAT_MODEL_NOT_SUPPORTED) : bare(DAT_SUCCESS)));
}

TEST_CASE("an EVD takes each pair of streams that the merging matrix allows", "[limits]") {
  const Ia ia;
  const DAT_PROVIDER_ATTR provider = ia.provider_attributes();
  const unsigned streams[] = {DAT_EVD_SOFTWARE_FLAG,   DAT_EVD_CR_FLAG,       DAT_EVD_DTO_FLAG,
                              DAT_EVD_CONNECTION_FLAG, DAT_EVD_RMR_BIND_FLAG, DAT_EVD_ASYNC_FLAG};
  for (std::size_t row = 0; row < std::size(streams); ++row) {
    for (std::size_t column = 0; column < std::size(streams); ++column) {
      CAPTURE(row, column);
      const auto flags = static_cast<DAT_EVD_FLAGS>(streams[row] | streams[column]);
      DAT_EVD_HANDLE made = DAT_HANDLE_NULL;
      CHECK((dat_evd_create(ia, 1, DAT_HANDLE_NULL, flags, &made) == DAT_SUCCESS) ==
            (provider.evd_stream_merging_supported[row][column] == DAT_TRUE));
    }
  }
}

TEST_CASE("a request takes each completion flag that is reported", "[limits]") {
  auto attributes = ep_attributes();
  attributes.request_completion_flags = DAT_COMPLETION_UNSIGNALLED_FLAG;
  Pair pair(target().entry, attributes);
  const unsigned reported = pair.client.ia.provider_attributes().completion_flags_supported;
  for (const auto flag : {DAT_COMPLETION_SUPPRESS_FLAG, DAT_COMPLETION_SOLICITED_WAIT_FLAG,
                          DAT_COMPLETION_UNSIGNALLED_FLAG, DAT_COMPLETION_BARRIER_FENCE_FLAG}) {
    CAPTURE(flag);
    CHECK((reported & flag) != 0);
    pair.server.ep.receive({});
    pair.client.ep.send({}, 0, flag);
    CHECK(pair.server.receives.completion() == done(0, 0));
  }
}

TEST_CASE("a connect refuses the qualities of service and the multipathing that are not reported",
          "[limits]") {
  Listening both;
  const DAT_PROVIDER_ATTR provider = both.client.ia.provider_attributes();
  CHECK(provider.dat_qos_supported == DAT_QOS_BEST_EFFORT);
  CHECK(provider.supports_multipath == DAT_FALSE);
  Destination to = both.psp.destination();
  const auto connect_with = [&](DAT_QOS qos, DAT_CONNECT_FLAGS flags) {
    return dat_ep_connect(both.client.ep, to.address.get(), to.qualifier, DAT_TIMEOUT_INFINITE, 0, nullptr,
                          qos, flags);
  };
  for (const auto qos : {DAT_QOS_HIGH_THROUGHPUT, DAT_QOS_LOW_LATENCY, DAT_QOS_ECONOMY, DAT_QOS_PREMIUM}) {
    CHECK(connect_with(qos, DAT_CONNECT_DEFAULT_FLAG) == error(DAT_MODEL_NOT_SUPPORTED));
  }
  CHECK(connect_with(DAT_QOS_BEST_EFFORT, DAT_CONNECT_MULTIPATH_REQUIRED_FLAG) ==
        error(DAT_MODEL_NOT_SUPPORTED));
}

TEST_CASE("a segment list may be reused once its post returns", "[limits][rnr]") {
  Pair pair;
  REQUIRE(pair.client.ia.provider_attributes().iov_ownership_on_return == DAT_IOV_CONSUMER);
  const Region source(pair.client, pattern(4000));
  const Region sink(pair.server, 4000);
  // The send has to wait for its receive, by which time both lists are gone.
  DAT_LMR_TRIPLET segment = source.local();
  must(dat_ep_post_send(pair.client.ep, 1, &segment, {}, {}));
  segment = sink.local();
  must(dat_ep_post_recv(pair.server.ep, 1, &segment, {}, {}));
  segment = {};
  CHECK(pair.server.receives.completion() == done(0, 4000));
  CHECK(sink.contents() == source.contents());
}

TEST_CASE("a read's sink needs the remote write right only if the provider says so", "[limits]") {
  Pair pair;
  const bool needs_right = pair.client.ia.provider_attributes().rdma_write_for_rdma_read_req == DAT_TRUE;
  const Region offered(pair.server, pattern(100));
  const Region sink(pair.client, 100, needs_right ? DAT_MEM_PRIV_WRITE_FLAG : DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
  pair.client.ep.read({sink.local()}, offered.remote());
  pair.client.sends.await_successes();
  CHECK(sink.contents() == offered.contents());
}

}  // namespace
}  // namespace dapl::test
