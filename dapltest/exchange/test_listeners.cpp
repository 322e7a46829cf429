#include "dapltest/exchange/test_listeners.hpp"

#include "dapltest/protocol/plan.hpp"

namespace dapltest {
namespace {

// The scm provider listens on TCP port qualifier + 1000, which wraps round above this.
constexpr std::uint32_t highest_qualifier = 64535;

static_assert(QualifierRange::size >= max_connections);
static_assert(default_qualifier + QualifierRange::size <= highest_qualifier);

}  // namespace

QualifierRange::QualifierRange(std::uint64_t control_qualifier)
    : start_(1 + (control_qualifier <= highest_qualifier - size
                      ? static_cast<std::uint32_t>(control_qualifier)
                      : default_qualifier)),
      next_(start_) {}

TestListeners QualifierRange::listen(DAT_IA_HANDLE ia, std::span<const DAT_EP_HANDLE> reserved_for) {
  const std::lock_guard lock(mutex_);
  const std::size_t count = reserved_for.size();
  TestListeners run;
  // One pass over the range, plus one run, tries every starting point.
  for (std::size_t tried = 0; tried < size + count; ++tried) {
    if (run.listeners_.empty()) {
      if (next_ + count > start_ + size) next_ = start_;
      run.first_qualifier_ = next_;
    }
    try {
      run.listeners_.push_back(
          std::make_unique<Listener>(ia, next_++, 1, reserved_for[run.listeners_.size()]));
    } catch (const CallFailure& failure) {
      if (!failure.is(DAT_CONN_QUAL_IN_USE)) throw;
      run.listeners_.clear();
    }
    if (run.listeners_.size() == count) return run;
  }
  throw Failure("DAT_CONN_QUAL_IN_USE", text("the qualifiers from {} to {} have no run of {} that are free",
                                             start_, start_ + size - 1, count));
}

}  // namespace dapltest
