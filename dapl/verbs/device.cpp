#include "dapl/verbs/device.hpp"

#include <algorithm>

#include "common/util/settings.hpp"
#include "dapl/verbs/datagram_queue_pair.hpp"
#include "dapl/verbs/event_channels.hpp"
#include "dapl/verbs/memory.hpp"
#include "dapl/verbs/port_counters.hpp"
#include "dapl/verbs/queue_pair.hpp"

namespace dapl::verbs {
namespace {

ibv_device_attr attributes_of(ibv_context* context) {
  ibv_device_attr device{};
  if (const int error = ibv_query_device(context, &device)) throw os_error("query the RDMA device", error);
  return device;
}

DeviceInfo info_of(ibv_context* context, const ibv_device_attr& device, const Capabilities& can,
                   const Port& port) {
  constexpr int most_reads = UINT8_MAX;  // Both handshakes carry the depth in a byte.
  const int segments = std::min(device.max_sge, int{max_sges});
  const int windows = device.max_mw > 0 ? device.max_mw : device.max_mr;  // mlx4 leaves it unset.
  return {.kind = DeviceKind::verbs,
          .name = ibv_get_device_name(context->device),
          .port = port.number(),
          .hardware_version = device.hw_ver,
          .max_queue_pairs = device.max_qp,
          .max_completion_queues = device.max_cq,
          .max_domains = device.max_pd,
          .max_regions = device.max_mr,
          .max_windows = can.has_type_1_windows || can.has_type_2_windows ? windows : 0,
          .max_srqs = device.max_srq,
          .max_srq_depth = device.max_srq_wr,
          .max_srq_segments = std::min(device.max_srq_sge, int{max_sges}),
          .max_depth = static_cast<int>(can.max_depth) - int{QueuePair::internal_requests},
          .max_completions = device.max_cqe,
          .max_segments = segments,
          .max_read_segments = device.max_sge_rd > 0 ? std::min(device.max_sge_rd, segments) : segments,
          .max_reads_in = std::min(device.max_qp_rd_atom, most_reads),
          .max_reads_out = std::min(device.max_qp_init_rd_atom, most_reads),
          .max_message_size = port.query().max_msg_sz,
          .max_region_size = device.max_mr_size,
          .mtu = port.datagram_size(),
          .inline_segments = 0,
          .has_atomics = device.atomic_cap != IBV_ATOMIC_NONE,
          .has_immediate_data = !can.is_iwarp,
          .has_datagrams = can.has_datagrams,
          .has_zone_windows = can.has_type_1_windows,
          .has_endpoint_windows = can.has_type_2_windows,
          .shares_across_domains = can.shares_across_domains,
          .waits_for_receives = !can.is_iwarp,
          .reads_need_remote_write = can.is_iwarp,
          .completes_before_arrival = can.is_iwarp,
          .spin_time = std::chrono::microseconds(20)};
}

class VerbsDevice final : public PortDevice {
 public:
  VerbsDevice(OpenedPort opened, const SocketAddress& address, Observer& observer)
      : context_(std::move(opened.context)),
        command_descriptor_(context_->cmd_fd),
        port_(context_.get(), opened.number, address),
        attributes_(attributes_of(context_.get())),
        capabilities_(capabilities_of(context_.get(), attributes_, opened.number)),
        info_(info_of(context_.get(), attributes_, capabilities_, port_)),
        events_(context_.get(), port_, observer) {}

  Port& port() override { return port_; }
  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] NamedAttributes port_attributes() const override { return port_.named_attributes(); }
  [[nodiscard]] PortCounters port_counters(DAT_IA_COUNTER_TYPE group) const override {
    return read_port_counters(*context_->device, port_.number(), group);
  }
  [[nodiscard]] std::optional<InfiniBandPort> infiniband_port() const override {
    return port_.as_infiniband();
  }

  std::unique_ptr<ProtectionDomain> create_domain() override {
    return std::make_unique<VerbsDomain>(context_.get(), info_, capabilities_.driver);
  }

  std::unique_ptr<CompletionQueue> create_completion_queue(std::uint32_t depth, BiasedLock& lock,
                                                           CompletionQueue::Observer& observer) override {
    return std::make_unique<VerbsCompletionQueue>(
        events_, capabilities_, depth, static_cast<std::uint32_t>(info_.max_completions), lock, observer);
  }

  std::unique_ptr<ConnectedQueuePair> create_queue_pair(const QueuePairSpec& spec) override {
    return std::make_unique<VerbsQueuePair>(shared_, spec);
  }

  std::unique_ptr<DatagramQueuePair> create_datagram_queue_pair(const QueuePairSpec& spec) override {
    return std::make_unique<VerbsDatagramQueuePair>(shared_, spec);
  }

 private:
  OwnedContext context_;
  BorrowedDescriptor command_descriptor_;
  Port port_;
  ibv_device_attr attributes_;
  Capabilities capabilities_;
  DeviceInfo info_;
  DeviceContext shared_{.port = port_,
                        .capabilities = capabilities_,
                        .small_size = setting::max_inline.get(),
                        .has_atomics = info_.has_atomics,
                        .reports_last_wqe = capabilities_.reports_last_wqe};
  EventChannels events_;
};

}  // namespace

std::unique_ptr<PortDevice> open_device(OpenedPort port, const SocketAddress& address,
                                        Device::Observer& observer) {
  return std::make_unique<VerbsDevice>(std::move(port), address, observer);
}

}  // namespace dapl::verbs
