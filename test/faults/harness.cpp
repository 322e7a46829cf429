#include "test/faults/harness.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "common/util/text.hpp"
#include "test/faults/heap.hpp"
#include "test/support/process.hpp"
#include "test/support/sanitizer.hpp"

namespace dapl::test {
namespace {

std::size_t count_shared_mappings() {
  std::ifstream maps("/proc/self/maps");
  std::size_t count = 0;
  for (std::string line; std::getline(maps, line);) {
    if (words(line).at(1).ends_with('s')) ++count;
  }
  return count;
}

bool has_no_threads_of_ours() {
  return std::ranges::none_of(threads(),
                              [](const Thread& thread) { return thread.name.starts_with("dapl"); });
}

}  // namespace

std::size_t iterations(IterationCounts counts) {
  const char* soak = secure_getenv("DAPL_TEST_SOAK");
  if (soak != nullptr && std::string_view(soak) == "1") return counts.soak;
  return target().is_soft && !with_asan && !with_tsan ? counts.soft : counts.slow;
}

void report_figure(const std::string& figure) { std::cout << "figure: " << figure << std::endl; }

std::string in_milliseconds(Clock::duration span) {
  const auto tenths = span / std::chrono::microseconds(100);
  return text("{}.{} ms", tenths / 10, tenths % 10);
}

void Jitter::pause(std::chrono::nanoseconds longest) {
  constexpr unsigned halvings = 10;
  pause_until(Clock::now(), longest / (1U << (random_() % halvings)));
}

void Jitter::pause_until(Clock::time_point earliest, std::chrono::nanoseconds spread) {
  const auto bound = static_cast<std::uint64_t>(spread.count());
  const auto end = earliest + std::chrono::nanoseconds(random_() % (bound + 1));
  while (Clock::now() < end) {
  }
}

ResourceUsage ResourceUsage::measure() {
  ResourceUsage usage{};
  usage.descriptors = open_descriptors().size();
  usage.threads = test::threads().size();
  usage.shared_mappings = count_shared_mappings();
  usage.heap_blocks = heap::blocks_in_use();
  return usage;
}

ResourceUsage ResourceUsage::remeasure() const {
  ResourceUsage now{};
  static_cast<void>(eventually([&] { return (now = measure()).threads <= threads; }));
  return now;
}

std::ostream& operator<<(std::ostream& out, const ResourceUsage& usage) {
  return out << usage.descriptors << " descriptors, " << usage.threads << " threads, "
             << usage.shared_mappings << " shared mappings, " << usage.heap_blocks << " heap blocks";
}

ResourceUsage usage_after_first_use() {
  {
    Pair pair;
    exchange_messages(pair.client, pair.server);
  }
  expect(eventually(has_no_threads_of_ours), "the stack's threads to end");
  return ResourceUsage::measure();
}

WithLimit::WithLimit(int resource, rlim_t value) : resource_(resource) {
  checked(getrlimit(resource, &before_), "getrlimit");
  const rlimit limit{std::min(value, before_.rlim_max), before_.rlim_max};
  checked(setrlimit(resource, &limit), "setrlimit");
}

void post_early_receives(Side& side) {
  for (std::uint64_t cookie = 0; cookie < early_receives; ++cookie) side.ep.receive({}, cookie);
}

void expect_torn_down(Side& side, std::uint64_t receives) {
  for (std::uint64_t cookie = 0; cookie < receives; ++cookie) {
    const auto event = side.receives.dequeue();
    expect(event && completion_of(*event) == flushed(cookie), "each receive to be flushed before the event");
  }
  expect(side.connections.stays_empty(), "one last connection event");
  expect(!side.receives.dequeue() && !side.sends.dequeue(), "no further completion");
  expect(side.ep.state() == DAT_EP_STATE_DISCONNECTED, "a disconnected endpoint");
}

bool passes_in_child(const std::function<void()>& body) {
  return Child([&](const Channel&) { body(); }).succeeds();
}

bool mentions(const CapturedStderr& captured, std::string_view part) {
  return std::ranges::any_of(captured.lines(),
                             [&](const std::string& line) { return line.find(part) != std::string::npos; });
}

void run_command(const std::vector<std::string>& arguments) {
  Process command(arguments, path_only());
  const int status = command.wait().status;
  expect(status == 0, text("success of {}", command.transcript()));
}

}  // namespace dapl::test
