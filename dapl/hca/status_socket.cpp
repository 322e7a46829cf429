#include "dapl/hca/status_socket.hpp"

#include <sys/auxv.h>

#include "common/sys/net/unix_socket.hpp"
#include "common/sys/random.hpp"

namespace dapl {
namespace {

Descriptor open_status_socket() try {
  if (getauxval(AT_SECURE) != 0) return {};
  // The random part keeps another user from taking the name first.
  const unix_socket::AbstractAddress name(
      text("{}{:016x}", status::socket_prefix(getpid()), random_value<std::uint64_t>()));
  Descriptor socket = unix_socket::try_datagram_socket();
  if (!socket || !unix_socket::pass_credentials(socket) || bind(socket.get(), name.get(), name.size()) != 0)
    throw os_error("create the socket for datinfo");
  return socket;
} catch (const Error& error) {
  if (DAT_GET_TYPE(error.code()) == DAT_INSUFFICIENT_RESOURCES) throw;
  log(Log::devices, "{}", error.what());  // Sandboxes forbid it in many ways.
  return {};
}

/// A daemon that has taken a user's id only for a while is not that user's.
bool may_ask(uid_t asker) { return asker == 0 || (unix_socket::is_own_user(asker) && getuid() == asker); }

}  // namespace

StatusSocket::StatusSocket(CmThread& thread, Fill fill)
    : fill_(std::move(fill)), socket_(open_status_socket()) {
  if (!socket_) return;
  watch_.emplace(thread, socket_.get());
  await_request();
}

// One request for each turn of the loop, so that a flood of them starves no handshake.
void StatusSocket::await_request() {
  watch_->when_readable([this] {
    await_request();
    answer_request();
  });
}

void StatusSocket::answer_request() {
  std::array<char, 128> buffer;
  const std::optional<unix_socket::Datagram> request = unix_socket::receive_datagram(socket_, buffer);
  if (!request || !may_ask(request->user)) return;
  const auto records = status::decode(request->bytes);
  const auto* cursor =
      records && !records->empty() ? std::get_if<status::Cursor>(&records->front()) : nullptr;
  if (cursor == nullptr) return;

  status::Answer answer(*cursor);
  fill_(answer);
  // What an asker leaves unread takes up the sending socket's buffer, which must not be lost to the others.
  const Descriptor spare = unix_socket::try_datagram_socket();
  unix_socket::send_datagram(spare ? spare : socket_, answer.finish(), request->sender);
}

}  // namespace dapl
