#pragma once

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace dapl::adapters {

using Clock = std::chrono::steady_clock;

struct HeldRequest {
  ibv_send_wr request;
  std::vector<ibv_sge> segments;
};

struct QueuePairState {
  ibv_qp_cap granted{};
  std::uint8_t port = 0;
  bool in_error = false;
  std::deque<HeldRequest> held;       ///< Posted, but not yet given to Soft-RoCE.
  std::deque<HeldRequest> in_socket;  ///< Completed, but not yet given to Soft-RoCE.
  std::vector<ibv_mr*> mirrors;       ///< Its SRQ's buffers, registered again in its own domain.
  std::set<std::string> lost;         ///< What names each ucm message that has been lost once.
};

struct DueEvent {
  Clock::time_point due;
  ibv_async_event event;
};

/// The context's async_fd is an epoll descriptor over `kernel_events` and `timer`.
struct ContextState {
  int kernel_events = -1;
  int timer = -1;
  std::deque<DueEvent> events;  ///< Injected events, in the order in which they are due.
};

/// What is known of an rdma_cm id on iWARP, whose kernel drives the queue pair.
struct IwarpConnection {
  std::uint32_t qp_num = 0;
  std::uint8_t reads_in = 0;
  std::uint8_t reads_out = 0;
  bool is_pending = false;  ///< A connect that is not yet answered.
  bool is_being_destroyed = false;
  std::optional<Clock::time_point> deadline;
  bool is_closed = false;        ///< DISCONNECTED has been reported.
  rdma_cm_id* helper = nullptr;  ///< An id of ours, whose one event stands for DISCONNECTED.
};

/// All that the library remembers. A forked child starts afresh.
struct State {
  std::mutex mutex;
  std::condition_variable changed;
  std::map<ibv_context*, ContextState> contexts;
  std::map<ibv_qp*, QueuePairState> queue_pairs;
  std::map<ibv_cq*, std::deque<ibv_wc>> overrun;  ///< Overrun CQs, with the CQEs that each still holds.
  std::map<ibv_mr*, unsigned> access;
  std::vector<ibv_async_event> unacknowledged;  ///< Injected events, which libibverbs must not count.
  std::map<rdma_cm_id*, IwarpConnection> connections;
  unsigned last_wqe_events = 0;
};

/// The state, locked. Functions that take one expect it to be held.
class Locked {
 public:
  Locked();
  State* operator->() const { return &state_; }

  void wait(auto condition) { state_.changed.wait(lock_, condition); }
  void wait_until(Clock::time_point deadline, auto condition) {
    state_.changed.wait_until(lock_, deadline, condition);
  }
  /// Null if there is none. Contexts of one device share their numbers.
  [[nodiscard]] ibv_qp* queue_pair(const ibv_device* device, std::uint32_t number) const;

 private:
  State& state_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace dapl::adapters
