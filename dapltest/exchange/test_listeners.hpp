#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "dapltest/dat/listener.hpp"

namespace dapltest {

/// A listener for each connection of a test, on consecutive qualifiers. Different threads may take the
/// requests of different connections.
class TestListeners {
 public:
  [[nodiscard]] std::uint32_t first_qualifier() const { return first_qualifier_; }
  ConnectionRequest take(std::size_t connection, const WaitOptions& wait) {
    return listeners_[connection]->take(wait);
  }
  void close(std::size_t connection) { listeners_[connection].reset(); }

 private:
  friend class QualifierRange;

  std::uint32_t first_qualifier_ = 0;
  std::vector<std::unique_ptr<Listener>> listeners_;
};

/// The qualifiers that a server's tests listen on. Thread-safe.
///
/// Allocation is round-robin, so that a dead client's late request does not reach the next client's test.
class QualifierRange {
 public:
  static constexpr std::uint32_t size = 2500;

  /// The range follows `control_qualifier` if there is room for it there.
  explicit QualifierRange(std::uint64_t control_qualifier);

  /// Listens on the next run of free qualifiers, one for each element of `reserved_for`. An element is
  /// the endpoint of a reserved service point, or null for a public one.
  TestListeners listen(DAT_IA_HANDLE ia, std::span<const DAT_EP_HANDLE> reserved_for);

 private:
  std::uint32_t start_;
  std::mutex mutex_;
  std::uint32_t next_;
};

}  // namespace dapltest
