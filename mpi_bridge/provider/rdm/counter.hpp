#pragma once

#include "mpi_bridge/provider/rdm/domain.hpp"
#include "mpi_bridge/provider/rdm/waiters.hpp"

namespace dapl::bridge::rdm {

/// Counts completions. Reading it makes progress. Any thread.
class Counter : public Object<Counter, fid_cntr, FI_CLASS_CNTR> {
 public:
  enum Kind { successes, errors };
  using Values = std::array<std::uint64_t, 2>;

  Counter(Domain& domain, const fi_cntr_attr& attributes, void* context);

  [[nodiscard]] const Domain& domain() const { return *domain_; }

  // Under the engine's lock:
  [[nodiscard]] const Values& values() const { return values_; }
  void count(Kind kind) noexcept {
    ++values_[kind];
    waiters_.notify();
  }

  std::uint64_t read(Kind kind) noexcept;
  int add(Kind kind, std::uint64_t value) noexcept;
  int set(Kind kind, std::uint64_t value) noexcept;
  int wait(std::uint64_t threshold, int milliseconds);
  int try_wait();
  int control(int command, void* argument) { return waiters_.control(command, argument); }

 private:
  UseRef<Domain> domain_;
  Values values_{};
  Values last_read_{};
  Waiters waiters_;
};

}  // namespace dapl::bridge::rdm
