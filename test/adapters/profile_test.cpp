// Each profile really imposes what it claims, as plain verbs see it. A case has the tags of the profiles that
// it holds for, or [all].

#include <cerrno>

#include "test/adapters/loopback.hpp"
#include "test/support/catch.hpp"
#include "test/support/eventually.hpp"

namespace dapl::test {
namespace {

constexpr auto event_timeout = std::chrono::duration_cast<std::chrono::milliseconds>(test_timeout);

bool can_create(const VerbsDevice& device, ibv_qp_cap cap, ibv_qp_type type = IBV_QPT_RC) {
  return device.create_qp(cap, type) != nullptr;
}

std::optional<ibv_event_type> event_after_stop(std::chrono::milliseconds limit) {
  const VerbsDevice device;
  const auto shared = device.create_srq();
  ibv_qp_cap cap{1, 0, 1, 0, 0};
  const auto queue_pair = device.create_qp(cap, IBV_QPT_RC, shared.get());
  REQUIRE(queue_pair);
  move_qp(queue_pair.get(), IBV_QPS_INIT);
  move_qp(queue_pair.get(), IBV_QPS_ERR);
  return device.async_event(limit);
}

ibv_send_wr read_of(Loopback& loop) {
  ibv_send_wr request{};
  request.opcode = IBV_WR_RDMA_READ;
  request.send_flags = IBV_SEND_SIGNALED;
  request.wr.rdma = {.remote_addr = loop.segment(1000, 8).addr, .rkey = loop.region->rkey};
  return request;
}

TEST_CASE("both queries show hardware, whose limits cannot be passed", "[all]") {
  const VerbsDevice device;
  const ibv_device_attr limits = device.attributes();
  CHECK(limits.vendor_id != 0xffffff);
  ibv_device_attr_ex extended{};
  REQUIRE(ibv_query_device_ex(device.context.get(), nullptr, &extended) == 0);
  CHECK(extended.orig_attr.vendor_id == limits.vendor_id);
  CHECK(extended.orig_attr.max_qp_wr == limits.max_qp_wr);

  const auto depth = static_cast<std::uint32_t>(limits.max_qp_wr);
  const auto segments = static_cast<std::uint32_t>(limits.max_sge);
  CHECK(can_create(device, {1, depth, segments, 1, 0}));
  CHECK(!can_create(device, {1, depth + 1, 1, 1, 0}));
  CHECK(!can_create(device, {1, 1, segments + 1, 1, 0}));
}

TEST_CASE("a retry count of 7 is not infinite", "[all]") {
  const Loopback loop;
  ibv_qp_attr attributes{};
  ibv_qp_init_attr initial{};
  REQUIRE(ibv_query_qp(loop.queue_pair.get(), &attributes, IBV_QP_RETRY_CNT, &initial) == 0);
  CHECK(attributes.retry_cnt == 6);
}

TEST_CASE("a failed completion has garbage in its undefined fields", "[all]") {
  Loopback loop;
  REQUIRE(loop.receive({loop.segment(0, 8)}) == 0);
  move_qp(loop.queue_pair.get(), IBV_QPS_ERR);
  const ibv_wc flushed = loop.completion();
  CHECK(flushed.status == IBV_WC_WR_FLUSH_ERR);
  CHECK(flushed.qp_num == loop.queue_pair->qp_num);
  CHECK(flushed.byte_len > 8);
  CHECK((flushed.wc_flags & IBV_WC_WITH_IMM) != 0);
}

TEST_CASE("an overrun completion queue stays dead", "[mlx5]") {
  Loopback loop(0, true, 1);
  for (int posted = 0; posted <= loop.queue->cqe; ++posted) {
    REQUIRE(loop.receive({}) == 0);
    REQUIRE(loop.send({}) == 0);
  }
  CHECK(loop.async_event(event_timeout) == IBV_EVENT_CQ_ERR);
  CHECK(loop.async_event(event_timeout) == IBV_EVENT_QP_FATAL);
  for (int taken = 0; taken < loop.queue->cqe; ++taken) CHECK(loop.completion().status == IBV_WC_SUCCESS);
  REQUIRE(loop.send({}, IBV_SEND_SIGNALED) == 0);
  ibv_wc flushed{};
  CHECK(!eventually([&] { return ibv_poll_cq(loop.queue.get(), 1, &flushed) != 0; },
                    std::chrono::milliseconds(100)));
}

TEST_CASE("a stopped queue pair with an SRQ reports its last WQE", "[mlx5][mlx4][hfi1][hns][bnxt_re]") {
  CHECK(event_after_stop(event_timeout) == IBV_EVENT_QP_LAST_WQE_REACHED);
}

TEST_CASE("no last WQE is reported", "[qedr][iwarp]") {
  CHECK(!event_after_stop(std::chrono::milliseconds(100)));
}

TEST_CASE("an invalidation has libibverbs' flag", "[mlx5]") {
  Loopback loop;
  const auto region = loop.register_buffer(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
  const auto window = loop.create_window(IBV_MW_TYPE_2);
  REQUIRE(window);
  const std::uint32_t key = ibv_inc_rkey(window->rkey);
  ibv_send_wr request{};
  request.opcode = IBV_WR_BIND_MW;
  request.bind_mw = {window.get(), key, {region.get(), loop.segment(0, 8).addr, 8, IBV_ACCESS_REMOTE_READ}};
  REQUIRE(loop.post(request, {}) == 0);
  REQUIRE(loop.receive({}) == 0);
  request.opcode = IBV_WR_SEND_WITH_INV;
  request.invalidate_rkey = key;
  REQUIRE(loop.post(request, {}) == 0);
  CHECK((loop.completion().wc_flags & (IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK)) == IBV_WC_WITH_INV);
}

TEST_CASE("depth, segments and inline data share the blocks of a send queue", "[mlx5]") {
  const VerbsDevice device;
  for (const ibv_qp_cap deepest : {ibv_qp_cap{8192, 1, 4, 1, 0}, ibv_qp_cap{8192, 1, 4, 1, 32},
                                   ibv_qp_cap{4681, 1, 4, 1, 200}, ibv_qp_cap{2978, 1, 30, 1, 0}}) {
    CAPTURE(deepest.max_send_wr);
    ibv_qp_cap deeper = deepest;
    ++deeper.max_send_wr;
    CHECK(can_create(device, deepest));
    CHECK(!can_create(device, deeper));
  }
}

TEST_CASE("an InfiniBand port routes by LID", "[mlx5][mlx4][hfi1]") {
  const Loopback loop(0, false);
  CHECK(loop.port().link_layer == IBV_LINK_LAYER_INFINIBAND);
  CHECK(loop.port().flags == 0);
  REQUIRE(loop.receive({}) == 0);
  REQUIRE(loop.send({}) == 0);
  CHECK(loop.completion().status == IBV_WC_SUCCESS);
}

TEST_CASE("a path needs a GRH", "[mlx5-vf]") {
  const VerbsDevice device;
  CHECK(device.port().link_layer == IBV_LINK_LAYER_INFINIBAND);
  CHECK(device.port().flags == IBV_QPF_GRH_REQUIRED);
  ibv_ah_attr local = device.path(false);
  CHECK(ibv_create_ah(device.domain.get(), &local) == nullptr);
  CHECK_THROWS_WITH(Loopback(0, false), contains("RTR"));
}

TEST_CASE("there are windows though max_mw is 0, for regions that allow a bind", "[mlx4]") {
  Loopback loop;
  CHECK(loop.attributes().max_mw == 0);
  const auto window = loop.create_window(IBV_MW_TYPE_1);
  REQUIRE(window);
  ibv_mw_bind bind{0, IBV_SEND_SIGNALED, {loop.region.get(), loop.segment(0, 8).addr, 8, 0}};
  REQUIRE(ibv_bind_mw(loop.queue_pair.get(), window.get(), &bind) == 0);
  CHECK(loop.completion().status == IBV_WC_MW_BIND_ERR);
}

TEST_CASE("an empty segment fails a receive", "[mlx4]") {
  Loopback loop;
  REQUIRE(loop.receive({loop.segment(0, 0), loop.segment(100, 8)}) == 0);
  REQUIRE(loop.send({loop.segment(200, 8)}) == 0);
  CHECK(loop.completion().status != IBV_WC_SUCCESS);
}

TEST_CASE("an inline buffer is read after the post", "[hfi1]") {
  Loopback loop(200);
  CHECK(loop.granted.max_inline_data == 0);
  REQUIRE(loop.receive({loop.segment(100, 1)}) == 0);
  loop.buffer[0] = 'a';
  REQUIRE(loop.send({loop.segment(0, 1)}, IBV_SEND_INLINE) == 0);
  loop.buffer[0] = 'b';
  CHECK(loop.completion().status == IBV_WC_SUCCESS);
  CHECK(loop.buffer[100] == 'b');
}

TEST_CASE("the inline size is lowered silently", "[hns]") {
  Loopback loop(200);
  CHECK(loop.granted.max_inline_data == 32);
  CHECK(loop.send({loop.segment(0, 33)}, IBV_SEND_INLINE) == EINVAL);
  CHECK(loop.send({loop.segment(0, 32)}, IBV_SEND_INLINE) == 0);
}

TEST_CASE("a completion queue cannot grow", "[hns][qedr][iwarp]") {
  const VerbsDevice device;
  CHECK(ibv_resize_cq(device.queue.get(), 1000) == EOPNOTSUPP);
}

TEST_CASE("an SRQ cannot grow", "[mlx5][hns]") {
  const VerbsDevice device;
  CHECK((device.attributes().device_cap_flags & IBV_DEVICE_SRQ_RESIZE) == 0);
  ibv_srq_attr deeper{.max_wr = 100, .max_sge = 0, .srq_limit = 0};
  CHECK(ibv_modify_srq(device.create_srq().get(), &deeper, IBV_SRQ_MAX_WR) == EINVAL);
}

TEST_CASE("no window can be allocated", "[hfi1][hns][bnxt_re][qedr][iwarp]") {
  const VerbsDevice device;
  for (const ibv_mw_type type : {IBV_MW_TYPE_1, IBV_MW_TYPE_2}) {
    const int error = device.create_window(type) ? 0 : errno;
    CHECK(error == EOPNOTSUPP);
  }
}

TEST_CASE("windows are claimed all the same, and 96 bytes go inline", "[bnxt_re]") {
  const VerbsDevice device;
  CHECK(device.attributes().max_mw > 0);
  CHECK((device.attributes().device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B) != 0);
  CHECK(can_create(device, {1, 1, 1, 1, 96}));
  CHECK(!can_create(device, {1, 1, 1, 1, 97}));
}

TEST_CASE("only the first inline segment is sent, and there are no SRQs", "[irdma-39]") {
  Loopback loop(101);
  CHECK(!can_create(loop, {1, 1, 1, 1, 102}));
  CHECK(!loop.create_srq());
  REQUIRE(loop.receive({loop.segment(100, 100)}) == 0);
  REQUIRE(loop.send({loop.segment(0, 10), loop.segment(10, 20)}, IBV_SEND_INLINE) == 0);
  CHECK(loop.completion().byte_len == 10);
}

TEST_CASE("there are no datagrams", "[qedr][iwarp]") {
  const VerbsDevice device;
  CHECK(!can_create(device, {1, 1, 1, 1, 0}, IBV_QPT_UD));
  ibv_ah_attr path = device.path();
  const int error = ibv_create_ah(device.domain.get(), &path) == nullptr ? errno : 0;
  CHECK(error == EOPNOTSUPP);
}

TEST_CASE("a send without a receive fails, and later posts are refused", "[iwarp]") {
  const Loopback loop;
  CHECK(loop.context->device->transport_type == IBV_TRANSPORT_IWARP);
  REQUIRE(loop.send({}) == 0);
  CHECK(loop.completion().status == IBV_WC_RNR_RETRY_EXC_ERR);
  CHECK(eventually([&] { return loop.receive({}) == EINVAL; }));
  CHECK(loop.send({}) == EINVAL);
}

TEST_CASE("a read has one sink, which needs the remote write right", "[iwarp]") {
  Loopback loop;
  CHECK(loop.post(read_of(loop), {loop.segment(0, 4), loop.segment(4, 4)}) == EINVAL);
  REQUIRE(loop.post(read_of(loop), {loop.segment(0, 8)}) == 0);
  CHECK(loop.completion().status == IBV_WC_SUCCESS);
  const auto local = loop.register_buffer(IBV_ACCESS_LOCAL_WRITE);
  REQUIRE(loop.post(read_of(loop), {{loop.segment(0, 8).addr, 8, local->lkey}}) == 0);
  CHECK(loop.completion().status != IBV_WC_SUCCESS);
}

TEST_CASE("the first device has 255 active ports and no GID", "[crowded]") {
  REQUIRE(device_names() == std::vector<std::string>{"rxe1", "rxe0"});
  const VerbsDevice device("rxe1");
  CHECK(device.attributes().phys_port_cnt == 255);
  CHECK(device.port(255).state == IBV_PORT_ACTIVE);
  std::vector<ibv_gid_entry> entries(2048);
  CHECK(ibv_query_gid_ex(device.context.get(), 255, 0, entries.data(), 0) == ENODATA);
  CHECK(ibv_query_gid_table(device.context.get(), entries.data(), 2047, 0) == 0);
  CHECK(ibv_query_gid_table(device.context.get(), entries.data(), 2048, 0) == -EINVAL);
}

TEST_CASE("the second device's ports differ in link layer, rate and state", "[crowded]") {
  const VerbsDevice device;
  CHECK(device.port(1).link_layer == IBV_LINK_LAYER_ETHERNET);
  CHECK(device.port(2).link_layer == IBV_LINK_LAYER_INFINIBAND);
  CHECK(device.port(2).active_speed < device.port(3).active_speed);
  CHECK(device.port(4).state == IBV_PORT_DOWN);
  CHECK_THROWS(device.port(6));
  ibv_gid_entry entry{};
  REQUIRE(ibv_query_gid_ex(device.context.get(), 3, 0, &entry, 0) == 0);
  CHECK(entry.port_num == 3);
  CHECK(entry.gid_type == IBV_GID_TYPE_IB);
}

}  // namespace
}  // namespace dapl::test
