#pragma once

// Connectionless endpoints through libfabric's public API, all in this process.

#include <rdma/fi_atomic.h>
#include <rdma/fi_tagged.h>

#include <functional>
#include <optional>

#include "test/mpi/harness.hpp"

namespace dapl::test {

/// The hints of a program that wants all that the endpoint has, and registers no local buffer.
Info rdm_hints();

/// Bytes that depend on `seed` and on their place.
std::string pattern_of(std::size_t size, std::size_t seed = 0);

/// Makes progress on every node until `holds`. The test fails if that takes too long.
void progress_until(const std::function<bool()>& holds);
/// Repeats a post for as long as it gives -FI_EAGAIN.
ssize_t posted(const std::function<ssize_t()>& post);

struct NodeOptions {
  Info hints = rdm_hints();
  std::uint64_t cq_flags = 0;
  std::uint64_t counted = 0;  ///< What a counter is bound for.
};

/// An endpoint with a domain of its own.
struct Node {
  explicit Node(const NodeOptions& options = {});
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  [[nodiscard]] fid_ep* ep() const { return endpoint.get(); }
  [[nodiscard]] fi_addr_t address_of(const Node& peer) const;
  [[nodiscard]] Open<fid_mr> expose(std::span<const char> bytes,
                                    std::uint64_t access = FI_REMOTE_READ | FI_REMOTE_WRITE) const;

  /// The next entry, whether a success or not. It leaves the sender in `source`.
  fi_cq_err_entry next();
  /// The next entry, which must be a success.
  fi_cq_err_entry next_success();
  [[nodiscard]] bool has_no_entry() const;

  /// The bytes must stay until the send completes. Its context is their address.
  void send(const Node& peer, const std::string& bytes, std::uint64_t tag = 0) const;
  /// The context is the buffer's address.
  void receive(std::string& buffer, std::uint64_t tag = 0, fi_addr_t peer = FI_ADDR_UNSPEC,
               std::uint64_t ignore = 0) const;
  /// Returns when all that this node has sent to the peer so far has arrived. Neither may have other entries.
  void synchronise_with(Node& peer) const;

  Info info;
  Open<fid_fabric> fabric;
  Open<fid_domain> domain;
  Open<fid_av> addresses;
  Open<fid_cq> completions;
  Open<fid_cntr> counter;
  Open<fid_ep> endpoint;
  sockaddr_storage name{};
  fi_addr_t source = FI_ADDR_NOTAVAIL;
};

inline std::uint64_t address_of(const void* memory) { return reinterpret_cast<std::uintptr_t>(memory); }

}  // namespace dapl::test
