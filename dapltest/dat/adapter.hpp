#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dapltest/dat/address.hpp"
#include "dapltest/dat/objects.hpp"

namespace dapltest {

/// An open IA. The const methods are thread-safe.
class Adapter {
 public:
  /// Opens `entry` of dat.conf or, if that is empty, the first entry that opens.
  static Adapter open(const std::string& entry);

  [[nodiscard]] DAT_IA_HANDLE handle() const { return ia_.get(); }
  [[nodiscard]] const std::string& entry() const { return entry_; }
  [[nodiscard]] const DAT_IA_ATTR& attributes() const { return attributes_; }
  [[nodiscard]] Address address() const { return Address(*attributes_.ia_address_ptr); }
  /// Whether the provider-specific attribute of that name is "TRUE".
  [[nodiscard]] bool has_extension(std::string_view attribute) const;

  /// Dequeues an event of the asynchronous EVD, such as a port that went down.
  std::optional<DAT_EVENT_NUMBER> take_async_event();

  /// Closes gracefully, which fails if any object was left behind.
  void close();

 private:
  explicit Adapter(std::string entry);

  std::string entry_;
  Handle ia_;
  DAT_EVD_HANDLE async_events_ = nullptr;
  DAT_IA_ATTR attributes_{};
};

/// Each test has its own PZ, so that no client can reach another's memory.
class ProtectionZone {
 public:
  explicit ProtectionZone(const Adapter& adapter) : adapter_(&adapter), pz_(create_pz(adapter.handle())) {}

  [[nodiscard]] const Adapter& adapter() const { return *adapter_; }
  [[nodiscard]] DAT_IA_HANDLE ia() const { return adapter_->handle(); }
  [[nodiscard]] DAT_PZ_HANDLE handle() const { return pz_.get(); }

 private:
  const Adapter* adapter_;
  Handle pz_;
};

}  // namespace dapltest
