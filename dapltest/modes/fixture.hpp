#pragma once

#include <string>

#include "dapltest/dat/adapter.hpp"
#include "dapltest/dat/memory.hpp"

namespace dapltest {

/// An open IA with a PZ, EVDs and a buffer, on which the limit and function tests create objects.
struct Fixture {
  static constexpr DAT_COUNT queue_length = 256;
  static constexpr std::size_t buffer_size = 4096;

  explicit Fixture(const std::string& entry) : adapter(Adapter::open(entry)) {}

  [[nodiscard]] DAT_IA_HANDLE ia() const { return adapter.handle(); }
  [[nodiscard]] Bytes buffer() const { return pages.bytes().first(buffer_size); }
  [[nodiscard]] Handle make_ep() const {
    return create_ep(ia(), pz.get(), transfers.get(), connections.get());
  }
  [[nodiscard]] Registration make_lmr() const { return create_lmr(ia(), pz.get(), buffer()); }

  /// Listens on the first free qualifier from `qualifier` up, and sets `qualifier` to it.
  [[nodiscard]] Handle make_service_point(DAT_CONN_QUAL& qualifier,
                                          DAT_EP_HANDLE reserved_for = nullptr) const;

  /// Frees everything, and throws if that fails or if a test has left an object behind.
  void close();

  Pages pages{buffer_size};
  Adapter adapter;
  Handle pz = create_pz(ia());
  Handle transfers = create_evd(ia(), queue_length, DAT_EVD_DTO_FLAG);
  Handle connections = create_evd(ia(), queue_length, DAT_EVD_CONNECTION_FLAG);
  Handle requests = create_evd(ia(), queue_length, DAT_EVD_CR_FLAG);
};

/// Where the local tests begin to look for free qualifiers.
constexpr DAT_CONN_QUAL first_local_qualifier = 0xaffab1e;

/// Posts `memory` as a receive.
void post_receive(DAT_EP_HANDLE endpoint, const Registration& registration, Bytes memory);

}  // namespace dapltest
