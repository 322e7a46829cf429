#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "test/support/process.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {

/// The libraries that the reference's programs are run on. ctest chooses them: TEST_ENTRY is
/// dapl-local, scm, cma or ucm, and TEST_REGISTRY and TEST_PROVIDER are each "ours" or "reference".
class Stack {
 public:
  Stack();
  /// With these two in place of ctest's choice.
  Stack(std::string_view registry, std::string_view provider);

  [[nodiscard]] const std::string& entry() const { return entry_; }
  /// The adapter's address, which clients are given.
  [[nodiscard]] std::string address() const { return entry_ == "dapl-local" ? "127.0.0.1" : "198.18.0.1"; }
  /// Debian's build of the reference has none.
  [[nodiscard]] bool has_counters() const;

  /// Starts one of the reference's programs, with its output line-buffered.
  [[nodiscard]] std::unique_ptr<Process> start(const std::string& command_line) const;

  /// Waits for a program and requires that it passed: its output has all of `wanted` and no sign of
  /// a failure, and it ran on exactly this stack's libraries.
  void require_pass(Process& program, std::initializer_list<std::string_view> wanted) const;

 private:
  [[nodiscard]] std::set<std::filesystem::path> libraries_loaded_by(const Process& program) const;

  std::string entry_;
  std::filesystem::path registry_;
  std::filesystem::path provider_;
  TemporaryFolder folder_;
  Environment environment_;
};

/// What a server and its client are run on.
struct Stacks {
  Stack server;
  Stack client;
};

/// ctest's choice for both. On ucm a generator also makes either one the reference's.
Stacks each_pair_of_stacks();

}  // namespace dapl::test
