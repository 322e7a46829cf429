#pragma once

// An endpoint's send and receive queues. A WQE lives from the post until its completion is read.

#include <array>
#include <span>
#include <vector>

#include "common/sys/lock.hpp"
#include "mpi_bridge/provider/msg/domain.hpp"
#include "mpi_bridge/provider/offers.hpp"

namespace dapl::bridge::msg {

class CompletionQueue;

struct WorkCompletion {
  fi_cq_tagged_entry entry;
  DAT_DTO_COMPLETION_STATUS status;
};

/// DAT has no send with immediate data, so libfabric's remote CQ data goes ahead of its message, by an RDMA
/// write into the receiver's CqDataRing. The message's sequence number selects the slot.
struct CqDataSlot {
  enum class Operation : std::uint64_t { none, send, write };

  std::uint64_t data;
  std::uint64_t length;
  Operation operation;
};

struct Segments {
  std::array<DAT_LMR_TRIPLET, max_segments> list;
  DAT_COUNT count = 0;
};

/// The SGEs for `length` bytes of the transfer, from `offset` on.
Segments segments_of(const Transfer& transfer, std::size_t offset, std::size_t length) noexcept;

/// Work is posted under the queue's own lock, and completes in order under that of the completion queue.
class WorkQueue : NonCopyable {
 public:
  /// Retires the event's WQE. False if the completion is not reported to the program.
  static bool complete(const DAT_DTO_COMPLETION_EVENT_DATA& event, WorkCompletion& completion) noexcept;

  [[nodiscard]] std::size_t depth() const { return depth_; }
  /// With FI_SELECTIVE_COMPLETION, only work with FI_COMPLETION reports its success.
  void start(DAT_EP_HANDLE endpoint, CompletionQueue& completions, bool selective) noexcept;
  /// Posts are refused from now on.
  void stop() noexcept;

 protected:
  enum class Report : std::uint8_t { with_next, failure, always };

  struct Wqe {
    WorkQueue* queue;
    void* context;
    std::uint64_t flags;
    std::uint32_t number;
    Report report;
  };

  WorkQueue(std::size_t depth, std::size_t max_length);
  ~WorkQueue() = default;

  /// Returns a negative FI_E* value, or 0 and the transfer's length, which may be up to `max_bytes`.
  [[nodiscard]] int validate(const Transfer& transfer, std::size_t max_bytes,
                             std::size_t& length) const noexcept;
  bool has_room(std::size_t slots) noexcept;
  [[nodiscard]] Report report_for(const Transfer& transfer) const noexcept;
  /// Fills the next WQE and returns its cookie. The WQE counts as posted once `posted_` is raised.
  DAT_DTO_COOKIE fill_wqe(void* context, std::uint64_t flags, Report report) noexcept;
  [[nodiscard]] std::size_t next_slot() const { return posted_ & (wqes_.size() - 1); }

  /// Amends the CQ entry of a successful WQE.
  virtual void finish(std::uint32_t /*number*/, fi_cq_tagged_entry& /*entry*/) noexcept {}

  const std::size_t depth_;
  const std::size_t max_length_;
  Lock lock_;
  DAT_EP_HANDLE endpoint_ = DAT_HANDLE_NULL;
  std::uint32_t posted_ = 0;

 private:
  std::vector<Wqe> wqes_;
  CompletionQueue* completions_ = nullptr;
  bool selective_ = false;
  std::atomic<std::uint32_t> retired_{0};
  DAT_DTO_COMPLETION_STATUS chain_status_ = DAT_DTO_SUCCESS;
};

class RecvQueue final : public WorkQueue {
 public:
  RecvQueue(const Domain& domain, std::size_t depth);

  [[nodiscard]] CqDataRing cq_data_ring() const;
  ssize_t post(const Transfer& transfer) noexcept;
  /// As `complete`, for a receive that the endpoint has taken from an SRQ no deeper than this queue.
  bool complete_shared(const Transfer& transfer, const DAT_DTO_COMPLETION_EVENT_DATA& event,
                       WorkCompletion& completion) noexcept;

 private:
  void finish(std::uint32_t number, fi_cq_tagged_entry& entry) noexcept override;

  // More slots than receives. A slot is written only after the previous message has found a receive, so its
  // old contents have been read by then.
  std::vector<CqDataSlot> cq_data_slots_;
  Registration registration_;
  std::uint32_t shared_receives_ = 0;
};

class SendQueue final : public WorkQueue {
 public:
  using Kind = Transfer::Kind;

  /// If `fenced`, no request overtakes an earlier read.
  SendQueue(const Domain& domain, std::size_t depth, bool fenced);

  /// Whether a post that finds no connection returns -FI_EAGAIN.
  void set_connecting(bool connecting) noexcept { connecting_ = connecting; }
  void set_peer_ring(const CqDataRing& cq_data_ring) noexcept;
  ssize_t post(Kind kind, const Transfer& transfer) noexcept;
  /// Whether the last request reports no success, so that the program may wrongly take it for done. Valid
  /// only after stop().
  [[nodiscard]] bool last_is_unreported() const { return last_is_unreported_; }

 private:
  /// One DAT request of a transfer's chain.
  struct WorkRequest {
    Kind kind;
    std::span<const iovec> to_copy;  // Posted in place of the segments.
    Segments segments;
    DAT_RMR_TRIPLET remote;
  };

  [[nodiscard]] static WorkRequest make_wr(Kind kind, const Transfer& transfer, std::size_t offset,
                                           std::size_t length) noexcept;
  DAT_RETURN post_wr(WorkRequest& wr, Kind whole, const Transfer& transfer, Report report) noexcept;
  ssize_t post_chain(Kind kind, const Transfer& transfer, std::size_t length) noexcept;
  [[nodiscard]] ssize_t post_error(DAT_RETURN status) const noexcept;

  bool fenced_;
  std::unique_ptr<std::byte[]> inject_buffers_;  // max_inject bytes for each slot.
  Registration registration_;
  std::atomic<bool> connecting_{false};
  CqDataRing peer_ring_{};
  std::uint32_t messages_ = 0;
  std::uint32_t unsignalled_ = 0;
  bool last_is_unreported_ = false;
};

}  // namespace dapl::bridge::msg
