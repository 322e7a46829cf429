#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

/// Other processes, as /proc shows them. Any of them may exit at any time.
namespace dapl::datinfo {

struct ProcessFacts {
  pid_t id;
  pid_t own_id;  ///< In its own PID namespace.
  pid_t thread;  ///< A live one: /proc shows little of a main thread that has exited before the others.
  uid_t real_user;
  uid_t effective_user;
  std::string name;
};

std::vector<pid_t> all_processes();
/// Empty if there is no such process, or it has exited. A thread's id stands for its process.
std::optional<ProcessFacts> facts_of(pid_t process);
/// What an MPI's launcher has put into its environment. This waits for the process's memory map.
std::optional<unsigned> rank_of(const ProcessFacts& process);
/// Whether a thread is in an uninterruptible sleep, and so may keep the memory map locked.
bool is_blocked_in_kernel(pid_t process);
/// Why its CM threads may not be answering.
std::string cause_of_silence(pid_t process);
bool is_in_our_network(const ProcessFacts& process);

/// Reads the Unix sockets of each network namespace once.
class StatusSocketFinder {
 public:
  /// The abstract names, one for each HCA that the process has open.
  std::vector<std::string> sockets_of(const ProcessFacts& process);

 private:
  using Inodes = std::map<std::string, std::string>;  // By name.
  std::map<ino_t, Inodes> by_network_;
};

}  // namespace dapl::datinfo
