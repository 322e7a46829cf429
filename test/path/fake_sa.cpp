#include "test/path/fake_sa.hpp"

#include <array>
#include <cstring>

#include "test/conformance/fixture/results.hpp"

namespace dapl::test {
namespace {

std::atomic<FakeSa*> current_fake{nullptr};
std::atomic<unsigned> sent{0};

constexpr const char* libibumad = "libibumad.so.3";

struct UmadBuffer {
  alignas(ib_user_mad_t) std::array<std::byte, sizeof(ib_user_mad_t) + sizeof(umad_sa_packet)> bytes;
};

}  // namespace

unsigned mads_sent() { return sent; }

ibv_path_record FakeMad::record() const {
  ibv_path_record record{};
  std::memcpy(&record, packet.data, sizeof record);
  return record;
}

void FakeMad::set_record(const ibv_path_record& record) { std::memcpy(packet.data, &record, sizeof record); }

FakeMad FakeMad::answered(FabricPath path) const {
  constexpr unsigned some_qos_class = 0xab0;
  ibv_path_record found = record();
  found.qosclass_sl = htobe16(static_cast<std::uint16_t>(some_qos_class | path.service_level));
  found.mtu = umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, path.mtu_code);
  found.rate = umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, path.rate_code);
  found.packetlifetime = umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, path.lifetime_code);
  FakeMad reply = refused(UMAD_STATUS_SUCCESS);
  reply.set_record(found);
  reply.size += sizeof found;
  return reply;
}

FakeMad FakeMad::refused(std::uint16_t status) const {
  constexpr std::uint64_t kernel_tid_bits = std::uint64_t{0x77} << 32U;
  FakeMad reply = *this;
  reply.packet.mad_hdr.method = UMAD_METHOD_GET_RESP;
  reply.packet.mad_hdr.status = htobe16(status);
  reply.packet.mad_hdr.tid |= htobe64(kernel_tid_bits);
  reply.size = offsetof(umad_sa_packet, data);
  return reply;
}

FakeMad FakeMad::timed_out() const {
  FakeMad returned = *this;
  returned.size = sizeof(umad_hdr);
  returned.kernel_status = ETIMEDOUT;
  return returned;
}

void FakeMad::send() const {
  UmadBuffer buffer{};
  reinterpret_cast<ib_user_mad_t*>(&buffer)->status = static_cast<std::uint32_t>(kernel_status);
  std::memcpy(umad_get_mad(&buffer), &packet, size);
  checked(::send(socket, &buffer, umad_size() + size, MSG_NOSIGNAL), "send a reply");
}

FakeSa::FakeSa() { current_fake = this; }
FakeSa::~FakeSa() { current_fake = nullptr; }

std::optional<FakeMad> FakeSa::take_query() {
  const std::scoped_lock lock(mutex_);
  for (const Descriptor& socket : sockets_) {
    UmadBuffer buffer{};
    const ssize_t size = recv(socket.get(), &buffer, sizeof buffer, MSG_DONTWAIT);
    if (size <= 0) continue;
    const ib_mad_addr_t& to = *umad_get_mad_addr(&buffer);
    expect(be32toh(to.qpn) == 1 && be32toh(to.qkey) == UMAD_QKEY, "the general services' queue pair and key");
    FakeMad query{socket.get(), be16toh(to.lid), to.sl, {}, static_cast<std::size_t>(size) - umad_size()};
    std::memcpy(&query.packet, umad_get_mad(&buffer), sizeof query.packet);
    if (to.grh_present != 0) query.to_gid = std::to_array(to.gid);
    return query;
  }
  return std::nullopt;
}

FakeMad FakeSa::next_query() {
  std::optional<FakeMad> query;
  expect(eventually([&] { return (query = take_query()).has_value(); }), "a query");
  return *query;
}

bool FakeSa::gets_no_query() {
  return !eventually([this] { return take_query().has_value(); }, quiet_period);
}

void FakeSa::unplug() {
  const std::scoped_lock lock(mutex_);
  sockets_.clear();
}

int FakeSa::open() {
  ++opens;
  errno = open_error;
  std::array<int, 2> ends{};
  if (open_error != 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()) != 0)
    return -EIO;
  const std::scoped_lock lock(mutex_);
  sockets_.emplace_back(ends[0]);
  return ends[1];
}

#pragma GCC visibility push(default)
extern "C" {

int umad_open_port(const char* ca_name, int portnum) {
  if (FakeSa* fake = current_fake) return fake->open();
  return original(libibumad, __func__, umad_open_port)(ca_name, portnum);
}

int umad_register(int portid, int mgmt_class, int mgmt_version, std::uint8_t rmpp_version,
                  long* method_mask) {
  if (current_fake != nullptr) return 0;
  return original(libibumad, __func__, umad_register)(portid, mgmt_class, mgmt_version, rmpp_version,
                                                      method_mask);
}

int umad_get_port(const char* ca_name, int portnum, umad_port_t* port) {
  const FakeSa* fake = current_fake;
  if (fake == nullptr) return original(libibumad, __func__, umad_get_port)(ca_name, portnum, port);
  constexpr std::array<std::uint16_t, 3> keys{FakeSa::first_partition_key, 0x7fff, 0xffff};
  *port = {};
  port->base_lid = FakeSa::port_lid;
  port->sm_lid = fake->lid;
  port->sm_sl = FakeSa::service_level;
  port->gid_prefix = htobe64(FakeSa::subnet_prefix);
  port->state = IBV_PORT_ACTIVE;
  port->pkeys_size = keys.size();
  port->pkeys = static_cast<std::uint16_t*>(std::memcpy(std::malloc(sizeof keys), keys.data(), sizeof keys));
  std::strcpy(port->link_layer, "InfiniBand");
  return 0;
}

int umad_set_pkey(void* umad, int pkey_index) {
  if (FakeSa* fake = current_fake) fake->partition_index = pkey_index;
  return original(libibumad, __func__, umad_set_pkey)(umad, pkey_index);
}

int umad_send(int portid, int agentid, void* umad, int length, int timeout_ms, int retries) {
  ++sent;
  return original(libibumad, __func__, umad_send)(portid, agentid, umad, length, timeout_ms, retries);
}
}
#pragma GCC visibility pop

}  // namespace dapl::test
