#pragma once

#include <atomic>

#include "common/util/non_copyable.hpp"
#include "dapl/core/event/wqe.hpp"
#include "dapl/core/object/counters.hpp"

namespace dapl {

/// Turns an endpoint's CQEs into DAT events, and tells the endpoint of those that it must act on.
/// Called under the lock of the EVD that the CQE came to.
class CqeTranslator : NonCopyable {
 public:
  class Owner {
   public:
    virtual void on_failed_transfer(Opcode opcode, Status status) noexcept = 0;
    virtual void on_invalidated(DAT_RMR_CONTEXT key) noexcept = 0;
    virtual void on_srq_receive() noexcept = 0;

   protected:
    ~Owner() = default;
  };

  CqeTranslator(Owner& owner, DAT_EP_HANDLE endpoint, bool datagrams, EndpointCounters& counters)
      : owner_(owner), endpoint_(endpoint), datagrams_(datagrams), counters_(counters) {}

  /// Fills all of `event` but the EVD's handle.
  CqeResult translate(const Wqe& wqe, const Completion& completion, DAT_EVENT& event) noexcept {
    static_assert(int{DAT_DTO_SEND} == static_cast<int>(Opcode::send) &&
                  int{DAT_DTO_RDMA_WRITE} == static_cast<int>(Opcode::write) &&
                  int{DAT_DTO_RDMA_READ} == static_cast<int>(Opcode::read) &&
                  int{DAT_DTO_RECEIVE} == static_cast<int>(Opcode::receive));
    const bool receive = wqe.opcode == Opcode::receive;
    event.event_number = DAT_DTO_COMPLETION_EVENT;
    event.event_data.dto_completion_event_data = {
        .ep_handle = endpoint_,
        .user_cookie = wqe.cookie,
        .status = completion.status,
        .transfered_length = receive ? completion.received : wqe.length,
        .operation = static_cast<DAT_DTOS>(wqe.opcode),
        .rmr_context = 0};
    if (completion.status != DAT_DTO_SUCCESS || wqe.opcode > Opcode::receive || datagrams_ ||
        wqe.report != Wqe::Report::event || completion.recv_kind != Completion::RecvKind::message)
        [[unlikely]] {
      return translate_unusual(wqe, completion, event);
    }
    if (receive) count_received(DCNT_EP_RECV, completion);
    return CqeResult::event;
  }

  [[nodiscard]] Owner& owner() const { return owner_; }
  [[nodiscard]] bool is_for_datagrams() const { return datagrams_; }
  /// The count wraps. Binds end in the order of their posting.
  [[nodiscard]] std::uint32_t binds_succeeded() const { return binds_succeeded_; }

 private:
  CqeResult translate_unusual(const Wqe& wqe, const Completion& completion, DAT_EVENT& event) noexcept;
  void translate_receive(const Completion& completion, DAT_EVENT& event) noexcept;

  /// The counter of the bytes follows that of the messages.
  void count_received(DAT_EP_COUNTERS messages, const Completion& completion) noexcept {
    counters_[messages].add_locked();
    counters_[messages + 1].add_locked(completion.received);
  }

  Owner& owner_;
  DAT_EP_HANDLE endpoint_;
  bool datagrams_;
  EndpointCounters& counters_;
  std::atomic<std::uint32_t> binds_succeeded_{0};
};

}  // namespace dapl
