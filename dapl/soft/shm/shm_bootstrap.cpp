#include "dapl/soft/shm/shm_bootstrap.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "common/sys/random.hpp"
#include "common/util/error.hpp"

namespace dapl::soft {
namespace {

constexpr int backlog = 4;

/// What the passive end sends along with the memory.
using Secret = decltype(BootstrapToken::secret);

/// A message that carries one descriptor.
struct FdMessage {
  explicit FdMessage(Secret& secret) : part{&secret, sizeof secret} {
    message.msg_iov = &part;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen =
        CMSG_LEN(sizeof(int));  // Not CMSG_SPACE, whose padding has room for a second one.
  }

  iovec part;
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{};
};

class AbstractAddress {
 public:
  explicit AbstractAddress(const BootstrapToken& token) {
    std::string name("\0dapl-", 6);
    for (const unsigned byte : token.name) name += text("{:02x}", byte);
    size_ =
        static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.copy(address_.sun_path, name.size()));
  }

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t size_;
};

/// The peer's process, if it is our user's.
std::optional<pid_t> same_users_peer(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
    return std::nullopt;
  return peer.pid;
}

Descriptor receive_file(const Descriptor& socket, Secret& secret) {
  return Descriptor::try_open([&] {
    FdMessage fd_message(secret);
    const cmsghdr* header = nullptr;
    if (recvmsg(socket.get(), &fd_message.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) > 0)
      header = CMSG_FIRSTHDR(&fd_message.message);
    int file = -1;
    if (header != nullptr && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof file)) {
      std::memcpy(&file, CMSG_DATA(header), sizeof file);
    }
    // The kernel drops a descriptor that it has no room for, and says only this.
    errno = (fd_message.message.msg_flags & MSG_CTRUNC) != 0 ? EMFILE : EPROTO;
    return file;
  });
}

bool send_file(const Descriptor& socket, Secret secret, const Descriptor& file) {
  FdMessage fd_message(secret);
  cmsghdr* header = CMSG_FIRSTHDR(&fd_message.message);
  header->cmsg_len = CMSG_LEN(sizeof(int));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  const int fd = file.get();
  std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
  return sendmsg(socket.get(), &fd_message.message, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof secret;
}

}  // namespace

ShmBootstrap::ShmBootstrap()
    : token_(random_value<BootstrapToken>()), listener_(Descriptor::stream_socket(AF_UNIX)) {
  const AbstractAddress address(token_);
  if (bind(listener_.get(), address.get(), address.size()) != 0 || listen(listener_.get(), backlog) != 0) {
    throw os_error("listen on a Unix socket");
  }
}

LocalChannel ShmBootstrap::accept() const {
  // Other processes may have connected first. The kernel queues one more than the backlog.
  for (int caller = 0; caller <= backlog; ++caller) {
    Descriptor socket = listener_.accept();
    if (!socket && errno != EAGAIN) throw os_error("accept the peer's Unix socket");
    if (!socket) break;
    const auto peer = same_users_peer(socket);
    if (!peer) continue;

    Secret secret{};
    const Descriptor file = receive_file(socket, secret);
    if (!file && errno == EMFILE) throw os_error("receive the peer's shared memory");
    if (!file || secret != token_.secret) continue;
    auto memory = std::make_unique<SharedMemory>(file, SharedMemory::Side::active);
    return LocalChannel{.socket = std::move(socket), .memory = std::move(memory), .peer = *peer};
  }
  throw Error(failure(DAT_INTERNAL_ERROR), "the peer chose shared memory, but sent none");
}

std::optional<LocalChannel> ShmBootstrap::connect(const BootstrapToken& token) {
  Descriptor socket = Descriptor::stream_socket(AF_UNIX);
  const AbstractAddress address(token);
  if (::connect(socket.get(), address.get(), address.size()) != 0) return std::nullopt;
  const auto peer = same_users_peer(socket);
  if (!peer) return std::nullopt;

  const Descriptor file = SharedMemory::create_file();
  auto memory = std::make_unique<SharedMemory>(file, SharedMemory::Side::passive);
  if (!send_file(socket, token.secret, file)) return std::nullopt;
  return LocalChannel{.socket = std::move(socket), .memory = std::move(memory), .peer = *peer};
}

}  // namespace dapl::soft
