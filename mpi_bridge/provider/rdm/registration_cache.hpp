#pragma once

#include <memory>

#include "mpi_bridge/provider/domain.hpp"

namespace dapl::bridge::rdm {

/// Registers the program's buffers. It keeps the registrations for the next transfer: where they pin pages,
/// until their memory is unmapped. Such memory that cannot be watched is registered each time. Any thread.
class RegistrationCache : NonCopyable {
 public:
  using Handle = std::shared_ptr<const Registration>;

  explicit RegistrationCache(const bridge::Domain& domain);
  ~RegistrationCache();

  /// `access` has libfabric's FI_* access bits.
  Handle acquire(const iovec& memory, std::uint64_t access);
  /// Of all domains that share the cache. Returns whether it had anything.
  [[nodiscard]] bool clear() const;

 private:
  class Table;

  const bridge::Domain& domain_;
  std::shared_ptr<Table> table_;  // Null if nothing is cached.
};

}  // namespace dapl::bridge::rdm
