#pragma once

#include <dat2/udat.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// What the two processes of one round will do, and what must come of it. A plan depends only on its seed
/// and the device, and never changes once they run.
namespace dapl::test::traffic {

using Data = std::vector<std::uint8_t>;

/// Fills all memory that is not in use. No payload has this byte.
constexpr std::uint8_t poison = 0xee;
constexpr std::size_t max_connections = 12;
constexpr std::size_t max_keys = 40;
/// The default of DAPL_MAX_INLINE.
constexpr std::size_t max_inline = 200;

struct Range {
  std::size_t offset = 0;
  std::size_t length = 0;

  [[nodiscard]] std::size_t end() const { return offset + length; }
  [[nodiscard]] bool overlaps(Range other) const { return offset < other.end() && other.offset < end(); }
};

struct Sge : Range {
  std::size_t key = 0;  ///< The index of the area's LMR whose key is used.
};
using SgList = std::vector<Sge>;

enum class Opcode {
  send,
  send_invalidate,
  write,
  write_immediate,
  read,
  read_to_rmr,
  fetch_add,
  compare_swap,
  bind,
  unbind
};

/// An RMR's range of its endpoint's target area.
struct Window : Range {
  bool zero_based = false;
};

struct WorkRequest {
  Opcode opcode = Opcode::send;
  unsigned flags = 0;
  SgList local{};
  Sge remote{};                    ///< In the peer's target area.
  std::optional<Window> window{};  ///< The peer's window, whose rkey is used; for a bind, the new window.
  Data data{};                     ///< The payload, or the expected result of a read or atomic.
  Data new_word{};                 ///< What an atomic leaves behind.
  std::uint64_t operand = 0;       ///< To add, to swap in, or the immediate data.
  std::uint64_t compare = 0;
  bool exclusive = false;  ///< A write to memory that no other request touches.
  bool forwarded = false;  ///< A read whose memory is the source of the next request.
  bool forwards = false;   ///< The request that follows such a read.
  bool stale_key = false;  ///< The rkey is stale, so the request must fail.

  [[nodiscard]] bool has(DAT_COMPLETION_FLAGS flag) const { return (flags & flag) != 0; }
  [[nodiscard]] bool is_send() const { return opcode == Opcode::send || opcode == Opcode::send_invalidate; }
  [[nodiscard]] bool is_write() const { return opcode == Opcode::write || opcode == Opcode::write_immediate; }
  [[nodiscard]] bool is_read() const { return opcode == Opcode::read || opcode == Opcode::read_to_rmr; }
  [[nodiscard]] bool is_atomic() const {
    return opcode == Opcode::fetch_add || opcode == Opcode::compare_swap;
  }
  [[nodiscard]] bool is_bind() const { return opcode == Opcode::bind || opcode == Opcode::unbind; }
  [[nodiscard]] bool takes_receive() const { return is_send() || opcode == Opcode::write_immediate; }
};

struct ReceiveRequest {
  SgList local{};
  unsigned flags = 0;
};

struct EndpointPlan {
  std::size_t request_depth = 0;
  std::size_t receive_depth = 0;
  std::size_t read_depth = 0;
  unsigned request_flags = 0;
  unsigned receive_flags = 0;
  std::size_t request_evd = 0;
  std::size_t receive_evd = 0;
  bool uses_srq = false;
  DAT_RMR_SCOPE rmr_scope = DAT_RMR_SCOPE_PZ;

  std::vector<WorkRequest> requests;
  std::vector<std::size_t> messages;  ///< Indices of the requests that consume a receive.
  std::vector<ReceiveRequest> receives;

  // The sizes of the three memory areas. The last is what the peer's RDMA reaches, and begins with
  // `initial_target`.
  std::size_t request_area = 0;
  std::size_t receive_area = 0;
  std::size_t target_area = 0;
  Data initial_target;
};

enum class Action {
  post_request,
  post_receive,
  await_requests,
  await_receives,
  join,   ///< Waits for the await that runs in the background.
  watch,  ///< Polls the end of a write of the peer's, with no DAT call.
  await_post,
  signal,
  await_signal,
  pause,
  drain,  ///< Takes the events that happen to be there.
  stop_peer,
  resume_peer,
  disconnect_gracefully,
  disconnect_abruptly,
  free_endpoint,
  free_request_area,
  free_receive_area,
  free_target_area,
  close_ia,
  exit,
  kill_peer
};

enum class WaitMode { dequeue, wait, timed_wait, cno };

struct Step {
  Action action;
  std::size_t connection = 0;
  /// The index of what is posted or watched; how many completions or signals to have had; microseconds.
  std::size_t number = 0;
  WaitMode mode = WaitMode::dequeue;
  std::size_t threshold = 1;
  bool background = false;  ///< An await that another thread makes, while the next steps post.
};

enum class CnoKind { none, plain, descriptor };

struct SrqPlan {
  std::vector<SgList> buffers;
  std::size_t area = 0;
};

struct ProcessPlan {
  std::vector<EndpointPlan> endpoints;  ///< One for each connection.
  std::vector<std::size_t> evd_lengths;
  std::size_t connection_evd = 0;
  CnoKind cno = CnoKind::none;
  SrqPlan srq;
  std::vector<Step> steps;
};

struct Plan {
  std::array<ProcessPlan, 2> sides;
  std::size_t keys = 1;      ///< LMRs on each area.
  std::size_t segments = 1;  ///< The most in one post.
  bool random_stops = false;
};

constexpr std::size_t other(std::size_t side) { return 1 - side; }

std::string describe(const WorkRequest& request);
std::string describe(const ProcessPlan& process, std::size_t step);

}  // namespace dapl::test::traffic
