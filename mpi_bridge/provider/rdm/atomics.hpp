#pragma once

// Atomics. The target's CPU carries all of them out, so that they are atomic whatever their type and adapter.

#include <rdma/fi_atomic.h>

#include "mpi_bridge/provider/cm_data.hpp"
#include "mpi_bridge/provider/domain.hpp"
#include "mpi_bridge/provider/rdm/packet.hpp"

namespace dapl::bridge::rdm {

/// libfabric's three families of calls.
enum class AtomicCall { plain, fetch, compare };

/// The size of one element, or 0 if the call does not take that type and operation.
std::size_t atomic_size(AtomicCall call, fi_datatype datatype, fi_op operation) noexcept;

struct AtomicOutcome {
  int error;           ///< A positive FI_E* value, or 0.
  std::size_t length;  ///< Of the memory that was changed.
  Bytes fetched;
};

/// Carries out the payload of an atomic packet. Throws if it is malformed.
AtomicOutcome execute_atomic(bridge::Domain& domain, Payload packet);

}  // namespace dapl::bridge::rdm
