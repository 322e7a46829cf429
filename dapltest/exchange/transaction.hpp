#pragma once

#include <deque>
#include <functional>
#include <stop_token>
#include <vector>

#include "dapltest/exchange/transaction_thread.hpp"

namespace dapltest {

/// One side of a transaction test. The constructor allocates all resources, before the peer depends on them.
class TransactionTest {
 public:
  TransactionTest(const Adapter& adapter, TransactionPlan plan, Side side, Seconds timeout);

  /// Client: call connect, then run, which returns the time of the slowest thread.
  void connect(const Destination& first, Dialect server);
  Seconds run();
  /// Thread-safe.
  [[nodiscard]] double fraction_done() const;

  /// For each connection, the endpoint that its service point is reserved for, or null.
  [[nodiscard]] std::vector<DAT_EP_HANDLE> reservations() const;
  /// Runs the server's side.
  void serve(TestListeners& listeners, Dialect client, const std::function<bool()>& client_is_gone);

 private:
  /// Runs `phase` on every thread. The first failure stops the others, and is rethrown.
  void in_parallel(const std::function<void(std::size_t)>& phase);

  TransactionPlan plan_;
  std::stop_source stop_;
  WaitOptions wait_;
  MemoryReservation memory_;
  ProtectionZone zone_;
  std::deque<TransactionThread> threads_;
};

}  // namespace dapltest
