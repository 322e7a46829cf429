#include "test/path/fake_sa.hpp"

#include <array>
#include <cstring>

#include "test/conformance/fixture/results.hpp"

namespace dapl::test {
namespace {

std::atomic<FakeAdministrator*> present{nullptr};
std::atomic<unsigned> sent{0};

constexpr const char* libibumad = "libibumad.so.3";

struct Envelope {
  alignas(ib_user_mad_t) std::array<std::byte, sizeof(ib_user_mad_t) + sizeof(umad_sa_packet)> bytes;
};

}  // namespace

unsigned datagrams_sent() { return sent; }

ibv_path_record Datagram::record() const {
  ibv_path_record record{};
  std::memcpy(&record, packet.data, sizeof record);
  return record;
}

void Datagram::set_record(const ibv_path_record& record) { std::memcpy(packet.data, &record, sizeof record); }

Datagram Datagram::answered(FabricPath path) const {
  constexpr unsigned some_qos_class = 0xab0;
  ibv_path_record found = record();
  found.qosclass_sl = htobe16(static_cast<std::uint16_t>(some_qos_class | path.service_level));
  found.mtu = umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, path.mtu_code);
  found.rate = umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, path.rate_code);
  found.packetlifetime = umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, path.lifetime_code);
  Datagram reply = refused(UMAD_STATUS_SUCCESS);
  reply.set_record(found);
  reply.size += sizeof found;
  return reply;
}

Datagram Datagram::refused(std::uint16_t status) const {
  constexpr std::uint64_t kernels_half = std::uint64_t{0x77} << 32U;
  Datagram reply = *this;
  reply.packet.mad_hdr.method = UMAD_METHOD_GET_RESP;
  reply.packet.mad_hdr.status = htobe16(status);
  reply.packet.mad_hdr.tid |= htobe64(kernels_half);
  reply.size = offsetof(umad_sa_packet, data);
  return reply;
}

Datagram Datagram::timed_out() const {
  Datagram returned = *this;
  returned.size = sizeof(umad_hdr);
  returned.kernel_status = ETIMEDOUT;
  return returned;
}

void Datagram::send() const {
  Envelope envelope{};
  reinterpret_cast<ib_user_mad_t*>(&envelope)->status = static_cast<std::uint32_t>(kernel_status);
  std::memcpy(umad_get_mad(&envelope), &packet, size);
  checked(::send(socket, &envelope, umad_size() + size, MSG_NOSIGNAL), "send a reply");
}

FakeAdministrator::FakeAdministrator() { present = this; }
FakeAdministrator::~FakeAdministrator() { present = nullptr; }

std::optional<Datagram> FakeAdministrator::take_query() {
  const std::scoped_lock lock(mutex_);
  for (const Descriptor& socket : sockets_) {
    Envelope envelope{};
    const ssize_t size = recv(socket.get(), &envelope, sizeof envelope, MSG_DONTWAIT);
    if (size <= 0) continue;
    const ib_mad_addr_t& to = *umad_get_mad_addr(&envelope);
    expect(be32toh(to.qpn) == 1 && be32toh(to.qkey) == UMAD_QKEY, "the general services' queue pair and key");
    Datagram query{socket.get(), be16toh(to.lid), to.sl, {}, static_cast<std::size_t>(size) - umad_size()};
    std::memcpy(&query.packet, umad_get_mad(&envelope), sizeof query.packet);
    if (to.grh_present != 0) query.to_gid = std::to_array(to.gid);
    return query;
  }
  return std::nullopt;
}

Datagram FakeAdministrator::next_query() {
  std::optional<Datagram> query;
  expect(eventually([&] { return (query = take_query()).has_value(); }), "a query");
  return *query;
}

bool FakeAdministrator::gets_no_query() {
  return !eventually([this] { return take_query().has_value(); }, a_moment);
}

void FakeAdministrator::unplug() {
  const std::scoped_lock lock(mutex_);
  sockets_.clear();
}

int FakeAdministrator::open() {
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
  if (FakeAdministrator* fake = present) return fake->open();
  return original(libibumad, __func__, umad_open_port)(ca_name, portnum);
}

int umad_register(int portid, int mgmt_class, int mgmt_version, std::uint8_t rmpp_version,
                  long* method_mask) {
  if (present != nullptr) return 0;
  return original(libibumad, __func__, umad_register)(portid, mgmt_class, mgmt_version, rmpp_version,
                                                      method_mask);
}

int umad_get_port(const char* ca_name, int portnum, umad_port_t* port) {
  const FakeAdministrator* fake = present;
  if (fake == nullptr) return original(libibumad, __func__, umad_get_port)(ca_name, portnum, port);
  constexpr std::array<std::uint16_t, 3> keys{FakeAdministrator::first_partition_key, 0x7fff, 0xffff};
  *port = {};
  port->base_lid = FakeAdministrator::ports_lid;
  port->sm_lid = fake->lid;
  port->sm_sl = FakeAdministrator::service_level;
  port->gid_prefix = htobe64(FakeAdministrator::subnet_prefix);
  port->state = IBV_PORT_ACTIVE;
  port->pkeys_size = keys.size();
  port->pkeys = static_cast<std::uint16_t*>(std::memcpy(std::malloc(sizeof keys), keys.data(), sizeof keys));
  std::strcpy(port->link_layer, "InfiniBand");
  return 0;
}

int umad_set_pkey(void* umad, int pkey_index) {
  if (FakeAdministrator* fake = present) fake->partition_index = pkey_index;
  return original(libibumad, __func__, umad_set_pkey)(umad, pkey_index);
}

int umad_send(int portid, int agentid, void* umad, int length, int timeout_ms, int retries) {
  ++sent;
  return original(libibumad, __func__, umad_send)(portid, agentid, umad, length, timeout_ms, retries);
}
}
#pragma GCC visibility pop

}  // namespace dapl::test
