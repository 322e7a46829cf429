#pragma once

#include "test/traffic/checker.hpp"

namespace dapl::test::traffic {

enum class Queue : std::uint8_t { requests, receives };

/// What a post's cookie holds.
struct Cookie {
  std::uint32_t index;
  std::uint16_t connection;
  Queue queue;
  std::uint8_t mark = 0xa5;  ///< Shows a truncated cookie.
};

/// One end of a connection, with its memory and its RMR. Makes the DAT calls, and passes the results to its
/// Checker.
class Endpoint {
 public:
  /// `srq` is null unless the plan has it use one.
  Endpoint(const Ia& ia, const Pz& pz, const Plan& plan, std::size_t connection,
           const EndpointContext& context, Ep::Dispatchers evds, const Srq* srq);

  Ep& ep() { return ep_; }
  Checker& checker() { return checker_; }

  void post_request(std::size_t index);
  void post_receive(std::size_t index);
  /// Handles a completion whose cookie names this connection.
  void on_completion(const DAT_EVENT& event, Cookie cookie);

  void disconnect(DAT_CLOSE_FLAGS how);
  void free_endpoint();
  void free_request_area() { free_area(memory_.requests); }
  void free_receive_area() { free_area(memory_.receives); }
  void free_target_area();
  /// Frees the endpoint, whose connection has ended, unless that is done.
  void release();
  /// After the endpoint or its IA has gone.
  void freeze_memory();

 private:
  DAT_RETURN try_request(const WorkRequest& request, std::uint64_t cookie);
  DAT_RETURN try_bind(const WorkRequest& request, std::uint64_t cookie);
  [[nodiscard]] DAT_RMR_TRIPLET remote_of(const WorkRequest& request) const;
  [[nodiscard]] std::uint64_t cookie_of(Queue queue, std::size_t index) const;
  void free_area(Area& area);

  const std::size_t connection_;
  const EndpointContext context_;
  EndpointMemory memory_;
  Checker checker_{context_, memory_};
  Lmr window_lmr_;  ///< The target area again, without a remote right.
  Rmr rmr_;
  Ep ep_;
  bool freed_ = false;
};

}  // namespace dapl::test::traffic
