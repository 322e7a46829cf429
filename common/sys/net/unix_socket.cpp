#include "common/sys/net/unix_socket.hpp"

#include <algorithm>
#include <cstring>

#include "common/sys/fd_creation_guard.hpp"
#include "common/sys/net/socket_io.hpp"
#include "common/sys/text_file.hpp"

namespace dapl::unix_socket {
namespace {

struct alignas(cmsghdr) Control {
  cmsghdr& header() { return *reinterpret_cast<cmsghdr*>(header_bytes.data()); }

  std::array<std::byte, CMSG_LEN(0)> header_bytes;
  std::array<int, max_files> files;
};
static_assert(sizeof(Control) == CMSG_SPACE(sizeof(Control::files)));

}  // namespace

AbstractAddress::AbstractAddress(std::string_view name)
    : size_(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 +
                                   name.copy(&address_.sun_path[1], sizeof address_.sun_path - 1))) {}

// All users whom our user namespace does not map are reported as one.
bool is_own_user(uid_t user) {
  constexpr uid_t overflow_user = 65534;
  const auto maps_all = [](const std::string& line) { return line.ends_with(" 4294967295\n"); };
  return user == geteuid() && (user != overflow_user || find_line("/proc/self/uid_map", maps_all));
}

std::optional<pid_t> same_users_peer(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || !is_own_user(peer.uid))
    return std::nullopt;
  return peer.pid;
}

long send(const Descriptor& socket, std::span<const std::byte> bytes,
          std::span<const SharedDescriptor> files) {
  iovec part{const_cast<std::byte*>(bytes.data()), bytes.size()};
  msghdr message = socket_io::message_of({&part, 1});
  Control control{};
  control.header().cmsg_len = CMSG_LEN(files.size() * sizeof(int));
  control.header().cmsg_level = SOL_SOCKET;
  control.header().cmsg_type = SCM_RIGHTS;
  for (std::size_t index = 0; index < files.size(); ++index) control.files.at(index) = files[index]->get();
  message.msg_control = &control;
  message.msg_controllen = files.empty() ? 0 : CMSG_SPACE(files.size() * sizeof(int));
  return socket_io::send_message(socket.get(), message);
}

long receive(const Descriptor& socket, std::span<std::byte> bytes, std::vector<SharedDescriptor>& files,
             bool& lost_files) {
  iovec part{bytes.data(), bytes.size()};
  msghdr message = socket_io::message_of({&part, 1});
  Control control{};
  message.msg_control = &control;
  message.msg_controllen = sizeof control;

  const FdCreationGuard creating_fds;
  const long count = recvmsg(socket.get(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (count < 0) return count;
  if ((message.msg_flags & MSG_CTRUNC) != 0) lost_files = true;
  if (message.msg_controllen == 0 || control.header().cmsg_type != SCM_RIGHTS) return count;

  // All are owned before anything can throw.
  std::array<Descriptor, max_files> received;
  const std::size_t file_count = (control.header().cmsg_len - CMSG_LEN(0)) / sizeof(int);
  for (std::size_t index = 0; index < file_count; ++index) {
    const int file = control.files.at(index);
    received.at(index) = Descriptor::try_open([file] { return file; });
  }
  for (Descriptor& file : std::span(received).first(file_count)) {
    lost_files = lost_files || !file || files.size() == max_files;
    if (!lost_files) files.push_back(std::make_shared<const Descriptor>(std::move(file)));
  }
  return count;
}

Descriptor try_datagram_socket() {
  return Descriptor::try_open([] { return socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
}

bool pass_credentials(const Descriptor& socket) {
  const int on = 1;
  return setsockopt(socket.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) == 0;
}

long send_datagram(const Descriptor& socket, std::string_view bytes, const AbstractAddress& receiver) {
  iovec part{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message = socket_io::message_of({&part, 1});
  message.msg_name = const_cast<sockaddr*>(receiver.get());
  message.msg_namelen = receiver.size();
  return socket_io::send_message(socket.get(), message);
}

std::optional<Datagram> receive_datagram(const Descriptor& socket, std::span<char> buffer) {
  iovec part{buffer.data(), buffer.size()};
  sockaddr_un sender{};
  // The credentials come first, and leave no room for descriptors.
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(ucred))> control{};
  msghdr message = socket_io::message_of({&part, 1});
  message.msg_name = &sender;
  message.msg_namelen = sizeof sender;
  message.msg_control = control.data();
  message.msg_controllen = control.size();

  const long count = recvmsg(socket.get(), &message, MSG_DONTWAIT);
  const cmsghdr* header = count >= 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (header == nullptr || header->cmsg_type != SCM_CREDENTIALS) return std::nullopt;
  ucred credentials{};
  std::memcpy(&credentials, CMSG_DATA(header), sizeof credentials);
  return Datagram{.bytes = {buffer.data(), static_cast<std::size_t>(count)},
                  .sender = {sender, message.msg_namelen},
                  .process = credentials.pid,
                  .user = credentials.uid};
}

}  // namespace dapl::unix_socket
