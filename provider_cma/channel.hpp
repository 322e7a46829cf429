#pragma once

#include <rdma/rdma_cma.h>

#include <boost/container/static_vector.hpp>
#include <memory>
#include <optional>
#include <unordered_map>

#include "dapl/hca/cm_thread.hpp"
#include "provider_cma/wire.hpp"

namespace dapl::cma {

struct DestroyId {
  void operator()(rdma_cm_id* id) const noexcept;
};
using Id = std::unique_ptr<rdma_cm_id, DestroyId>;

/// A copy of an rdma_cm_event, since an id cannot be destroyed while one of its events is unacknowledged.
struct Event {
  rdma_cm_event_type type;
  int status;
  std::uint8_t responder_resources;
  std::uint8_t initiator_depth;
  boost::container::static_vector<std::byte, private_data_capacity>
      data;    // Inline, so that copying cannot fail.
  Id request;  // The new id of a connect request.

  [[nodiscard]] PrivateData private_data() const { return {data.data(), data.size()}; }
};

/// One HCA's rdma_cm event channel, read by that HCA's thread.
///
/// librdmacm takes global locks to make, bind, route and destroy an id, and to read an event. So those calls
/// are made under NoFork; or under FdCreationGuard, where they may open a device.
class Channel : NonCopyable {
 public:
  class Handler {
   public:
    virtual void on_event(Event& event) = 0;

   protected:
    ~Handler() = default;
  };

  explicit Channel(CmThread& thread);

  [[nodiscard]] CmThread& thread() const { return thread_; }
  /// DAPL_ACK_TIMER and DAPL_ACK_RETRY, where they are set, override rdma_cm's values.
  void apply_settings(ibv_qp_attr& attributes) const;
  Id create_id(Handler& handler);

  /// Sends a DREQ, and keeps the id until the DREP: the kernel retransmits only while the id exists.
  void disconnect(Id id) noexcept;

 private:
  struct DestroyChannel {
    void operator()(rdma_event_channel* channel) const noexcept { rdma_destroy_event_channel(channel); }
  };

  void await_events();
  bool dispatch_one();

  CmThread& thread_;
  std::optional<std::uint8_t> ack_timer_;
  std::optional<std::uint8_t> ack_retry_;
  std::unique_ptr<rdma_event_channel, DestroyChannel> channel_;
  BorrowedDescriptor descriptor_;
  CmThread::Watch watch_;
  std::unordered_map<rdma_cm_id*, Id> disconnecting_;
};

}  // namespace dapl::cma
