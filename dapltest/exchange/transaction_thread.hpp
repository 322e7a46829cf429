#pragma once

#include <cstdint>
#include <vector>

#include "dapltest/dat/endpoints.hpp"
#include "dapltest/exchange/test_listeners.hpp"
#include "dapltest/progress.hpp"
#include "dapltest/protocol/messages.hpp"
#include "dapltest/protocol/pattern.hpp"

namespace dapltest {

/// One thread's share of a transaction test, on either side. `plan` and `zone` must outlive it.
class TransactionThread {
 public:
  TransactionThread(const ProtectionZone& zone, const TransactionPlan& plan, Side side, std::uint32_t thread,
                    const WaitOptions& wait);

  /// The memory that a whole test takes up on one side.
  static std::uint64_t footprint(const TransactionPlan& plan);

  [[nodiscard]] DAT_EP_HANDLE endpoint(std::size_t index) const { return endpoints_.handle(index); }

  /// The first phase, for the client or the server: connects and exchanges the memory tables.
  void connect(const Destination& first, Dialect server);
  void accept(TestListeners& listeners, Dialect client, const WaitOptions& request_wait);
  /// The second phase: iterates and disconnects. Returns the time that the iterations took.
  Seconds run();
  /// Thread-safe.
  [[nodiscard]] std::uint64_t iterations_done() const { return iterations_done_.get(); }

 private:
  struct EndpointBuffers {
    /// One for each operation.
    std::vector<Buffer> payloads;
    Buffer own_table;
    Buffer peer_table;
    Buffer sync_out;
    Buffer sync_in;
    std::vector<MemoryRecord> peer_memory{};
  };

  [[nodiscard]] std::vector<EndpointBuffers> allocate_buffers(const ProtectionZone& zone) const;
  void exchange_memory_tables(std::size_t ep);
  void prepare_first_iteration();
  void send_sync();
  void await_sync();
  void iterate(std::uint32_t iteration);
  void perform(std::size_t operation, bool last_iteration);
  void await_requests();

  [[nodiscard]] Pattern pattern_for(std::size_t ep, std::size_t operation) const;
  [[nodiscard]] std::size_t validated_operations() const;
  void check_and_refill(std::uint32_t iteration);

  const TransactionPlan& plan_;
  Side side_;
  std::uint32_t first_connection_;
  WaitOptions wait_;
  Dialect peer_{};
  std::uint64_t first_qualifier_ = 0;
  ProgressCounter iterations_done_;
  std::vector<EndpointBuffers> buffers_;
  Endpoints endpoints_;  // Freed first, so that the peer loses access before the memory goes.
};

}  // namespace dapltest
