#pragma once

#include <string>
#include <string_view>

#include "test/conformance/fixture/connection.hpp"

/// The reference's scm protocol over plain sockets. It shares no code with the provider.
namespace dapl::test::scm {

constexpr std::size_t header_size = 148;
constexpr std::string_view rtu{"\x00\x09\x00\x05", 4};
constexpr std::string_view dreq{"\x00\x00\xde\xad", 4};

enum Operation : std::uint32_t { request = 1, reply = 2, consumer_reject = 3, provider_reject = 4 };

/// A big-endian number in the header.
struct Field {
  std::size_t offset;
  std::size_t size;
};
constexpr Field version{0, 2};
constexpr Field operation{2, 2};
constexpr Field data_length{16, 2};
constexpr Field read_depth{28, 1};
constexpr Field mtu_code{32, 1};
constexpr Field qp_number{40, 4};
constexpr Field qp_type{63, 1};
constexpr std::size_t gid_offset = 44;
constexpr std::size_t address_offset = 64;

struct Message {
  std::string bytes;

  /// As the reference sends it on verbs, from a queue pair that does not exist.
  static Message of(Operation kind, const std::string& private_data = {});

  [[nodiscard]] std::uint32_t get(Field field) const;
  Message& set(Field field, std::uint32_t value);
  Message& fill_unused_bytes(char junk);
  [[nodiscard]] std::string private_data() const { return bytes.substr(header_size); }
  [[nodiscard]] sockaddr_in sender() const;
};

class Socket {
 public:
  explicit Socket(Descriptor connected);
  static Socket connect_to(Destination listener);

  void send(std::string_view bytes) const;
  /// What one read gives, at most `limit` bytes. Empty when the other end has closed.
  [[nodiscard]] std::string receive(std::size_t limit = 1024) const;
  /// The reference never reassembles, so this throws unless one read gives one whole message.
  [[nodiscard]] Message receive_message() const;
  [[nodiscard]] bool has_input() const { return socket_.becomes_readable(Duration(0)); }
  [[nodiscard]] sockaddr_in peer() const;
  void close() { socket_ = Descriptor(); }

 private:
  Descriptor socket_;
};

/// Listens on a loopback address that no IA has.
class Listener {
 public:
  Listener();
  [[nodiscard]] Destination destination() const { return destination_; }
  [[nodiscard]] Socket accept() const;

 private:
  Descriptor socket_;
  Destination destination_{Address("127.0.0.3")};
};

}  // namespace dapl::test::scm
