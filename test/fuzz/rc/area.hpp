#pragma once

#include <optional>
#include <vector>

#include "dapl/soft/mr/regions.hpp"

namespace dapl::fuzz {

/// Registered memory between guard bytes. AddressSanitizer sees the process's own accesses to what is out of
/// bounds; comparing the bytes afterwards shows the kernel's.
class Area : NonCopyable {
 public:
  struct Terms {
    std::uint32_t size;
    unsigned rights;
    /// Unique among the live areas. The number is also the fill byte, so that a copy between two areas shows.
    std::uint8_t number = 0;
    bool zero_based = false;
    std::optional<soft::Region::Window> window{};
  };

  Area(soft::RegionTable& table, const ProtectionDomain& domain, const Terms& terms);
  /// Checks the guards, and that frozen bytes are as they were.
  ~Area();

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(memory_.size()); }
  [[nodiscard]] std::uint32_t key() const { return key_; }
  [[nodiscard]] std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(memory_.data()); }
  [[nodiscard]] std::uint64_t remote_address() const { return zero_based_ ? 0 : address(); }

  /// From now on, nothing may change the area.
  void freeze();
  /// From now on, nothing may read the area either.
  void seal();
  void deregister();

 private:
  std::span<std::byte> whole_;
  std::span<std::byte> memory_;
  std::vector<std::byte> frozen_;
  std::optional<soft::Region> region_;
  std::uint32_t key_;
  bool zero_based_;
};

}  // namespace dapl::fuzz
