#include "test/conformance/coverage/call_coverage.hpp"

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string_view>
#include <utility>

#include "test/conformance/fixture/target.hpp"

namespace dapl::test {
namespace {

const Tally* newest = nullptr;
pid_t tests_process = 0;

/// No provider of ours has collectives, and rdma_cm connects no datagram endpoints.
bool can_succeed(std::string_view name) {
  return !name.starts_with("DAT_IB_COLLECTIVE_") && !(target().is_cma && name.starts_with("DAT_IB_UD_"));
}

}  // namespace

Tally::Tally(const char* name) noexcept : name_(name), previous_(std::exchange(newest, this)) {
  if (previous_ != nullptr || secure_getenv("DAPL_TEST_COVERAGE") == nullptr) return;
  tests_process = getpid();
  static_cast<void>(target());  // Made before the handler is registered, it is destroyed after that has run.
  if (std::atexit(judge_all) != 0) std::abort();
}

void Tally::judge_all() {
  if (getpid() != tests_process) return;
  int count = 0;
  int gaps = 0;
  for (const Tally* tally = newest; tally != nullptr; tally = tally->previous_, ++count) {
    const auto report = [&](const char* outcome) {
      std::cout << "coverage: no test has seen " << tally->name_ << ' ' << outcome << '\n';
      ++gaps;
    };
    if (!tally->succeeded_ && can_succeed(tally->name_)) report("succeed");
    if (!tally->failed_) report("fail");
  }
  std::cout << "coverage: " << count << " functions and operations, " << gaps << " gaps" << std::endl;
  if (gaps > 0) _exit(EXIT_FAILURE);
}

}  // namespace dapl::test
