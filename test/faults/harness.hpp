#pragma once

#include <sys/resource.h>

#include <iosfwd>
#include <random>
#include <string>

#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/support/with_setting.hpp"

namespace dapl::test {

/// A test's number of iterations in each kind of run.
struct IterationCounts {
  std::size_t slow;  ///< In the emulated guest, or under a sanitizer.
  std::size_t soft;
  std::size_t soak;  ///< With DAPL_TEST_SOAK=1, on any device.
};
std::size_t iterations(IterationCounts counts);

/// Prints what a test has measured.
void report_figure(const std::string& figure);
std::string in_milliseconds(Clock::duration span);

/// Spins for a random time, so that two threads meet at ever different points.
class Jitter {
 public:
  explicit Jitter(std::size_t seed) : random_(static_cast<unsigned>(seed) + 1) {}
  /// Each order of magnitude below `longest` is as likely as any other.
  void pause(std::chrono::nanoseconds longest);
  /// Until any moment from `earliest` to `spread` after it.
  void pause_until(Clock::time_point earliest, std::chrono::nanoseconds spread);

 private:
  std::mt19937 random_;
};

/// The resources that this process holds, for leak checks.
struct ResourceUsage {
  std::size_t descriptors;
  std::size_t threads;
  std::size_t shared_mappings;  ///< The rings, and the queues of verbs.
  std::ptrdiff_t heap_blocks;

  static ResourceUsage measure();
  /// Measures until no more threads exist than in this sample: a joined thread stays listed for a moment.
  [[nodiscard]] ResourceUsage remeasure() const;
  bool operator==(const ResourceUsage&) const = default;
};
std::ostream& operator<<(std::ostream& out, const ResourceUsage& usage);

/// Opens, connects, transfers and closes, and returns the usage afterwards. The libraries keep some of what
/// they take on first use.
ResourceUsage usage_after_first_use();

/// Sets a soft resource limit until destroyed.
class WithLimit {
 public:
  WithLimit(int resource, rlim_t value);
  WithLimit(const WithLimit&) = delete;
  WithLimit& operator=(const WithLimit&) = delete;
  ~WithLimit() { setrlimit(resource_, &before_); }

 private:
  int resource_;
  rlimit before_{};
};

/// Receives that no message will come for.
constexpr std::uint64_t early_receives = 3;
void post_early_receives(Side& side);
/// After a connection's last event: throws unless `receives` receives have been flushed, and nothing follows.
void expect_torn_down(Side& side, std::uint64_t receives = early_receives);

/// Runs `body` in a child, which fails if that throws.
bool passes_in_child(const std::function<void()>& body);

/// Whether a line of `captured` has `part` in it.
bool mentions(const CapturedStderr& captured, std::string_view part);

/// Runs a command such as `ip`, which must succeed.
void run_command(const std::vector<std::string>& arguments);

}  // namespace dapl::test
