#pragma once

#include <vector>

#include "common/sys/lock.hpp"
#include "mpi_bridge/provider/dispatcher.hpp"
#include "mpi_bridge/provider/msg/domain.hpp"
#include "mpi_bridge/provider/msg/transfers.hpp"

namespace dapl::bridge::msg {

/// A libfabric CQ, on an EVD of DTO completions. Any thread may call it.
class CompletionQueue : public Object<CompletionQueue, fid_cq, FI_CLASS_CQ> {
 public:
  CompletionQueue(Domain& domain, const fi_cq_attr& attributes, void* context);

  [[nodiscard]] const Domain& domain() const { return *domain_; }
  [[nodiscard]] DAT_EVD_HANDLE handle() const { return dispatcher_.handle(); }

  /// Reserves CQEs for another work queue of this depth, growing the EVD so that it never overflows.
  void reserve(std::size_t depth);
  /// For a closed work queue: releases its reservation and `owner` once a read finds the CQ empty.
  void release_when_drained(std::size_t depth, std::shared_ptr<void> owner);

  /// Whether there is something to read. Also retires the WQEs that report no completion.
  bool pending() noexcept;

  ssize_t read(void* entries, std::size_t count, fi_addr_t* sources) noexcept;
  ssize_t read_error(fi_cq_err_entry& entry) noexcept;
  ssize_t wait_and_read(void* entries, std::size_t count, fi_addr_t* sources, int milliseconds);
  static const char* describe_error(int status);
  void signal() noexcept;
  int try_wait();
  int control(int command, void* argument) { return dispatcher_.control(command, argument); }

 private:
  bool fetch() noexcept;

  UseRef<Domain> domain_;
  std::size_t entry_size_;
  Dispatcher dispatcher_;
  std::atomic<bool> signalled_{false};

  Lock lock_;
  bool holds_next_ = false;
  bool has_logged_inject_ = false;
  WorkCompletion next_{};
  std::size_t batch_ = 1;
  std::size_t reserved_ = 0;
  std::size_t reserved_by_closed_ = 0;
  std::vector<std::shared_ptr<void>> closed_owners_;
};

}  // namespace dapl::bridge::msg
