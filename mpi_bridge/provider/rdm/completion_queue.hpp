#pragma once

#include "common/util/fifo.hpp"
#include "mpi_bridge/provider/cq_calls.hpp"
#include "mpi_bridge/provider/rdm/domain.hpp"
#include "mpi_bridge/provider/rdm/waiters.hpp"

namespace dapl::bridge::rdm {

/// The CQ of connectionless endpoints. It grows as needed, and reading it makes progress. Any thread.
class CompletionQueue : public Object<CompletionQueue, fid_cq, FI_CLASS_CQ> {
 public:
  CompletionQueue(Domain& domain, const fi_cq_attr& attributes, void* context);

  [[nodiscard]] const Domain& domain() const { return *domain_; }

  // Under the engine's lock:
  [[nodiscard]] bool has_entries() const { return !entries_.empty(); }
  void push(const Completion& completion) noexcept {
    if (!entries_.push(completion)) has_overrun_ = true;
    waiters_.notify();
  }

  ssize_t read(void* entries, std::size_t count, fi_addr_t* sources) noexcept;
  ssize_t read_error(fi_cq_err_entry& entry) noexcept;
  ssize_t wait_and_read(void* entries, std::size_t count, fi_addr_t* sources, int milliseconds);
  static const char* describe_error(int error) { return fi_strerror(error); }
  void signal() noexcept;
  int try_wait();
  int control(int command, void* argument) { return waiters_.control(command, argument); }

 private:
  ssize_t take(void* entries, std::size_t count, fi_addr_t* sources) noexcept;

  UseRef<Domain> domain_;
  Engine& engine_;
  std::size_t entry_size_;
  Fifo<Completion> entries_;
  bool skips_poll_ = false;
  bool has_overrun_ = false;
  bool is_signalled_ = false;
  Waiters waiters_;
};

}  // namespace dapl::bridge::rdm
