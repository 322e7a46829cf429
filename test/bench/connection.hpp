#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "test/bench/adapter.hpp"
#include "test/bench/plan.hpp"

namespace dapl::bench {

/// One end of a connection, with its memory: slots of the plan's size to send from and to receive
/// in. Any failure throws.
class Connection {
 public:
  explicit Connection(std::string entry) : adapter_(std::move(entry)), endpoint_(adapter_.make_endpoint()) {}

  [[nodiscard]] std::string ucm_address() const { return adapter_.ucm_address(); }
  void listen(std::uint16_t port) { adapter_.listen(port); }
  /// Waits for a client, and takes its plan.
  void accept();
  void connect(const Address& server, const Plan& plan);
  /// The plan's idle connections, one after the other. `accept` has made the server's endpoints.
  void make_idle_endpoints();
  void accept_idle();
  void connect_idle(const Address& server);
  /// The server calls this when its checks have passed, and the client to learn that they have.
  void finish_as_server();
  void finish_as_client();

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::uint32_t slots() const { return plan_.pattern == Pattern::rate ? queue_depth : 1; }
  /// The slot that message `number` uses.
  Bytes outgoing(std::uint64_t number = 0) { return slot(outgoing_, number); }
  Bytes incoming(std::uint64_t number = 0) { return slot(incoming_, number); }

  [[nodiscard]] DAT_EP_HANDLE endpoint() const { return endpoint_; }
  [[nodiscard]] const std::vector<DAT_EP_HANDLE>& idle() const { return idle_; }

  void post_send(Bytes message) { post_send(endpoint_, message); }
  void post_receive(Bytes message) { post_receive(endpoint_, message); }
  void post_send(DAT_EP_HANDLE endpoint, Bytes message) {
    auto segment = outgoing_.segment(message);
    check(dat_ep_post_send(endpoint, 1, &segment, {}, DAT_COMPLETION_DEFAULT_FLAG), "dat_ep_post_send");
  }
  void post_receive(DAT_EP_HANDLE endpoint, Bytes message) {
    auto segment = incoming_.segment(message);
    check(dat_ep_post_recv(endpoint, 1, &segment, {}, DAT_COMPLETION_DEFAULT_FLAG), "dat_ep_post_recv");
  }
  /// Writes to the peer's first incoming slot.
  void post_write(Bytes message) {
    auto segment = outgoing_.segment(message);
    check(dat_ep_post_rdma_write(endpoint_, 1, &segment, {}, &target_, DAT_COMPLETION_DEFAULT_FLAG),
          "dat_ep_post_rdma_write");
  }

  void reap_request() { reap(adapter_.requests()); }
  void reap_receive() {
    if (const auto length = reap_any_receive().transfered_length; length != plan_.size) wrong_length(length);
  }
  DAT_DTO_COMPLETION_EVENT_DATA reap_any_receive() { return reap(adapter_.receives()); }

  /// An empty message, which tells the peer that this end has come to an agreed point.
  void signal();
  void await_signal();

 private:
  struct Region {
    std::vector<std::byte> bytes;
    std::vector<DAT_LMR_CONTEXT> local_keys;
    std::size_t next_key = 0;
    DAT_RMR_CONTEXT remote_key = 0;

    DAT_LMR_TRIPLET segment(Bytes part) {
      if (++next_key == local_keys.size()) next_key = 0;
      return {reinterpret_cast<DAT_VADDR>(part.data()), static_cast<DAT_SEG_LENGTH>(part.size()),
              local_keys[next_key]};
    }
  };
  /// The private data, in both directions.
  struct CmData {
    DAT_RMR_TRIPLET target;
    Plan plan;
  };

  Bytes slot(Region& region, std::uint64_t number) const {
    static_assert(std::has_single_bit(queue_depth));  // A division would show in the message rate.
    return Bytes(region.bytes).subspan((number & (slots() - 1)) * plan_.size, plan_.size);
  }

  DAT_DTO_COMPLETION_EVENT_DATA reap(DAT_EVD_HANDLE dispatcher) const {
    DAT_EVENT event;
    if (plan_.blocks != 0) {
      DAT_COUNT more = 0;
      check(dat_evd_wait(dispatcher, DAT_TIMEOUT_INFINITE, 1, &event, &more), "dat_evd_wait");
    } else {
      DAT_RETURN result = DAT_SUCCESS;
      while (DAT_GET_TYPE(result = dat_evd_dequeue(dispatcher, &event)) == DAT_QUEUE_EMPTY) {
      }
      check(result, "dat_evd_dequeue");
    }
    const auto& completion = event.event_data.dto_completion_event_data;
    if (completion.status != DAT_DTO_SUCCESS) transfer_failure(completion.status);
    return completion;
  }
  [[noreturn]] static void transfer_failure(DAT_DTO_COMPLETION_STATUS status);
  [[noreturn]] void wrong_length(DAT_SEG_LENGTH length) const;

  void post_signal();
  void make_region(Region& region);
  CmData prepare(const Plan& plan);
  static CmData read_cm_data(Bytes data);

  Plan plan_;
  Region outgoing_;
  Region incoming_;
  Adapter adapter_;  // After the memory, so that it closes first.
  DAT_EP_HANDLE endpoint_;
  std::vector<DAT_EP_HANDLE> idle_;
  DAT_RMR_TRIPLET target_{};
};

}  // namespace dapl::bench
