#pragma once

#include <atomic>
#include <memory>

#include "dapl/core/endpoint/dto_queue.hpp"
#include "dapl/core/memory/bind_queue.hpp"

namespace dapl {

/// An endpoint's requests: sends, RDMA, atomics, datagrams and binds.
class SendQueue final : public BindQueue, NonCopyable {
 public:
  SendQueue(EndpointContext& context, Evd* evd);

  // Any thread, without the endpoint's lock:

  /// `set_operands` stores in the WQE what is particular to `opcode`.
  template <typename Device>
  DAT_RETURN post(Opcode opcode, const PostArguments& arguments, const auto& set_operands) noexcept {
    const typename Device::Guard guard(context_.lock);
    return post_locked<Device>(opcode, arguments, set_operands);
  }
  DAT_RETURN post_datagram(const DAT_IB_ADDR_HANDLE& destination, const PostArguments& arguments) noexcept;
  /// A read into local memory that is named by an rkey. `arguments` has no segments.
  DAT_RETURN post_read_to_rmr(const DAT_RMR_TRIPLET& source, const DAT_RMR_TRIPLET& sink,
                              PostArguments arguments) noexcept;

  [[nodiscard]] DAT_EP_HANDLE endpoint_handle() const override { return context_.handle; }
  std::optional<PostedBind> post_bind(const Bind& bind) override;
  bool bind_has_succeeded(std::uint32_t serial) noexcept override;
  /// Under an EVD's lock. Binds end in the order of their posting.
  void on_bound() noexcept { ++binds_succeeded_; }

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
  template <typename Device>
  DAT_RETURN post_locked(Opcode opcode, const PostArguments& arguments, const auto& set_operands) noexcept {
    DtoQueue& queue = *queue_;
    Wqe& wqe = queue.wqes().tail();
    if (const DAT_RETURN refusal = arguments.fill(wqe, max_segments(opcode))) return refusal;
    if (!queue.allows(arguments.flags)) return bad_argument(arguments.flags_position);
    set_operands(wqe);
    if (wqe.length > max_message_size_ || !queue.is_open()) [[unlikely]] {
      return check_state_and_submit(wqe, opcode);
    }
    return queue.submit<Device>(wqe, opcode);
  }

  [[nodiscard]] DAT_COUNT max_segments(Opcode opcode) const {
    const DAT_EP_ATTR& attributes = context_.attributes;
    if (opcode == Opcode::read) return attributes.max_rdma_read_iov;
    if (opcode == Opcode::write || opcode == Opcode::write_immediate) return attributes.max_rdma_write_iov;
    return attributes.max_request_iov;
  }

  DAT_RETURN check_state_and_submit(Wqe& wqe, Opcode opcode) noexcept;
  [[nodiscard]] DAT_RETURN reason_not_to_post(Opcode opcode) const noexcept;
  /// Returns the tail, with no segments and no remote memory.
  Wqe& empty_wqe(DAT_DTO_COOKIE cookie, unsigned flags) noexcept;
  void post_drain_wr(Opcode opcode) noexcept;

  EndpointContext& context_;
  const std::uint32_t max_message_size_;
  std::unique_ptr<DtoQueue> queue_;
  std::uint32_t binds_posted_ = 0;  // These two wrap.
  std::atomic<std::uint32_t> binds_succeeded_{0};
  std::shared_ptr<const AddressHandle> last_ah_;  // For a drain WR.
};

/// The remote length is ignored, as in the reference: the reference's clients leave the field wrong.
inline void set_remote_memory(Wqe& wqe, const DAT_RMR_TRIPLET& remote) {
  wqe.remote_address = remote.virtual_address;
  wqe.rkey = remote.rmr_context;
}

/// How many SGEs an endpoint's requests can have.
inline std::uint32_t request_segments(const DAT_EP_ATTR& attributes) {
  return static_cast<std::uint32_t>(std::max(attributes.max_rdma_read_iov, attributes.max_rdma_write_iov));
}

}  // namespace dapl
