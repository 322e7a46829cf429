#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

/// What a process tells of its IAs: counts and addresses, but no key, pointer or payload.
///
/// `for_each_field` gives each field's name on the wire and in datinfo's JSON. An empty text or optional does
/// not apply, or is not known.
namespace dapl::status {

/// Objects are numbered from 1 as they are made: IAs within their HCA, and all others within their IA.
using Serial = std::uint64_t;

struct Ia {
  static constexpr const char* kind = "ia";

  Serial id = 0;
  std::string entry{};
  std::string provider{};
  std::string device{};
  std::optional<std::uint64_t> port{};
  std::string address{};
  std::uint64_t regions = 0;
  std::uint64_t registered_bytes = 0;
  std::optional<std::uint64_t> events{};  // That are to be dequeued, without the asynchronous ones.

  static void for_each_field(auto& self, const auto& visit) {
    visit("id", self.id);
    visit("entry", self.entry);
    visit("provider", self.provider);
    visit("device", self.device);
    visit("port", self.port);
    visit("address", self.address);
    visit("regions", self.regions);
    visit("registered_bytes", self.registered_bytes);
    visit("events", self.events);
  }
};

struct Listener {
  static constexpr const char* kind = "listener";

  Serial id = 0;
  std::string type{};  // "psp", "rsp" or "csp".
  std::uint64_t qualifier = 0;
  std::uint64_t port = 0;

  static void for_each_field(auto& self, const auto& visit) {
    visit("id", self.id);
    visit("type", self.type);
    visit("qualifier", self.qualifier);
    visit("port", self.port);
  }
};

/// An endpoint, or a request that awaits the program's answer.
struct Connection {
  static constexpr const char* kind = "connection";

  Serial id = 0;
  std::string state{};
  std::string role{};  // "active" or "passive".
  std::string peer{};
  std::optional<std::uint64_t> qualifier{};
  std::optional<std::uint64_t> peer_pid{};
  std::string link{};

  // Requests count when they are posted, and receives when they complete.
  std::uint64_t sends = 0;
  std::uint64_t send_bytes = 0;
  std::uint64_t writes = 0;
  std::uint64_t write_bytes = 0;
  std::uint64_t atomics = 0;
  std::uint64_t receives = 0;
  std::uint64_t receive_bytes = 0;
  std::uint64_t reads = 0;
  std::uint64_t read_bytes = 0;

  std::optional<std::uint64_t> requests_outstanding{};
  std::optional<std::uint64_t> receives_posted{};
  bool has_srq = false;
  std::optional<std::uint64_t> bytes_under_way{};  // Of messages that have begun to move.
  std::optional<std::uint64_t> peer_requests{};    // That this end has carried out, modulo 2^32.
  std::string waits_for{};
  std::string cause{};  // Of the wait, or of the connection's end.

  static void for_each_field(auto& self, const auto& visit) {
    visit("id", self.id);
    visit("state", self.state);
    visit("role", self.role);
    visit("peer", self.peer);
    visit("qualifier", self.qualifier);
    visit("peer_pid", self.peer_pid);
    visit("link", self.link);
    visit("sends", self.sends);
    visit("send_bytes", self.send_bytes);
    visit("writes", self.writes);
    visit("write_bytes", self.write_bytes);
    visit("atomics", self.atomics);
    visit("receives", self.receives);
    visit("receive_bytes", self.receive_bytes);
    visit("reads", self.reads);
    visit("read_bytes", self.read_bytes);
    visit("requests_outstanding", self.requests_outstanding);
    visit("receives_posted", self.receives_posted);
    visit("has_srq", self.has_srq);
    visit("bytes_under_way", self.bytes_under_way);
    visit("peer_requests", self.peer_requests);
    visit("waits_for", self.waits_for);
    visit("cause", self.cause);
  }
};

/// The last object that an asker has had. It is the request for those that follow, and ends an answer that
/// is not the last.
struct Cursor {
  static constexpr const char* kind = "after";

  Serial ia = 0;
  Serial object = 0;  // 0 for the IA itself.

  static void for_each_field(auto& self, const auto& visit) {
    visit("ia", self.ia);
    visit("object", self.object);
  }
};

/// A listener or a connection belongs to the last IA before it.
using Record = std::variant<Ia, Listener, Connection, Cursor>;

}  // namespace dapl::status
