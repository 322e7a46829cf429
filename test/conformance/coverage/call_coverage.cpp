#include "test/conformance/coverage/call_coverage.hpp"

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string_view>
#include <utility>

#include "test/conformance/fixture/target.hpp"

namespace dapl::test {
namespace {

const CallCoverage* newest = nullptr;
pid_t tests_process = 0;

/// No provider of ours has collectives, rdma_cm connects no datagram endpoints, and ucm has no IP address.
bool can_succeed(std::string_view name) {
  if (target().is_ucm && (name.starts_with("dat_csp_") || name == "dat_ep_common_connect")) return false;
  return !name.starts_with("DAT_IB_COLLECTIVE_") && !(target().is_cma && name.starts_with("DAT_IB_UD_"));
}

}  // namespace

CallCoverage::CallCoverage(const char* name) noexcept : name_(name), previous_(std::exchange(newest, this)) {
  if (previous_ != nullptr || secure_getenv("DAPL_TEST_COVERAGE") == nullptr) return;
  tests_process = getpid();
  static_cast<void>(target());  // Constructed first, so that it outlives the atexit handler.
  if (std::atexit(report_gaps) != 0) std::abort();
}

void CallCoverage::report_gaps() {
  if (getpid() != tests_process) return;
  int count = 0;
  int gaps = 0;
  for (const CallCoverage* coverage = newest; coverage != nullptr; coverage = coverage->previous_, ++count) {
    const auto report = [&](const char* outcome) {
      std::cout << "coverage: no test has seen " << coverage->name_ << ' ' << outcome << '\n';
      ++gaps;
    };
    if (!coverage->succeeded_ && can_succeed(coverage->name_)) report("succeed");
    if (!coverage->failed_) report("fail");
  }
  std::cout << "coverage: " << count << " functions and operations, " << gaps << " gaps" << std::endl;
  if (gaps > 0) _exit(EXIT_FAILURE);
}

}  // namespace dapl::test
