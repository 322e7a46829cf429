#include "datinfo/check/runner.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <future>
#include <thread>

#include "common/sys/descriptor.hpp"
#include "common/util/error.hpp"
#include "common/util/settings.hpp"
#include "datinfo/check/ia.hpp"
#include "datinfo/entries.hpp"
#include "datinfo/platform.hpp"

namespace dapl::datinfo::check {
namespace {

using Clock = std::chrono::steady_clock;
using Result = Verdict::Result;

// The child's standard error is a socket of packets. A verdict goes the same way as the lines that the
// provider and the driver log, so each line can be put with its check. It begins with a zero byte and the
// result.
void tell_parent(const Verdict& verdict) {
  const std::string packet = text("\0{}{}", static_cast<char>(verdict.result), verdict.detail);
  if (::write(STDERR_FILENO, packet.data(), packet.size()) < 0) _exit(EXIT_FAILURE);
}

/// A failure ends it, so that the next check starts afresh.
[[noreturn]] void run_in_child(const std::string& entry, std::span<const Check> checks) noexcept {
  try {
    if (examine(entry, {}).problem) {
      tell_parent({Result::not_run, "the entry does not work"});
      _exit(EXIT_SUCCESS);
    }
    const Ia keeps_device_open(entry);
    for (const Check& check : checks) {
      Ia ia(entry);
      Verdict verdict;
      try {
        verdict = check.run(ia);
        ia.close();
      } catch (const std::exception& failure) {
        tell_parent({Result::failed, cause_of(failure)});  // Before a close that may hang.
        _exit(EXIT_SUCCESS);
      }
      tell_parent(verdict);
    }
  } catch (const std::exception& failure) {
    tell_parent({Result::failed, cause_of(failure)});
  }
  _exit(EXIT_SUCCESS);
}

class Child : NonCopyable {
 public:
  Child(const std::string& entry, std::span<const Check> checks) {
    std::array<int, 2> ends{};
    socket_ = Descriptor::open("make a socket pair", [&] {
      return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0 ? ends[0] : -1;
    });
    std::signal(SIGCHLD, SIG_DFL);  // If it was inherited as ignored, there would be no status to wait for.
    const pid_t parent = getpid();
    pid_ = fork();
    if (pid_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != parent) _exit(EXIT_FAILURE);
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(ends[1], stream);
      run_in_child(entry, checks);
    }
    const int error = errno;
    ::close(ends[1]);
    if (pid_ < 0) throw os_error("start a process for the checks", error);
  }

  ~Child() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    // One that is stuck in a driver does not die, and is left behind.
    pollfd hangup{socket_.get(), 0, 0};
    if (poll(&hangup, 1, 5000) == 1) waitpid(pid_, nullptr, 0);
  }

  /// Of the check that it is running.
  void await_verdict(CheckResult& check, std::chrono::seconds limit) {
    const auto deadline = Clock::now() + limit;
    std::array<char, 4096> buffer{};
    for (auto now = Clock::now(); now < deadline; now = Clock::now()) {
      pollfd readable{socket_.get(), POLLIN, 0};
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
      if (poll(&readable, 1, static_cast<int>(left.count())) != 1) continue;
      const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (size < 0) throw os_error("hear from the checks' process");
      if (size == 0 && (readable.revents & POLLHUP) != 0) {
        check.verdict = {Result::failed, cause_of_death()};
        return;
      }
      const std::string_view packet(buffer.data(), static_cast<std::size_t>(size));
      if (packet.size() >= 2 && packet[0] == '\0') {
        check.verdict = {static_cast<Result>(packet[1]), std::string(packet.substr(2))};
        return;
      }
      note(packet, check.log);
    }
    check.verdict = {Result::failed, text("it did not finish within {} s", limit.count())};
  }

 private:
  static void note(std::string_view output, std::vector<std::string>& log) {
    constexpr std::size_t most_lines = 8;
    if (setting::log_kinds.raw()) std::fwrite(output.data(), 1, output.size(), stderr);
    while (!output.empty()) {
      const std::string_view line = output.substr(0, output.find('\n'));
      if (!line.empty()) log.emplace_back(line);
      if (log.size() > most_lines) log.erase(log.begin());
      output.remove_prefix(std::min(line.size() + 1, output.size()));
    }
  }

  std::string cause_of_death() {
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    if (WIFSIGNALED(status)) return text("the process died: {}", strsignal(WTERMSIG(status)));
    return text("the process exited with status {}", WEXITSTATUS(status));
  }

  Descriptor socket_;
  pid_t pid_ = 0;
};

Checks all_checks() {
  Checks all;
  for (const Checks& group : {connection_checks(), transfer_checks(), memory_checks(), queue_checks(),
                              extension_checks(), limit_checks()})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

/// None runs if the entry does not work, and no other if the first fails.
std::vector<CheckResult> run_checks(const std::string& entry, std::chrono::seconds limit_for_each) {
  constexpr int most_hangs = 3;
  const Checks checks = all_checks();
  int hangs = 0;
  std::vector<CheckResult> results;
  std::optional<Child> child;
  std::optional<Verdict> for_the_rest;
  for (const Check& check : checks) {
    CheckResult& result = results.emplace_back(CheckResult{.name = check.name});
    if (for_the_rest) {
      result.verdict = *for_the_rest;
      continue;
    }
    const auto start = Clock::now();
    if (!child) child.emplace(entry, std::span(checks).subspan(results.size() - 1));
    child->await_verdict(result, limit_for_each);
    result.time = std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - start);

    if (result.verdict.result == Result::not_run) for_the_rest = result.verdict;
    if (result.verdict.result != Result::failed) {
      result.log.clear();  // Some checks break connections on purpose.
      continue;
    }
    child.reset();
    if (results.size() == 1) for_the_rest = {Result::not_run, text("it needs {}", check.name)};
    if (result.time >= limit_for_each && ++hangs == most_hangs)
      for_the_rest = {Result::not_run, text("{} checks have hung", hangs)};
  }
  return results;
}

Inspection inspect_within(const std::string& entry, std::chrono::seconds limit) {
  std::packaged_task task([entry] { return inspect(entry); });
  std::future inspection = task.get_future();
  std::thread(std::move(task)).detach();
  if (inspection.wait_for(limit) == std::future_status::ready) return inspection.get();
  Inspection hung{};
  hung.finding.name = entry;
  hung.finding.problem = {FailureCause::other, text("it did not open and close within {} s", limit.count()),
                          ""};
  return hung;
}

}  // namespace

CheckReport check_entry(const std::string& entry, std::chrono::seconds limit_for_each) {
  std::vector<CheckResult> results = run_checks(entry, limit_for_each);
  Inspection inspection = inspect_within(entry, limit_for_each);
  Platform platform = platform_of(inspection.finding.adapter.value_or(Adapter()).device);
  return {std::move(inspection), std::move(platform), std::move(results)};
}

}  // namespace dapl::datinfo::check
