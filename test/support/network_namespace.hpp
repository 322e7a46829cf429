#pragma once

#include <sys/types.h>

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

#include "test/support/process.hpp"

namespace dapl::test {

/// A network namespace with loopback up. It has no name, so it vanishes with its last process even if
/// the test is killed. Register the test as ISOLATED or GUEST: both may create namespaces.
class NetworkNamespace {
 public:
  NetworkNamespace();

  /// A command that runs `arguments` in this namespace, under the same pid and environment.
  [[nodiscard]] Arguments inside(const Arguments& arguments) const;
  [[nodiscard]] pid_t pid() const { return holder_.pid(); }

 private:
  Process holder_;
};

/// Moves the calling thread to a namespace for a while. Threads and children that it starts meanwhile stay
/// there.
class InNamespace {
 public:
  explicit InNamespace(const NetworkNamespace& target);
  InNamespace(const InNamespace&) = delete;
  InNamespace& operator=(const InNamespace&) = delete;
  ~InNamespace();

 private:
  using File = std::unique_ptr<FILE, int (*)(FILE*)>;
  static File open_namespace(const std::string& process);

  File home_;
};

/// The kernel notices the carrier some time after both ends are up, and drops packets until then.
void wait_for_carrier(const std::string& interface);

/// Two namespaces joined by a veth pair, whose ends are both named `eth0`.
struct TwoHosts {
  static constexpr const char* first_address = "198.18.2.1";
  static constexpr const char* second_address = "198.18.2.2";

  TwoHosts();

  NetworkNamespace first;
  NetworkNamespace second;
};

/// Waits until a TCP socket listens on `port` in the namespace of `server`. Throws if the server
/// ends first, or does not get there in time.
void wait_for_listener(Process& server, std::uint16_t port, Duration limit = test_timeout);

/// As wait_for_listener(), until a connection to that local port is up, whether or not its server has
/// accepted it.
void wait_for_connection(Process& client, std::uint16_t port, Duration limit = test_timeout);

}  // namespace dapl::test
