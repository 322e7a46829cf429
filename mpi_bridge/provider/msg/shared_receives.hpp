#pragma once

#include <unordered_map>

#include "mpi_bridge/provider/msg/transfers.hpp"

namespace dapl::bridge::msg {

/// A shared receive context: a DAT SRQ. Any thread may post.
///
/// After fi_close the object lives on for as long as its endpoints do, since their events point to its WQEs.
class SharedReceives final : public Object<SharedReceives, fid_ep, FI_CLASS_SRX_CTX>,
                             public std::enable_shared_from_this<SharedReceives> {
 public:
  static SharedReceives* open(Domain& domain, const fi_rx_attr& attributes, void* context);
  SharedReceives(Domain& domain, const fi_rx_attr& attributes, void* context);

  /// Whether the event is of a shared receive.
  static bool owns(const DAT_DTO_COMPLETION_EVENT_DATA& event) { return (event.user_cookie.as_64 & 1U) != 0; }
  /// As WorkQueue::complete.
  static bool complete(const DAT_DTO_COMPLETION_EVENT_DATA& event, WorkCompletion& completion) noexcept;

  [[nodiscard]] const Domain& domain() const { return *domain_; }
  [[nodiscard]] Fabric& fabric() const { return domain_->fabric(); }
  [[nodiscard]] DAT_SRQ_HANDLE handle() const { return srq_.get(); }
  [[nodiscard]] std::size_t depth() const { return wqes_.size(); }

  /// `queue` completes the receives that the endpoint takes, until it is detached.
  void attach(DAT_EP_HANDLE endpoint, RecvQueue& queue);
  void detach(DAT_EP_HANDLE endpoint, const RecvQueue& queue) noexcept;

  ssize_t post_receive(const Transfer& transfer) noexcept;
  [[nodiscard]] std::uint64_t receive_flags() const { return flags_; }
  static ssize_t post(Transfer::Kind /*kind*/, const Transfer& /*transfer*/) { return -FI_ENOSYS; }
  static std::uint64_t request_flags() { return 0; }
  void close();

 private:
  struct Wqe {
    SharedReceives* owner;
    void* context;
    std::uint64_t flags;
  };

  std::shared_ptr<SharedReceives> self_;
  UseRef<Domain> domain_;
  std::uint64_t flags_;
  std::vector<Wqe> wqes_;
  Lock lock_;
  std::vector<Wqe*> spare_;  // They complete in any order.
  std::unordered_map<DAT_EP_HANDLE, RecvQueue*> queues_;
  Owned<dat_srq_free> srq_;
};

}  // namespace dapl::bridge::msg
