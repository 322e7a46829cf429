#include "datinfo/processes/procfs.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "common/util/number.hpp"
#include "common/util/text.hpp"
#include "common/util/words.hpp"
#include "dapl/status/wire.hpp"

namespace dapl::datinfo {
namespace {

namespace fs = std::filesystem;

/// As far as the file can be read.
std::vector<std::string> parts_of(const fs::path& file, char separator = '\n') {
  std::ifstream stream(file);
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code gone;
  for (fs::directory_iterator next(folder, gone); next != fs::directory_iterator(); next.increment(gone))
    files.push_back(next->path());
  return files;
}

fs::path folder_of(pid_t process) { return text("/proc/{}", process); }

/// The fields of a process's or a thread's `status`.
class StatusFile {
 public:
  explicit StatusFile(const fs::path& folder) : lines_(parts_of(folder / "status")) {}

  [[nodiscard]] std::string field(std::string_view name) const {
    const std::string label = text("{}:\t", name);
    const auto found =
        std::ranges::find_if(lines_, [&](const auto& line) { return line.starts_with(label); });
    return found != lines_.end() ? found->substr(label.size()) : "";
  }

 private:
  std::vector<std::string> lines_;
};

/// Each namespace's files have inodes of their own. Unlike the link in ns/, they need no right to the
/// process.
ino_t network_of(const fs::path& folder) {
  struct stat file {};
  return stat((folder / "net/unix").c_str(), &file) == 0 ? file.st_ino : 0;
}

/// The first whose state is, or is not, that letter.
std::optional<pid_t> find_thread(pid_t process, char state, bool has_state) {
  for (const fs::path& thread : files_in(folder_of(process) / "task")) {
    const std::string found = StatusFile(thread).field("State");
    if (!found.empty() && found.starts_with(state) == has_state)
      return number_in<pid_t>(thread.filename().native());
  }
  return std::nullopt;
}

/// Empty if the process does not show its descriptors.
std::set<std::string> descriptors_of(pid_t process) {
  std::set<std::string> targets;
  for (const fs::path& link : files_in(folder_of(process) / "fd")) {
    std::error_code unreadable;
    const fs::path target = fs::read_symlink(link, unreadable);
    if (!unreadable) targets.insert(target);
  }
  return targets;
}

}  // namespace

std::vector<pid_t> all_processes() {
  std::vector<pid_t> processes;
  for (const fs::path& file : files_in("/proc")) {
    if (const auto process = number_in<pid_t>(file.filename().native())) processes.push_back(*process);
  }
  return processes;
}

std::optional<ProcessFacts> facts_of(pid_t process) {
  const std::optional<pid_t> leader = number_in<pid_t>(StatusFile(folder_of(process)).field("Tgid"));
  if (!leader) return std::nullopt;
  const StatusFile status(folder_of(*leader));
  const std::vector<std::string> users = words_of(status.field("Uid"));
  const std::vector<std::string> ids = words_of(text("{} {}", *leader, status.field("NSpid")));
  const std::optional<pid_t> thread =
      status.field("State").starts_with('Z') ? find_thread(*leader, 'Z', false) : leader;
  if (users.size() < 2 || !thread) return std::nullopt;
  return ProcessFacts{.id = *leader,
                      .own_id = std::stoi(ids.back()),
                      .thread = *thread,
                      .real_user = static_cast<uid_t>(std::stoul(users[0])),
                      .effective_user = static_cast<uid_t>(std::stoul(users[1])),
                      .name = status.field("Name")};
}

std::optional<unsigned> rank_of(const ProcessFacts& process) {
  const std::vector<std::string> environment = parts_of(folder_of(process.thread) / "environ", '\0');
  for (const std::string_view label :
       {"OMPI_COMM_WORLD_RANK=", "MV2_COMM_WORLD_RANK=", "PMI_RANK=", "PMIX_RANK="}) {
    for (const std::string_view variable : environment) {
      if (variable.starts_with(label)) return number_in<unsigned>(variable.substr(label.size()));
    }
  }
  return std::nullopt;
}

bool is_blocked_in_kernel(pid_t process) { return find_thread(process, 'D', true).has_value(); }

std::string cause_of_silence(pid_t process) {
  for (const fs::path& thread : files_in(folder_of(process) / "task")) {
    const StatusFile status(thread);
    if (!status.field("Name").starts_with("dapl-cr")) continue;
    const std::string state = status.field("State");
    const std::string sleeps_in = joined(parts_of(thread / "wchan"));
    if (state.starts_with('T')) return "it is stopped, as by SIGSTOP or Ctrl-Z";
    if (state.starts_with('t'))
      return text("it is stopped by its debugger, process {}", status.field("TracerPid"));
    if (sleeps_in == "get_signal" || sleeps_in == "do_freezer_trap" || sleeps_in == "__refrigerator")
      return "its cgroup is frozen";
    if (state.starts_with('D'))
      return text("its connection thread is blocked in the kernel, in {}", sleeps_in);
  }
  return "its connection thread is held up, as by a CNO's agent; or its user namespace does not know this "
         "user";
}

bool is_in_our_network(const ProcessFacts& process) {
  return network_of(folder_of(process.thread)) == network_of("/proc/self");
}

std::vector<std::string> StatusSocketFinder::sockets_of(const ProcessFacts& process) {
  const fs::path folder = folder_of(process.thread);
  const ino_t network = network_of(folder);
  Inodes& inodes = by_network_[network];
  if (inodes.empty()) {  // Also if the process that was to show them has just exited.
    for (const std::string& line : parts_of(folder / "net/unix")) {
      const std::vector<std::string> words = words_of(line);
      if (words.size() == 8) inodes[words[7]] = words[6];
    }
  }

  const std::string prefix = '@' + status::socket_prefix(process.own_id);
  std::vector<std::string> names;
  std::optional<std::set<std::string>> descriptors;
  for (auto next = inodes.lower_bound(prefix); next != inodes.end() && next->first.starts_with(prefix);
       ++next) {
    // Anyone can take such a name, and a process in another PID namespace may have the same id.
    if (!descriptors) descriptors = descriptors_of(process.thread);
    if (descriptors->empty() || descriptors->contains(text("socket:[{}]", next->second)))
      names.push_back(next->first.substr(1));
  }
  return names;
}

}  // namespace dapl::datinfo
