#pragma once

#include "mpi_bridge/provider/rdm/atomics.hpp"
#include "mpi_bridge/provider/rdm/connection.hpp"
#include "mpi_bridge/provider/rdm/reporter.hpp"

namespace dapl::bridge::rdm {

/// The arguments of any atomic call, besides those of a Transfer.
struct AtomicArguments {
  AtomicCall call;
  fi_datatype datatype;
  fi_op operation;
  std::span<const fi_ioc> operands;
  std::span<const fi_ioc> compares{};
  std::span<const fi_ioc> results{};
};

/// Turns the program's sends, RMA and atomics into a connection's packets and RDMA. Under the engine's lock.
/// The calls return 0 or a negative FI_E* value, or throw.
class Sender : NonCopyable {
 public:
  /// `orders` are the FI_ORDER_* bits that the program relies on.
  Sender(Domain& domain, Reporter& reporter, std::uint64_t orders);

  ssize_t send(Connection& connection, Transfer::Kind kind, const Transfer& transfer, std::size_t length);
  ssize_t post_rma(Connection& connection, Transfer::Kind kind, const Transfer& transfer, std::size_t length);
  ssize_t post_atomic(Connection& connection, const AtomicArguments& atomic, const Transfer& transfer);

 private:
  class Transmit;

  ssize_t queue_send(Connection& connection, Transfer::Kind kind, const Transfer& transfer, Header header,
                     std::size_t length);
  [[nodiscard]] boost::intrusive_ptr<Transmit> begin(std::uint64_t flags, const Transfer& transfer,
                                                     std::size_t length);
  [[nodiscard]] WorkRequest::Fence fence_for(const Transfer& transfer, bool is_rma) const;
  bool must_wait(const Connection& connection, bool needs_open_connection,
                 std::size_t buffer_size = 0) noexcept;

  Domain& domain_;
  const Entry& entry_;
  Reporter& reporter_;
  std::uint64_t orders_;
};

}  // namespace dapl::bridge::rdm
