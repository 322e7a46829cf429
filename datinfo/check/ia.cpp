#include "datinfo/check/ia.hpp"

#include <unistd.h>

#include <cstring>

#include "common/util/settings.hpp"
#include "datinfo/attributes.hpp"

namespace dapl::datinfo::check {

void Buffer::fill() const {
  static std::uint64_t state = 1;
  for (std::uint8_t& byte : bytes) {
    state = state * 6364136223846793005U + 1442695040888963407U;  // Knuth's generator, for speed.
    byte = std::max<std::uint8_t>(static_cast<std::uint8_t>(state >> 56U), 1);
  }
}

Ia::Ia(std::string entry) {
  constexpr DAT_COUNT async_events = 64;
  DAT_IA_HANDLE opened = DAT_HANDLE_NULL;
  expect_success(dat_ia_open(entry.data(), async_events, &async_evd_, &opened), "dat_ia_open");
  handle_.reset(opened);
  expect_success(
      dat_ia_query(opened, &async_evd_, DAT_IA_FIELD_ALL, &limits_, DAT_PROVIDER_FIELD_ALL, &provider_),
      "dat_ia_query");
  zone_ = create_zone();
}

void Ia::close() { expect_success(dat_ia_close(handle_.release(), DAT_CLOSE_ABRUPT_FLAG), "dat_ia_close"); }

std::string Ia::attribute(std::string_view name) const { return named_attribute(provider_, name); }

bool Ia::retries_rnr() const {
  constexpr unsigned infinite = 7;
  return attribute("DAT_IB_RNR_RETRY") != "FALSE" && setting::rnr_retry.get() == infinite;
}

DAT_EP_ATTR Ia::default_attributes() const {
  const DAT_EVD_HANDLE evd = create_evd(1, DAT_EVD_DTO_FLAG);
  DAT_EP_HANDLE endpoint = DAT_HANDLE_NULL;
  DAT_EP_PARAM parameters{};
  expect_success(dat_ep_create(get(), zone_, evd, evd, DAT_HANDLE_NULL, nullptr, &endpoint), "dat_ep_create");
  expect_success(dat_ep_query(endpoint, DAT_EP_FIELD_ALL, &parameters), "dat_ep_query");
  expect_success(dat_ep_free(endpoint), "dat_ep_free");
  expect_success(dat_evd_free(evd), "dat_evd_free");
  return parameters.ep_attr;
}

DAT_PZ_HANDLE Ia::create_zone() const {
  DAT_PZ_HANDLE zone = DAT_HANDLE_NULL;
  expect_success(dat_pz_create(get(), &zone), "dat_pz_create");
  return zone;
}

DAT_EVD_HANDLE Ia::create_evd(DAT_COUNT length, unsigned flags) const {
  DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;
  expect_success(dat_evd_create(get(), length, DAT_HANDLE_NULL, static_cast<DAT_EVD_FLAGS>(flags), &evd),
                 text("dat_evd_create of length {}", length));
  return evd;
}

Buffer Ia::memory(std::size_t size, unsigned rights, DAT_VA_TYPE addressing) {
  const auto page = static_cast<std::size_t>(getpagesize());
  void* start =
      allocations_.emplace_back(std::aligned_alloc(page, (size + page - 1) / page * page), std::free).get();
  if (start == nullptr) throw std::bad_alloc();
  Buffer buffer{.bytes = {static_cast<std::uint8_t*>(std::memset(start, 0, size)), size}};
  expect_success(register_as(DAT_MEM_TYPE_VIRTUAL, {.for_va = start}, rights, addressing, buffer),
                 text("dat_lmr_create of {} bytes", size));
  return buffer;
}

Buffer Ia::source(std::size_t size, unsigned rights) {
  const Buffer buffer = memory(size, rights);
  buffer.fill();
  return buffer;
}

Buffer Ia::target(std::size_t size) {
  return memory(size, DAT_MEM_PRIV_LOCAL_WRITE_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
}

Buffer Ia::read_sink(std::size_t size) {
  return provider_.rdma_write_for_rdma_read_req != DAT_FALSE ? target(size)
                                                             : memory(size, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
}

DAT_RETURN Ia::register_as(DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region, unsigned rights,
                           DAT_VA_TYPE addressing, Buffer& buffer) const {
  DAT_VLEN size = 0;
  DAT_VADDR address = 0;
  return dat_lmr_create(get(), type, region, buffer.bytes.size(), zone_,
                        static_cast<DAT_MEM_PRIV_FLAGS>(rights), addressing, &buffer.lmr, &buffer.lkey,
                        &buffer.rkey, &size, &address);
}

}  // namespace dapl::datinfo::check
