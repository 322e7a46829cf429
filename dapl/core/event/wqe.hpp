#pragma once

#include "dapl/device/work_request.hpp"

namespace dapl {

class SharedWorkQueue;
class WorkQueue;

/// What the core keeps of a posted work request. The WQE's address is the request's id on the device.
struct Wqe {
  /// Which event the consumer gets for the request.
  enum class Report : std::uint8_t {
    event,
    unsignalled_event,  // The event of a success wakes nobody.
    failure_only,
    nothing,  // For the core's internal requests.
  };

  WorkQueue* queue;  // Null for a receive of an SRQ.
  DAT_DTO_COOKIE cookie;
  union {
    DAT_RMR_HANDLE rmr;    // Of a bind.
    SharedWorkQueue* srq;  // Without a `queue`.
  };
  std::uint32_t number;
  std::uint32_t length;
  Opcode opcode;
  Report report;
  bool signalled;
};

/// What a CQE gives the consumer.
enum class CqeResult { no_event, unsignalled_event, event };

/// The WQEs of an SRQ, which complete in any order and on any of its endpoints' EVDs.
class SharedWorkQueue {
 public:
  [[nodiscard]] virtual DAT_SRQ_HANDLE srq_handle() const noexcept = 0;
  /// Under the lock of the EVD that the CQE came to.
  virtual CqeResult retire(Wqe& wqe, const Completion& completion, DAT_EVENT& event) noexcept = 0;

 protected:
  ~SharedWorkQueue() = default;
};

}  // namespace dapl
