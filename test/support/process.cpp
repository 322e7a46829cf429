#include "test/support/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <sstream>
#include <stdexcept>

#include "common/util/text.hpp"
#include "test/support/checked.hpp"

namespace dapl::test {
namespace {

std::vector<char*> null_terminated(Arguments& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (auto& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Arguments words(std::string_view line) {
  std::istringstream stream{std::string(line)};
  return {std::istream_iterator<std::string>(stream), std::istream_iterator<std::string>()};
}

Arguments operator+(Arguments front, const Arguments& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Environment path_only() {
  const char* path = std::getenv("PATH");
  return {{"PATH", path != nullptr ? path : "/usr/bin:/bin"}};
}

Process::Capture::Capture() : descriptor_(checked(memfd_create("output", MFD_CLOEXEC), "memfd_create")) {
  fcntl(descriptor_, F_SETFL, O_APPEND);  // Else concurrent writers overwrite each other.
}

Process::Capture::~Capture() { close(descriptor_); }

std::string Process::Capture::text() const {
  std::string all;
  std::array<char, 16384> block{};
  ssize_t size = 0;
  while ((size = pread(descriptor_, block.data(), block.size(), static_cast<off_t>(all.size()))) > 0) {
    all.append(block.data(), static_cast<std::size_t>(size));
  }
  return all;
}

Process::Process(const Arguments& arguments, const Environment& environment) {
  if (arguments.empty()) throw std::invalid_argument("no program to run");
  Arguments assignments;
  for (const auto& [name, value] : environment) assignments.push_back(text("{}={}", name, value));
  for (const auto& word : assignments + arguments) command_ += text(" {}", word);
  Arguments command = arguments;
  const auto argv = null_terminated(command);
  const auto envp = null_terminated(assignments);

  const pid_t parent = getpid();
  pid_ = checked(fork(), "fork");
  if (pid_ != 0) return;

  // No destructor runs when a test crashes or is timed out.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
      dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
      dup2(out_.descriptor(), STDOUT_FILENO) >= 0 && dup2(err_.descriptor(), STDERR_FILENO) >= 0) {
    execvpe(argv[0], argv.data(), envp.data());
  }
  std::perror(argv[0]);
  _exit(127);
}

Process::~Process() {
  if (ended_) return;
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

std::string Process::transcript() const {
  return text("${}\n-- standard output:\n{}-- standard error:\n{}{}", command_, out(), err(),
              ended_ ? text("-- ended with status {}\n", status_) : "");
}

bool Process::running() {
  int status = 0;
  if (!ended_ && checked(waitpid(pid_, &status, WNOHANG), "waitpid") == pid_) {
    ended_ = true;
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return !ended_;
}

std::optional<std::string> Process::take_line(std::string_view part) {
  const std::string all = out();
  for (auto end = all.find('\n', next_line_); end != std::string::npos; end = all.find('\n', next_line_)) {
    std::string line = all.substr(next_line_, end - next_line_);
    next_line_ = end + 1;
    if (line.find(part) != std::string::npos) return line;
  }
  return std::nullopt;
}

std::string Process::wait_for_line(std::string_view part, Duration limit) {
  std::optional<std::string> line;
  const auto settled = [&] {
    const bool more_may_come = running();  // Checked first, so that the final output is not missed.
    line = take_line(part);
    return line.has_value() || !more_may_come;
  };
  if (!eventually(settled, limit) || !line) {
    throw std::runtime_error(text("no line with \"{}\" from\n{}", part, transcript()));
  }
  return *line;
}

Outcome Process::wait(Duration limit) {
  if (!eventually([this] { return !running(); }, limit)) {
    throw std::runtime_error(text("still running after {} ms:\n{}", limit.count(), transcript()));
  }
  return {status_, out(), err()};
}

void Process::kill(int signal) {
  if (running()) checked(::kill(pid_, signal), "kill");
}

Outcome run(const Arguments& arguments, const Environment& environment, Duration limit) {
  return Process(arguments, environment).wait(limit);
}

}  // namespace dapl::test
