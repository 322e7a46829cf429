#include "test/adapters/loopback.hpp"

#include <poll.h>

#include <stdexcept>

#include "test/support/eventually.hpp"

namespace dapl::test {
namespace {

constexpr unsigned all_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;

using DeviceList = std::unique_ptr<ibv_device*, void (*)(ibv_device**)>;

void require_verb(bool succeeded, const std::string& verb) {
  if (!succeeded) throw std::runtime_error(verb + " has failed");
}

DeviceList list_devices() {
  DeviceList list(ibv_get_device_list(nullptr), ibv_free_device_list);
  require_verb(list != nullptr, "ibv_get_device_list");
  return list;
}

template <typename T>
T* made(T* object, const char* verb) {
  require_verb(object != nullptr, verb);
  return object;
}

ibv_context* open_named(const std::string& name) {
  const DeviceList list = list_devices();
  for (ibv_device** device = list.get(); *device != nullptr; ++device) {
    if (name == ibv_get_device_name(*device)) return made(ibv_open_device(*device), "ibv_open_device");
  }
  throw std::runtime_error("there is no " + name);
}

}  // namespace

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  const DeviceList list = list_devices();
  for (ibv_device** device = list.get(); *device != nullptr; ++device)
    names.emplace_back(ibv_get_device_name(*device));
  return names;
}

VerbsDevice::VerbsDevice(const std::string& name, int completions)
    : context(open_named(name), ibv_close_device),
      domain(made(ibv_alloc_pd(context.get()), "ibv_alloc_pd"), ibv_dealloc_pd),
      queue(made(ibv_create_cq(context.get(), completions, nullptr, nullptr, 0), "ibv_create_cq"),
            ibv_destroy_cq),
      region(register_buffer(all_access)) {}

ibv_device_attr VerbsDevice::attributes() const {
  ibv_device_attr result{};
  require_verb(ibv_query_device(context.get(), &result) == 0, "ibv_query_device");
  return result;
}

ibv_port_attr VerbsDevice::port(std::uint8_t number) const {
  ibv_port_attr result{};
  require_verb(ibv_query_port(context.get(), number, &result) == 0, "ibv_query_port");
  return result;
}

ibv_ah_attr VerbsDevice::path(bool is_global) const {
  ibv_ah_attr result{};
  result.port_num = 1;
  result.dlid = port().lid;
  result.is_global = is_global ? 1 : 0;
  result.grh.hop_limit = 1;
  require_verb(ibv_query_gid(context.get(), 1, 0, &result.grh.dgid) == 0, "ibv_query_gid");
  return result;
}

Verbs<ibv_qp> VerbsDevice::create_qp(ibv_qp_cap& cap, ibv_qp_type type, ibv_srq* shared) const {
  ibv_qp_init_attr wanted{nullptr, queue.get(), queue.get(), shared, cap, type, 0};
  Verbs<ibv_qp> queue_pair(ibv_create_qp(domain.get(), &wanted), ibv_destroy_qp);
  cap = wanted.cap;
  return queue_pair;
}

Verbs<ibv_srq> VerbsDevice::create_srq() const {
  ibv_srq_init_attr wanted{.srq_context = nullptr, .attr = {.max_wr = 4, .max_sge = 1, .srq_limit = 0}};
  return {ibv_create_srq(domain.get(), &wanted), ibv_destroy_srq};
}

Verbs<ibv_mw> VerbsDevice::create_window(ibv_mw_type type) const {
  return {ibv_alloc_mw(domain.get(), type), ibv_dealloc_mw};
}

Verbs<ibv_mr> VerbsDevice::register_buffer(unsigned access) {
  const auto address = reinterpret_cast<std::uintptr_t>(buffer.data());
  return {made(ibv_reg_mr_iova2(domain.get(), buffer.data(), buffer.size(), address, access), "ibv_reg_mr"),
          ibv_dereg_mr};
}

ibv_sge VerbsDevice::segment(std::size_t offset, std::uint32_t length) {
  return {reinterpret_cast<std::uintptr_t>(&buffer.at(offset)), length, region->lkey};
}

ibv_wc VerbsDevice::completion() const {
  ibv_wc entry{};
  require_verb(eventually([&] { return ibv_poll_cq(queue.get(), 1, &entry) == 1; }), "ibv_poll_cq");
  return entry;
}

std::optional<ibv_event_type> VerbsDevice::async_event(std::chrono::milliseconds limit) const {
  pollfd watched{.fd = context->async_fd, .events = POLLIN, .revents = 0};
  if (poll(&watched, 1, static_cast<int>(limit.count())) <= 0) return std::nullopt;
  ibv_async_event event{};
  require_verb(ibv_get_async_event(context.get(), &event) == 0, "ibv_get_async_event");
  ibv_ack_async_event(&event);
  return event.event_type;
}

void move_qp(ibv_qp* queue_pair, ibv_qp_state state) {
  ibv_qp_attr attributes{};
  attributes.qp_state = state;
  attributes.port_num = 1;
  attributes.qp_access_flags = all_access;
  const int more = state == IBV_QPS_INIT ? IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS : 0;
  require_verb(ibv_modify_qp(queue_pair, &attributes, IBV_QP_STATE | more) == 0, "ibv_modify_qp");
}

Loopback::Loopback(std::uint32_t max_inline, bool is_global, int completions)
    : VerbsDevice("rxe0", completions), granted{16, 16, 4, 4, max_inline}, queue_pair(create_qp(granted)) {
  move_qp(made(queue_pair.get(), "ibv_create_qp"), IBV_QPS_INIT);
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_RTR;
  attributes.path_mtu = IBV_MTU_1024;
  attributes.dest_qp_num = queue_pair->qp_num;
  attributes.ah_attr = path(is_global);
  attributes.max_dest_rd_atomic = attributes.max_rd_atomic = attributes.min_rnr_timer = 1;
  attributes.retry_cnt = attributes.rnr_retry = 7;
  attributes.timeout = 18;
  require_verb(ibv_modify_qp(queue_pair.get(), &attributes,
                             IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                 IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) == 0,
               "the move to RTR");
  attributes.qp_state = IBV_QPS_RTS;
  require_verb(ibv_modify_qp(queue_pair.get(), &attributes,
                             IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                 IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC) == 0,
               "the move to RTS");
}

int Loopback::post(ibv_send_wr request, std::vector<ibv_sge> segments) const {
  request.sg_list = segments.data();
  request.num_sge = static_cast<int>(segments.size());
  ibv_send_wr* refused = nullptr;
  return ibv_post_send(queue_pair.get(), &request, &refused);
}

int Loopback::send(std::vector<ibv_sge> segments, unsigned flags) const {
  ibv_send_wr request{};
  request.opcode = IBV_WR_SEND;
  request.send_flags = flags;
  return post(request, std::move(segments));
}

int Loopback::receive(std::vector<ibv_sge> segments) const {
  ibv_recv_wr request{0, nullptr, segments.data(), static_cast<int>(segments.size())};
  ibv_recv_wr* refused = nullptr;
  return ibv_post_recv(queue_pair.get(), &request, &refused);
}

}  // namespace dapl::test
