#include "test/interop/scm_wire.hpp"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstring>

#include "test/interop/guest_network.hpp"
#include "test/support/peer_ordering.hpp"

namespace dapl::test::scm {
namespace {

Descriptor tcp_socket() {
  return Descriptor(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
}

sockaddr_in with_port(Address address, DAT_CONN_QUAL port) {
  sockaddr_in result{};
  std::memcpy(&result, address.get(), sizeof result);
  result.sin_port = htons(static_cast<std::uint16_t>(port));
  return result;
}

sockaddr_in address_of(const Descriptor& socket, int (*get_address)(int, sockaddr*, socklen_t*)) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(get_address(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "socket address");
  return address;
}

}  // namespace

Message Message::of(Operation kind, const std::string& private_data) {
  Message message{std::string(header_size, '\0') + private_data};
  message.set(version, 9)
      .set(operation, kind)
      .set(data_length, static_cast<std::uint32_t>(private_data.size()));
  message.set(read_depth, 4).set(mtu_code, 5).set(qp_number, 0x3456).set(qp_type, 2);
  const Gid gid = gid_at("rxe0", 0);
  std::memcpy(&message.bytes[gid_offset], gid.data(), gid.size());
  const sockaddr_in sender = with_port(Address("127.0.0.1"), 4321);
  std::memcpy(&message.bytes[address_offset], &sender, sizeof sender);
  return message;
}

std::uint32_t Message::get(Field field) const {
  std::uint32_t value = 0;
  for (const char byte : bytes.substr(field.offset, field.size)) {
    value = value << 8U | static_cast<std::uint8_t>(byte);
  }
  return value;
}

Message& Message::set(Field field, std::uint32_t value) {
  for (std::size_t i = field.size; i > 0; --i, value >>= 8U) {
    bytes.at(field.offset + i - 1) = static_cast<char>(value);
  }
  return *this;
}

Message& Message::fill_unused_bytes(char junk) {
  for (const Field unused : {Field{4, 12}, {18, 10}, {29, 3}, {33, 5}, {60, 3}, {72, 76}}) {
    bytes.replace(unused.offset, unused.size, unused.size, junk);
  }
  return *this;
}

sockaddr_in Message::sender() const {
  sockaddr_in address{};
  std::memcpy(&address, &bytes.at(address_offset), sizeof address);
  return address;
}

Socket::Socket(Descriptor connected) : socket_(std::move(connected)) {
  const int on = 1;
  checked(setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
}

Socket Socket::connect_to(Destination listener) {
  Descriptor socket = tcp_socket();
  const sockaddr_in to = with_port(listener.address, listener.qualifier + scm_port_offset);
  checked(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to), "connect");
  return Socket(std::move(socket));
}

void Socket::send(std::string_view bytes) const {
  ordering::before_sending_to_peer();
  checked(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), "send");
}

std::string Socket::receive(std::size_t limit) const {
  expect(socket_.becomes_readable(), "bytes or a close from the provider");
  std::string bytes(limit, '\0');
  const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), 0);
  ordering::after_receiving_from_peer();
  if (count < 0 && errno == ECONNRESET) return {};
  bytes.resize(static_cast<std::size_t>(checked(count, "recv")));
  return bytes;
}

Message Socket::receive_message() const {
  Message message{receive()};
  expect(message.bytes.size() >= header_size && message.private_data().size() == message.get(data_length),
         "one whole message in one read");
  return message;
}

sockaddr_in Socket::peer() const { return address_of(socket_, getpeername); }

Listener::Listener() : socket_(tcp_socket()) {
  const sockaddr_in any_port = with_port(destination_.address, 0);
  checked(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&any_port), sizeof any_port), "bind");
  checked(listen(socket_.get(), 8), "listen");
  destination_.qualifier = ntohs(address_of(socket_, getsockname).sin_port) - scm_port_offset;
}

Socket Listener::accept() const {
  expect(socket_.becomes_readable(), "the provider to connect");
  return Socket(Descriptor(checked(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept")));
}

}  // namespace dapl::test::scm
