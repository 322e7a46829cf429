#include "datinfo/processes/namespaces.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#include "common/sys/net/unix_socket.hpp"
#include "common/util/error.hpp"

namespace dapl::datinfo {
namespace {

constexpr const char* enter_namespace = "enter its network namespace";

struct NamespaceEntry {
  Descriptor network;
  Descriptor user;
  const Descriptor& socket;
};

/// Replaces the socket, in the descriptor table that it shares with its parent. Returns an errno value.
int replace_socket(void* argument) {
  const auto& entry = *static_cast<const NamespaceEntry*>(argument);
  const auto enter_network = [&] { return setns(entry.network.get(), CLONE_NEWNET) == 0; };
  // A user who has made a container has the right only inside its user namespace.
  if (!enter_network() && (setns(entry.user.get(), CLONE_NEWUSER) != 0 || !enter_network())) return EPERM;
  const int made = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const int error = made < 0 || dup3(made, entry.socket.get(), O_CLOEXEC) < 0 ? errno : 0;
  close(made);
  return error;
}

Descriptor open_namespace(pid_t process, const char* kind) {
  const std::string path = text("/proc/{}/ns/{}", process, kind);
  return Descriptor::open(enter_namespace, [&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC); });
}

// In a child, since there is no way back out of a user namespace.
void move_into_network_of(pid_t process, const Descriptor& socket) {
  NamespaceEntry entry{open_namespace(process, "net"), open_namespace(process, "user"), socket};
  std::vector<std::max_align_t> stack(8192);
  const pid_t child = clone(replace_socket, stack.data() + stack.size(), CLONE_FILES, &entry);
  int status = 0;
  if (child < 0 || waitpid(child, &status, __WALL) != child) throw os_error(enter_namespace);
  if (status != 0) throw os_error(enter_namespace, WIFEXITED(status) ? WEXITSTATUS(status) : EINTR);
}

}  // namespace

Descriptor socket_beside(const ProcessFacts& process) {
  Descriptor socket = unix_socket::try_datagram_socket();
  if (socket && !is_in_our_network(process)) move_into_network_of(process.thread, socket);
  if (!socket || !unix_socket::pass_credentials(socket)) throw os_error("create a socket");
  return socket;
}

}  // namespace dapl::datinfo
