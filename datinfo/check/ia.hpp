#pragma once

#include <cstdlib>
#include <memory>
#include <vector>

#include "datinfo/check/expect.hpp"
#include "datinfo/probe.hpp"

namespace dapl::datinfo::check {

/// An LMR, or a part of one. The IA owns the memory.
struct Buffer {
  std::span<std::uint8_t> bytes;
  DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
  DAT_LMR_CONTEXT lkey = 0;
  DAT_RMR_CONTEXT rkey = 0;

  [[nodiscard]] Buffer part(std::size_t offset, std::size_t length = std::dynamic_extent) const {
    return {bytes.subspan(offset, length), lmr, lkey, rkey};
  }
  [[nodiscard]] DAT_LMR_TRIPLET local() const {
    return {reinterpret_cast<std::uintptr_t>(bytes.data()), static_cast<DAT_SEG_LENGTH>(bytes.size()), lkey};
  }
  [[nodiscard]] DAT_RMR_TRIPLET remote() const {
    return {local().virtual_address, local().segment_length, rkey};
  }
  /// Writes a pattern that has no zero byte, and differs from call to call.
  void fill() const;
};

/// An open IA with a PZ. Objects created on the IA last until it closes.
class Ia {
 public:
  explicit Ia(std::string entry);
  /// Closes the IA and, unlike the destructor, throws on failure.
  void close();

  [[nodiscard]] DAT_IA_HANDLE get() const { return handle_.get(); }
  [[nodiscard]] DAT_PZ_HANDLE zone() const { return zone_; }
  [[nodiscard]] DAT_EVD_HANDLE async_evd() const { return async_evd_; }
  [[nodiscard]] const DAT_IA_ATTR& limits() const { return limits_; }
  [[nodiscard]] const DAT_PROVIDER_ATTR& provider() const { return provider_; }
  [[nodiscard]] std::string attribute(std::string_view name) const;
  /// Whether a send may be posted before its receive. On iWARP that breaks the connection.
  [[nodiscard]] bool retries_rnr() const;
  /// The attributes of an endpoint that is created with none.
  [[nodiscard]] DAT_EP_ATTR default_attributes() const;

  [[nodiscard]] DAT_PZ_HANDLE create_zone() const;
  [[nodiscard]] DAT_EVD_HANDLE create_evd(DAT_COUNT length, unsigned flags) const;

  /// Zeroed, page-aligned memory, registered with exactly `rights`.
  Buffer memory(std::size_t size, unsigned rights, DAT_VA_TYPE addressing = DAT_VA_TYPE_VA);
  /// As `memory`, filled with a pattern.
  Buffer source(std::size_t size, unsigned rights = DAT_MEM_PRIV_LOCAL_READ_FLAG);
  /// A buffer for a receive, or for the target of an RDMA write.
  Buffer target(std::size_t size);
  /// A buffer for the local side of an RDMA read.
  Buffer read_sink(std::size_t size);
  /// Registers the bytes of `buffer`, as `type` and `region` describe them, and gives it the new keys.
  DAT_RETURN register_as(DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region, unsigned rights,
                         DAT_VA_TYPE addressing, Buffer& buffer) const;

 private:
  std::vector<std::unique_ptr<void, decltype(&std::free)>> allocations_;  // Must outlive the IA.
  OpenIa handle_;
  DAT_EVD_HANDLE async_evd_ = DAT_HANDLE_NULL;
  DAT_PZ_HANDLE zone_ = DAT_HANDLE_NULL;
  DAT_IA_ATTR limits_{};
  DAT_PROVIDER_ATTR provider_{};
};

}  // namespace dapl::datinfo::check
