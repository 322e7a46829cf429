#pragma once

#include <dat2/udat.h>

#include <cstdint>
#include <span>

#include "common/util/dto_failure.hpp"

/// Work requests and their completions, as verbs has them.
namespace dapl {

using Sge = DAT_LMR_TRIPLET;
using Status = DAT_DTO_COMPLETION_STATUS;

enum class Opcode : std::uint8_t {
  send,
  write,
  read,
  receive,
  send_invalidate,
  write_immediate,
  fetch_add,
  compare_swap,
  send_datagram,
  bind,
};

constexpr bool is_atomic(Opcode opcode) {
  return opcode == Opcode::fetch_add || opcode == Opcode::compare_swap;
}

constexpr std::uint32_t atomic_size = 8;
/// A received datagram follows this many bytes, which are for InfiniBand's global routing header.
constexpr std::uint32_t grh_size = 40;
/// The Q_Key of every datagram, which tells ours from other programs'.
constexpr std::uint32_t ud_qkey = 0x78654321;

class AddressHandle;

/// The further operands of atomics, immediate data and datagrams.
struct ExtendedOperands {
  std::uint64_t operand = 0;  // What an atomic adds or stores.
  std::uint64_t expected = 0;
  std::uint32_t immediate = 0;
  const AddressHandle* ah = nullptr;
};

/// A request or a receive. Its SGEs and operands need last only for the call that posts it.
struct WorkRequest {
  void* id = nullptr;
  std::span<const Sge> segments{};
  std::uint32_t length = 0;  // Of all segments.
  Opcode opcode;
  bool signalled = true;  // Otherwise there is a completion only on failure.
  bool solicited = false;
  bool fenced = false;
  /// The remote memory's rkey, the rkey to invalidate, or the QPN of a datagram's destination.
  std::uint32_t rkey = 0;
  std::uint64_t remote_address = 0;
  const ExtendedOperands* operands = nullptr;
};

/// The remote length is ignored, as in the reference: the reference's clients leave the field wrong.
constexpr WorkRequest rdma_request(Opcode opcode, const DAT_RMR_TRIPLET& remote) {
  return {.opcode = opcode, .rkey = remote.rmr_context, .remote_address = remote.virtual_address};
}

struct Completion {
  enum class RecvKind : std::uint8_t { message, invalidated_key, written_immediate, sent_immediate };

  void* id;
  Status status;
  // For a receive:
  std::uint32_t received;
  std::uint32_t imm_or_rkey;
  std::uint32_t queue_pair;  // The QPN that took the receive.
  RecvKind recv_kind;
};

constexpr Completion ended(void* id, Status status) {
  return {.id = id, .status = status, .received = 0, .imm_or_rkey = 0, .queue_pair = 0, .recv_kind = {}};
}

}  // namespace dapl
