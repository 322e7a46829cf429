#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/sys/descriptor.hpp"

/// Unix sockets: their abstract names, their peers, and the descriptors that they carry. The calls that move
/// bytes are like those of socket_io.
namespace dapl::unix_socket {

/// Belongs to a network namespace, and goes with the socket that is bound to it.
class AbstractAddress {
 public:
  explicit AbstractAddress(std::string_view name);
  /// As the kernel has reported it.
  AbstractAddress(const sockaddr_un& address, socklen_t size) : address_(address), size_(size) {}

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t size_;
};

/// For an id that the kernel has reported of a peer.
bool is_own_user(uid_t user);
/// The peer's process, if it is our user's. That is 0 if it is outside our PID namespace.
std::optional<pid_t> same_users_peer(const Descriptor& socket);

constexpr std::size_t max_files = 4;

long send(const Descriptor& socket, std::span<const std::byte> bytes,
          std::span<const SharedDescriptor> files);
/// Adds to `files`, up to max_files. Sets `lost_files` if the kernel has had to drop one.
long receive(const Descriptor& socket, std::span<std::byte> bytes, std::vector<SharedDescriptor>& files,
             bool& lost_files);

struct Datagram {
  std::string_view bytes;  // What has fitted into the buffer.
  AbstractAddress sender;
  pid_t process;
  uid_t user;
};

/// As Descriptor::try_open.
Descriptor try_datagram_socket();
/// Needed for receive_datagram. A socket that has no name then gets one with its first send.
bool pass_credentials(const Descriptor& socket);
long send_datagram(const Descriptor& socket, std::string_view bytes, const AbstractAddress& receiver);
/// Empty if none has come. Descriptors that come with it are dropped.
std::optional<Datagram> receive_datagram(const Descriptor& socket, std::span<char> buffer);

}  // namespace dapl::unix_socket
