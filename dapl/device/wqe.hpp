#pragma once

#include <dat2/udat.h>

#include <cstdint>
#include <span>

#include "common/util/dto_failure.hpp"

namespace dapl {

using Sge = DAT_LMR_TRIPLET;
using Status = DAT_DTO_COMPLETION_STATUS;

enum class Opcode : std::uint8_t {
  // With the values of DAT_DTOS:
  send = DAT_DTO_SEND,
  write = DAT_DTO_RDMA_WRITE,
  read = DAT_DTO_RDMA_READ,
  receive = DAT_DTO_RECEIVE,

  send_invalidate,
  write_immediate,
  fetch_add,
  compare_swap,
  send_datagram,
  bind,

  // What the device turns a receive into, when its message brings more than bytes:
  received_invalidate,
  received_write_immediate,
  received_send_immediate,
};

constexpr bool is_atomic(Opcode opcode) {
  return opcode == Opcode::fetch_add || opcode == Opcode::compare_swap;
}

/// Whether the request takes a receive at the peer of its connection.
constexpr bool uses_receive(Opcode opcode) {
  return opcode == Opcode::send || opcode == Opcode::send_invalidate || opcode == Opcode::write_immediate;
}

constexpr std::uint32_t atomic_size = 8;
/// A received datagram follows this many bytes, which are for InfiniBand's global routing header.
constexpr std::uint32_t grh_size = 40;
/// The Q_Key of every datagram, which tells ours from other programs'.
constexpr std::uint32_t ud_qkey = 0x78654321;

class AddressHandle;

/// The one record of a request or a receive. The core fills it, the device carries it out and stores the
/// outcome in it, and the core makes the event from it. Its SGEs follow it in memory.
struct Wqe {
  /// DAT's completion flags, and these.
  enum Flag : std::uint16_t {
    no_event = 0x100,          // The core's own request.
    no_event_if_done = 0x200,  // Unlike a suppressed request, it still has a CQE.
    shared = 0x400,            // A receive of an SRQ.
    datagram = 0x800,          // A receive of a datagram endpoint.
    inlined = 0x1000,          // The one SGE points to a copy of the payload, and has no key.
  };

  struct AtomicOperands {
    std::uint64_t operand;  // What to add or store.
    std::uint64_t expected;
  };

  Wqe* next;
  void* context;  // The queue's, as with verbs' qp_context.
  DAT_DTO_COOKIE cookie;
  std::uint32_t number;  // Of the posts to its queue.
  std::uint32_t length;  // Of all SGEs. For a receive that has succeeded, of the message.
  Opcode opcode;
  std::uint8_t status;
  std::uint16_t flags;
  std::uint32_t segment_count;  // None of the SGEs is empty.

  // Only what the opcode needs is set:
  std::uint64_t remote_address;
  std::uint32_t rkey;  // Of the remote memory, or the one to invalidate.
  std::uint32_t qpn;   // Of a datagram's destination, or of the queue pair that has taken a shared receive.
  union {
    AtomicOperands atomic;
    std::uint32_t immediate;
    const AddressHandle* ah;  // Lasts only for the post.
    DAT_RMR_HANDLE rmr;
  };

  /// For a device that keeps its state of a request here, and not in an adapter.
  struct DeviceState {
    Wqe* next_cqe;
    std::uint32_t frame_number;
    std::uint32_t copied;
    std::uint8_t stage;
  } device;

  [[nodiscard]] bool has(unsigned flag) const { return (flags & flag) != 0; }
  /// Otherwise there is a CQE only on failure.
  [[nodiscard]] bool is_signalled() const { return !has(DAT_COMPLETION_SUPPRESS_FLAG); }
  [[nodiscard]] bool is_solicited() const { return has(DAT_COMPLETION_SOLICITED_WAIT_FLAG); }
  [[nodiscard]] bool is_fenced() const { return has(DAT_COMPLETION_BARRIER_FENCE_FLAG); }

  [[nodiscard]] bool has_failed() const { return status != DAT_DTO_SUCCESS; }
  void fail(Status failure) { status = static_cast<std::uint8_t>(failure); }

  [[nodiscard]] Sge* first_segment() { return reinterpret_cast<Sge*>(this + 1); }
  [[nodiscard]] std::span<Sge> segments() { return {first_segment(), segment_count}; }
};

}  // namespace dapl
