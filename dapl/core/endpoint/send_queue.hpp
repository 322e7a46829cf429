#pragma once

#include <memory>

#include "dapl/core/endpoint/dto_queue.hpp"
#include "dapl/core/memory/bind_queue.hpp"

namespace dapl {

/// An endpoint's requests: sends, RDMA, atomics, datagrams and binds.
class SendQueue final : public BindQueue, NonCopyable {
 public:
  SendQueue(EndpointContext& context, Evd* evd);

  // Any thread, without the endpoint's lock:

  /// `wr` has what is particular to its opcode.
  DAT_RETURN post(WorkRequest& wr, const PostArguments& arguments);
  DAT_RETURN post_datagram(const DAT_IB_ADDR_HANDLE& destination, const PostArguments& arguments);
  /// A read into local memory that is named by an rkey. `arguments` has no segments.
  DAT_RETURN post_read_to_rmr(WorkRequest wr, const DAT_RMR_TRIPLET& sink, PostArguments arguments);

  /// The fast path, for a send of one SGE with no flag. If nothing else is special, try_fast_post takes the
  /// lock and returns true, and finish_fast_post must follow. Otherwise use `post`, which also gives the
  /// errors.
  bool try_fast_post(const Sge& sge) noexcept;
  DAT_RETURN finish_fast_post(const Sge& sge, DAT_DTO_COOKIE cookie) noexcept;

  [[nodiscard]] DAT_EP_HANDLE endpoint_handle() const override { return context_.handle; }
  std::optional<PostedBind> post_bind(const Bind& bind) override;
  bool bind_has_succeeded(std::uint32_t serial) noexcept override;

  /// For a modify.
  [[nodiscard]] std::unique_ptr<DtoQueue> make_queue(Evd* evd, const DAT_EP_ATTR& attributes) const;

  // Under the endpoint's lock:

  [[nodiscard]] DtoQueue& queue() const { return *queue_; }
  void swap_queue(std::unique_ptr<DtoQueue>& other) noexcept { queue_.swap(other); }
  void reset() noexcept;

  /// For a graceful disconnect: makes sure that a CQE will say when all requests so far have arrived.
  void signal_arrival() noexcept;
  /// For a queue pair that has just stopped: makes sure that its flush ends with a CQE. Returns the address
  /// handle, if any, that must last until then.
  std::shared_ptr<const AddressHandle> signal_flush() noexcept;

 private:
  DAT_RETURN post_locked(WorkRequest& wr, const PostArguments& arguments);
  [[nodiscard]] DAT_RETURN reason_not_to_post(Opcode opcode) const noexcept;
  void post_drain_wr(Opcode opcode) noexcept;

  EndpointContext& context_;
  const std::uint32_t max_message_size_;
  std::unique_ptr<DtoQueue> queue_;
  std::uint32_t binds_posted_ = 0;
  std::shared_ptr<const AddressHandle> last_ah_;  // For a drain WR.
};

}  // namespace dapl
