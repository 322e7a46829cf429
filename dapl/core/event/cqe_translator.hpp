#pragma once

#include <atomic>
#include <cstring>

#include "common/util/non_copyable.hpp"
#include "dapl/core/object/counters.hpp"
#include "dapl/device/work_request.hpp"

namespace dapl {

class WorkQueue;

/// What the core remembers of posted work. Its address is the work's id on the device.
struct Wqe {
  /// What the consumer hears of it.
  enum class Report : std::uint8_t {
    event,
    quiet_event,  // If it succeeds, its event wakes nobody.
    failure_only,
    nothing,  // It is the core's own.
  };

  WorkQueue* queue;  // Null for a receive of an SRQ.
  DAT_DTO_COOKIE cookie;
  DAT_HANDLE subject;  // The RMR of a bind, or the SRQ.
  std::uint32_t number;
  std::uint32_t length;
  Opcode opcode;
  Report report;
  bool signalled;
};

inline DAT_IB_EXTENSION_EVENT_DATA extension_of(DAT_IB_EXT_TYPE type, DAT_IB_STATUS status) {
  DAT_IB_EXTENSION_EVENT_DATA extension{};
  extension.type = type;
  extension.status = status;
  return extension;
}

inline void set_extension(DAT_EVENT& event, const DAT_IB_EXTENSION_EVENT_DATA& extension) {
  static_assert(sizeof extension <= sizeof event.event_extension_data);
  std::memcpy(event.event_extension_data, &extension, sizeof extension);
}

/// Turns an endpoint's completions into events, and tells it of those that it must act on.
/// It is called under the lock of the EVD that the completion came to.
class CqeTranslator : NonCopyable {
 public:
  class Owner {
   public:
    virtual void on_failed_transfer(Opcode opcode, Status status) noexcept = 0;
    virtual void on_invalidated(DAT_RMR_CONTEXT key) noexcept = 0;
    virtual void on_shared_receive() noexcept = 0;

   protected:
    ~Owner() = default;
  };

  enum class Result { nothing, quiet_event, event };

  CqeTranslator(Owner& owner, DAT_EP_HANDLE endpoint, bool datagrams, EndpointCounters& counters)
      : owner_(owner), endpoint_(endpoint), datagrams_(datagrams), counters_(counters) {}

  /// Fills all of `event` but the EVD's handle.
  Result report(const Wqe& record, const Completion& completion, DAT_EVENT& event) noexcept {
    static_assert(int{DAT_DTO_SEND} == static_cast<int>(Opcode::send) &&
                  int{DAT_DTO_RDMA_WRITE} == static_cast<int>(Opcode::write) &&
                  int{DAT_DTO_RDMA_READ} == static_cast<int>(Opcode::read) &&
                  int{DAT_DTO_RECEIVE} == static_cast<int>(Opcode::receive));
    const bool receive = record.opcode == Opcode::receive;
    event.event_number = DAT_DTO_COMPLETION_EVENT;
    event.event_data.dto_completion_event_data = {
        .ep_handle = endpoint_,
        .user_cookie = record.cookie,
        .status = completion.status,
        .transfered_length = receive ? completion.received : record.length,
        .operation = static_cast<DAT_DTOS>(record.opcode),
        .rmr_context = 0};
    if (completion.status != DAT_DTO_SUCCESS || record.opcode > Opcode::receive || datagrams_ ||
        record.report != Wqe::Report::event || completion.recv_kind != Completion::RecvKind::message)
        [[unlikely]] {
      return amend(record, completion, event);
    }
    if (receive) count_received(DCNT_EP_RECV, completion);
    return Result::event;
  }

  [[nodiscard]] Owner& owner() const { return owner_; }
  [[nodiscard]] bool is_for_datagrams() const { return datagrams_; }
  /// It wraps. Binds end in the order of their posting.
  [[nodiscard]] std::uint32_t binds_succeeded() const { return binds_succeeded_; }

 private:
  Result amend(const Wqe& record, const Completion& completion, DAT_EVENT& event) noexcept;
  void amend_receive(const Completion& completion, DAT_EVENT& event) noexcept;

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
