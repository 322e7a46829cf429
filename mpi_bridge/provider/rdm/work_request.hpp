#pragma once

#include <list>

#include "mpi_bridge/provider/cm_data.hpp"
#include "mpi_bridge/provider/rdm/operation.hpp"
#include "mpi_bridge/provider/rdm/parts.hpp"

namespace dapl::bridge::rdm {

/// A packet or an RDMA that waits for its turn on a connection.
struct WorkRequest {
  enum class Opcode : std::uint8_t { packet, read, write };
  /// What must have ended before it starts. Each includes those before it.
  enum class Fence : std::uint8_t { none, reads, atomics, all };

  Opcode opcode = Opcode::packet;
  Fence fence = Fence::none;
  Operation::Ref operation{};
  bool is_injected = false;  ///< The program takes it for done.

  // Of a packet:
  bool awaits_reply = false;
  bool is_solicited = false;
  Header header{};
  Bytes payload{};
  Parts borrowed{};  ///< The payload instead, if that is the program's until the operation ends.
  std::size_t sent = 0;

  // Of an RDMA:
  DAT_LMR_TRIPLET local{};
  DAT_RMR_TRIPLET remote{};
};

/// Those of one operation. They are queued all together, or not at all.
using Chain = std::list<WorkRequest>;

/// Appends the RDMAs between two ranges of `length` bytes, each at most `max_transfer` long.
inline void append_rdma(Chain& chain, WorkRequest model, std::size_t length, std::size_t max_transfer) {
  do {
    const std::size_t size = std::min(length, max_transfer);
    model.local.segment_length = model.remote.segment_length = static_cast<DAT_SEG_LENGTH>(size);
    chain.push_back(model);
    model.local.virtual_address += size;
    model.remote.virtual_address += size;
    length -= size;
  } while (length > 0);
}

}  // namespace dapl::bridge::rdm
