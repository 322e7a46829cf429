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
#include "common/util/words.hpp"
#include "datinfo/check/ia.hpp"
#include "datinfo/entries.hpp"
#include "datinfo/platform.hpp"

namespace dapl::datinfo::check {
namespace {

using Clock = std::chrono::steady_clock;
using Result = Outcome::Result;

// The child's standard error is a SOCK_SEQPACKET socket. Outcomes share it with the provider's and the
// driver's log lines, so each line can be attributed to its check. An outcome's packet begins with a zero
// byte and the result.
void send_to_parent(const Outcome& outcome) {
  const std::string packet = std::string{'\0', static_cast<char>(outcome.result)} + outcome.detail;
  if (::write(STDERR_FILENO, packet.data(), packet.size()) < 0) _exit(EXIT_FAILURE);
}

/// The child exits at the first failure, so that the next check starts in a new process.
[[noreturn]] void run_in_child(const std::string& entry, std::span<const Check> checks) noexcept {
  try {
    if (probe_entry(entry, {}).problem) {
      send_to_parent({Result::not_run, "the entry does not work"});
      _exit(EXIT_SUCCESS);
    }
    const Ia keeps_device_open(entry);
    for (const Check& check : checks) {
      Ia ia(entry);
      Outcome outcome;
      try {
        outcome = check.run(ia);
        ia.close();
      } catch (const std::exception& failure) {
        send_to_parent({Result::failed, cause_of(failure)});  // Before a close that may hang.
        _exit(EXIT_SUCCESS);
      }
      send_to_parent(outcome);
    }
  } catch (const std::exception& failure) {
    send_to_parent({Result::failed, cause_of(failure)});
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
    // A child that is stuck in a driver does not die, and is not reaped.
    pollfd hangup{socket_.get(), 0, 0};
    if (poll(&hangup, 1, 5000) == 1) waitpid(pid_, nullptr, 0);
  }

  /// Waits for the outcome of the check that the child is running.
  void await_outcome(CheckResult& check, std::chrono::seconds limit) {
    const auto deadline = Clock::now() + limit;
    std::array<char, 4096> buffer{};
    for (auto now = Clock::now(); now < deadline; now = Clock::now()) {
      pollfd readable{socket_.get(), POLLIN, 0};
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
      if (poll(&readable, 1, static_cast<int>(left.count())) != 1) continue;
      const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (size < 0) throw os_error("read from the checks' process");
      if (size == 0 && (readable.revents & POLLHUP) != 0) {
        check.outcome = {Result::failed, describe_exit()};
        return;
      }
      const std::string_view packet(buffer.data(), static_cast<std::size_t>(size));
      if (packet.size() >= 2 && packet[0] == '\0') {
        check.outcome = {static_cast<Result>(packet[1]), std::string(packet.substr(2))};
        return;
      }
      append_log(packet, check.log);
    }
    check.outcome = {Result::failed, text("it did not finish within {} s", limit.count())};
  }

 private:
  static void append_log(std::string_view output, std::vector<std::string>& log) {
    constexpr std::size_t max_lines = 8;
    if (setting::log_kinds.raw()) std::fwrite(output.data(), 1, output.size(), stderr);
    for (std::string& line : lines_of(output)) {
      log.push_back(std::move(line));
      if (log.size() > max_lines) log.erase(log.begin());
    }
  }

  std::string describe_exit() {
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

/// No check runs if the entry does not work. If the first check fails, the rest do not run.
std::vector<CheckResult> run_checks(const std::string& entry, std::chrono::seconds check_timeout) {
  constexpr int max_hangs = 3;
  const Checks checks = all_checks();
  int hangs = 0;
  std::vector<CheckResult> results;
  std::optional<Child> child;
  std::optional<Outcome> outcome_of_rest;
  for (const Check& check : checks) {
    CheckResult& result = results.emplace_back(CheckResult{.name = check.name});
    if (outcome_of_rest) {
      result.outcome = *outcome_of_rest;
      continue;
    }
    const auto start = Clock::now();
    if (!child) child.emplace(entry, std::span(checks).subspan(results.size() - 1));
    child->await_outcome(result, check_timeout);
    result.time = std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - start);

    if (result.outcome.result == Result::not_run) outcome_of_rest = result.outcome;
    if (result.outcome.result != Result::failed) {
      result.log.clear();  // Some checks break connections on purpose.
      continue;
    }
    child.reset();
    if (results.size() == 1) outcome_of_rest = {Result::not_run, text("it needs {}", check.name)};
    if (result.time >= check_timeout && ++hangs == max_hangs)
      outcome_of_rest = {Result::not_run, text("{} checks have hung", hangs)};
  }
  return results;
}

EntryReport report_entry_within(const std::string& entry, std::chrono::seconds limit) {
  std::packaged_task task([entry] { return report_entry(entry); });
  std::future entry_report = task.get_future();
  std::thread(std::move(task)).detach();
  if (entry_report.wait_for(limit) == std::future_status::ready) return entry_report.get();
  EntryReport hung{};
  hung.status.name = entry;
  hung.status.problem = {FailureCause::other, text("it did not open and close within {} s", limit.count()),
                         ""};
  return hung;
}

}  // namespace

CheckReport check_entry(const std::string& entry, std::chrono::seconds check_timeout) {
  std::vector<CheckResult> results = run_checks(entry, check_timeout);
  EntryReport entry_report = report_entry_within(entry, check_timeout);
  Platform platform = platform_of(entry_report.status.adapter.value_or(Adapter()).device);
  return {std::move(entry_report), std::move(platform), std::move(results)};
}

}  // namespace dapl::datinfo::check
