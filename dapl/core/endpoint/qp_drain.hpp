#pragma once

#include <chrono>
#include <memory>

#include "dapl/core/endpoint/recv_queue.hpp"
#include "dapl/core/endpoint/send_queue.hpp"

namespace dapl {

/// A queue pair from its move to the error state until the device is done with it. For the CM thread, which
/// serves other connections meanwhile.
class QpDrain : NonCopyable {
 public:
  /// An adapter flushes within microseconds, and needs no peer to do so. After this long it has failed.
  static constexpr std::chrono::seconds longest_flush{5};

  enum class Progress { under_way, done, overdue };

  /// Takes the endpoint's queue pair, and stops it.
  QpDrain(EndpointContext& context, SendQueue& send_queue, RecvQueue& recv_queue) noexcept;
  /// Destroys the queue pair, and reaps its last CQEs. WQEs that are still outstanding then never ended.
  ~QpDrain();

  /// Does not wait.
  Progress poll() noexcept;

 private:
  [[nodiscard]] bool requests_are_flushed() const noexcept;

  EndpointContext& context_;
  SendQueue& send_queue_;
  DtoQueue& receives_;
  AttachedQp attached_;
  std::shared_ptr<const AddressHandle> drain_wr_ah_;
  std::uint32_t count_to_flush_ = 0;
  Clock::time_point overdue_;
};

}  // namespace dapl
