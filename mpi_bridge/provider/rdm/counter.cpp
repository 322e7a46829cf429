#include "mpi_bridge/provider/rdm/counter.hpp"

namespace dapl::bridge::rdm {
namespace {

constinit fi_ops_cntr counter_operations = table<fi_ops_cntr>([](fi_ops_cntr& ops) {
  using std::uint64_t;
  ops.read = [](fid_cntr* counter) { return Counter::of(counter).read(Counter::successes); };
  ops.readerr = [](fid_cntr* counter) { return Counter::of(counter).read(Counter::errors); };
  ops.add = [](fid_cntr* counter, uint64_t value) {
    return Counter::of(counter).add(Counter::successes, value);
  };
  ops.adderr = [](fid_cntr* counter, uint64_t value) {
    return Counter::of(counter).add(Counter::errors, value);
  };
  ops.set = [](fid_cntr* counter, uint64_t value) {
    return Counter::of(counter).set(Counter::successes, value);
  };
  ops.seterr = [](fid_cntr* counter, uint64_t value) {
    return Counter::of(counter).set(Counter::errors, value);
  };
  ops.wait = [](fid_cntr* counter, uint64_t threshold, int timeout) {
    return translating_errors([&] { return Counter::of(counter).wait(threshold, timeout); });
  };
});

}  // namespace

Counter::Counter(Domain& domain, const fi_cntr_attr& attributes, void* context)
    : Object(context), domain_(&domain), waiters_(domain.engine(), attributes.wait_obj) {
  require(attributes.events == FI_CNTR_EVENTS_COMP && attributes.flags == 0, FI_ENOSYS,
          "a counter counts completions, and takes no flags");
  ops = &counter_operations;
}

std::uint64_t Counter::read(Kind kind) noexcept {
  const std::lock_guard guard(domain_->engine().lock());
  domain_->engine().progress();
  return last_read_[kind] = values_[kind];
}

int Counter::add(Kind kind, std::uint64_t value) noexcept {
  const std::lock_guard guard(domain_->engine().lock());
  values_[kind] += value;
  waiters_.notify();
  return 0;
}

int Counter::set(Kind kind, std::uint64_t value) noexcept {
  const std::lock_guard guard(domain_->engine().lock());
  values_[kind] = value;
  waiters_.notify();
  return 0;
}

// Also an error that came before the wait ends it, unless the program has read that.
int Counter::wait(std::uint64_t threshold, int milliseconds) {
  int result = -FI_ETIMEDOUT;
  std::optional<std::uint64_t> known_errors;
  const auto has_result = [&] {
    if (!known_errors) known_errors = std::min(last_read_[errors], values_[errors]);
    if (values_[errors] != *known_errors) result = -FI_EAVAIL;
    if (values_[successes] >= threshold) result = 0;
    return result != -FI_ETIMEDOUT;
  };
  waiters_.wait_for(has_result, milliseconds);
  return result;
}

int Counter::try_wait() {
  return waiters_.try_wait([this] { return std::exchange(last_read_, values_) != values_; });
}

}  // namespace dapl::bridge::rdm
