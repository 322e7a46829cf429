#include "test/mpi/harness.hpp"

#include <cstring>

namespace dapl::test {

Info good_hints() {
  Info hints(fi_allocinfo());
  hints->caps = FI_MSG | FI_RMA;
  hints->mode = FI_RX_CQ_DATA;
  hints->ep_attr->type = FI_EP_MSG;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  hints->fabric_attr->prov_name = strdup("dapl");
  return hints;
}

Info offer_for(const fi_info& hints, const char* node, const char* service, std::uint64_t flags) {
  fi_info* offer = nullptr;
  const int result = fi_getinfo(FI_VERSION(1, 9), node, service, flags, &hints, &offer);
  REQUIRE((result == 0 || result == -FI_ENODATA));
  return Info(offer);
}

Side::Side(const fi_info& hints) : info(offer_for(hints)) {
  REQUIRE(info);
  fi_eq_attr of_events{};
  of_events.flags = FI_WRITE;
  of_events.wait_obj = FI_WAIT_UNSPEC;
  fi_cq_attr of_completions{};
  of_completions.format = FI_CQ_FORMAT_DATA;
  of_completions.wait_obj = FI_WAIT_FD;
  constexpr std::uint64_t all = FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;

  fabric = opened<fid_fabric>([&](auto made) { return fi_fabric(info->fabric_attr, made, nullptr); });
  events = opened<fid_eq>([&](auto made) { return fi_eq_open(fabric.get(), &of_events, made, nullptr); });
  domain = opened<fid_domain>([&](auto made) { return fi_domain(fabric.get(), info.get(), made, nullptr); });
  region = register_memory(memory, all);
  completions =
      opened<fid_cq>([&](auto made) { return fi_cq_open(domain.get(), &of_completions, made, nullptr); });
  if (info->ep_attr->rx_ctx_cnt != FI_SHARED_CONTEXT) return;
  shared_receives =
      opened<fid_ep>([&](auto made) { return fi_srx_context(domain.get(), info->rx_attr, made, nullptr); });
}

Open<fid_ep> Side::new_endpoint(fi_info* request, std::uint64_t bind_flags) const {
  auto made = opened<fid_ep>([&](auto place) {
    return fi_endpoint(domain.get(), request != nullptr ? request : info.get(), place, context(42));
  });
  REQUIRE(fi_ep_bind(made.get(), &events->fid, 0) == 0);
  REQUIRE(fi_ep_bind(made.get(), &completions->fid, FI_TRANSMIT | FI_RECV | bind_flags) == 0);
  if (shared_receives) REQUIRE(fi_ep_bind(made.get(), &shared_receives->fid, 0) == 0);
  REQUIRE(fi_enable(made.get()) == 0);
  return made;
}

Open<fid_mr> Side::register_memory(std::span<const char> bytes, std::uint64_t access) const {
  return opened<fid_mr>([&](auto made) {
    return fi_mr_reg(domain.get(), bytes.data(), bytes.size(), access, 0, 0, 0, made, nullptr);
  });
}

Open<fid_pep> Side::listen() const {
  auto listener =
      opened<fid_pep>([&](auto made) { return fi_passive_ep(fabric.get(), info.get(), made, nullptr); });
  REQUIRE(fi_pep_bind(listener.get(), &events->fid, 0) == 0);
  REQUIRE(fi_listen(listener.get()) == 0);
  return listener;
}

Event Side::next_event(std::uint32_t type) const {
  alignas(fi_eq_cm_entry) std::array<char, 512> bytes{};
  Event event{};
  const ssize_t size = fi_eq_sread(events.get(), &event.type, bytes.data(), bytes.size(), wait_limit_ms, 0);
  REQUIRE(size >= static_cast<ssize_t>(sizeof(fi_eq_cm_entry)));
  const auto* entry = reinterpret_cast<const fi_eq_cm_entry*>(bytes.data());
  event.subject = entry->fid;
  event.info.reset(entry->info);
  event.data.assign(bytes.data() + sizeof *entry, bytes.data() + size);
  REQUIRE(event.type == type);
  return event;
}

fi_eq_err_entry Side::next_failed_event() const {
  std::uint32_t type = 0;
  fi_eq_err_entry entry{};
  REQUIRE(fi_eq_sread(events.get(), &type, &entry, sizeof entry, wait_limit_ms, 0) == -FI_EAVAIL);
  REQUIRE(fi_eq_readerr(events.get(), &entry, 0) == sizeof entry);
  return entry;
}

fi_cq_data_entry Side::next_completion() const {
  fi_cq_data_entry entry{};
  REQUIRE(fi_cq_sread(completions.get(), &entry, 1, nullptr, wait_limit_ms) == 1);
  return entry;
}

fi_cq_err_entry Side::next_failure() const {
  fi_cq_err_entry entry{};
  REQUIRE(fi_cq_sread(completions.get(), &entry, 1, nullptr, wait_limit_ms) == -FI_EAVAIL);
  REQUIRE(fi_cq_readerr(completions.get(), &entry, 0) == 1);
  return entry;
}

bool Side::has_no_completion() const {
  fi_cq_data_entry entry{};
  return fi_cq_read(completions.get(), &entry, 1) == -FI_EAGAIN;
}

void Side::post_receive(std::size_t offset, std::size_t size) {
  REQUIRE(fi_recv(endpoint.get(), at(offset), size, descriptor(), 0, context(offset + 1)) == 0);
}

sockaddr_in name_of(fid_pep& listener) {
  sockaddr_in name{};
  std::size_t size = sizeof name;
  REQUIRE(fi_getname(&listener.fid, &name, &size) == 0);
  return name;
}

void connect(Side& client, Side& server, std::uint64_t bind_flags) {
  const auto listener = server.listen();
  const sockaddr_in name = name_of(*listener);
  client.endpoint = client.new_endpoint(nullptr, bind_flags);
  REQUIRE(fi_connect(client.endpoint.get(), &name, nullptr, 0) == 0);
  server.endpoint = server.new_endpoint(server.next_event(FI_CONNREQ).info.get());
  REQUIRE(fi_accept(server.endpoint.get(), nullptr, 0) == 0);
  for (const Side* side : {&client, &server})
    REQUIRE(side->next_event(FI_CONNECTED).subject == &side->endpoint->fid);
}

}  // namespace dapl::test
