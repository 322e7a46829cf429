#include "dapl/verbs/device.hpp"

#include <algorithm>

#include "dapl/verbs/completion_queue.hpp"
#include "dapl/verbs/datagram_queue_pair.hpp"
#include "dapl/verbs/events.hpp"
#include "dapl/verbs/memory.hpp"
#include "dapl/verbs/port_counters.hpp"
#include "dapl/verbs/queue_pair.hpp"
#include "dat_registry/support/settings.hpp"

namespace dapl::verbs {
namespace {

// Vendor ids.
constexpr std::uint32_t soft_roce = 0xffffff;
constexpr std::uint32_t soft_iwarp = 0x626d74;

ibv_device_attr attributes_of(ibv_context* context) {
  ibv_device_attr device{};
  if (const int error = ibv_query_device(context, &device)) throw os_error("query the RDMA device", error);
  return device;
}

/// The kernel's software drivers need not send that event, and leave a destroyed queue pair's CQEs in place.
bool awaits_last_wqe(const ibv_device_attr& device) {
  return device.vendor_id != soft_roce && device.vendor_id != soft_iwarp;
}

DeviceInfo info_of(ibv_context* context, const Port& port) {
  const ibv_device_attr device = attributes_of(context);
  constexpr int most_reads = UINT8_MAX;  // Both handshakes carry the depth in a byte.
  constexpr unsigned second_type = IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B;
  const bool is_iwarp = context->device->transport_type != IBV_TRANSPORT_IB;
  const bool has_windows = (device.device_cap_flags & IBV_DEVICE_MEM_WINDOW) != 0;
  return {.kind = DeviceKind::verbs,
          .name = ibv_get_device_name(context->device),
          .hardware_version = device.hw_ver,
          .max_queue_pairs = device.max_qp,
          .max_completion_queues = device.max_cq,
          .max_domains = device.max_pd,
          .max_regions = device.max_mr,
          .max_windows = has_windows ? device.max_mw : 0,
          .max_shared_queues = device.max_srq,
          .max_shared_depth = device.max_srq_wr,
          .max_shared_segments = device.max_srq_sge,
          // A full queue's flush must fit into one completion queue.
          .max_depth = std::min(std::min(device.max_qp_wr, device.max_cqe) - int{QueuePair::own_requests},
                                static_cast<int>(setting::max_depth.get())),
          .max_completions = device.max_cqe,
          .max_segments = device.max_sge,
          .max_read_segments =
              device.max_sge_rd > 0 ? std::min(device.max_sge_rd, device.max_sge) : device.max_sge,
          .max_reads_in = std::min(device.max_qp_rd_atom, most_reads),
          .max_reads_out = std::min(device.max_qp_init_rd_atom, most_reads),
          .max_message_size = port.query().max_msg_sz,
          .max_region_size = device.max_mr_size,
          .mtu = port.datagram_size(),
          .has_atomics = device.atomic_cap != IBV_ATOMIC_NONE,
          .has_immediate_data = !is_iwarp,
          .has_datagrams = !is_iwarp,
          .has_endpoint_windows = has_windows && (device.device_cap_flags & second_type) != 0,
          // Soft-RoCE checks a shared receive in its queue pair's domain.
          .shares_across_domains = device.vendor_id != soft_roce,
          .worth_polling = std::chrono::microseconds(20)};
}

class VerbsDevice final : public Device {
 public:
  VerbsDevice(OpenedPort opened, const SocketAddress& address, Observer& observer)
      : context_(std::move(opened.context)),
        command_descriptor_(context_->cmd_fd),
        port_(context_.get(), opened.number, address),
        info_(info_of(context_.get(), port_)),
        events_(context_.get(), port_, observer) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] NamedAttributes port_attributes() const override { return port_.named_attributes(); }
  [[nodiscard]] PortCounters port_counters(DAT_IA_COUNTER_TYPE group) const override {
    return read_port_counters(*context_->device, port_.number(), group);
  }
  [[nodiscard]] std::optional<InfiniBandPort> infiniband_port() const override {
    return port_.as_infiniband();
  }

  std::unique_ptr<ProtectionDomain> create_domain() override {
    return std::make_unique<VerbsDomain>(context_.get(), info_);
  }

  // The driver has a lock of its own, and the device's thread needs no other.
  std::unique_ptr<CompletionQueue> create_completion_queue(std::uint32_t depth, Lock& /*lock*/,
                                                           CompletionQueue::Observer& observer) override {
    return std::make_unique<VerbsCompletionQueue>(events_.channel(), events_.failure_watch(), depth,
                                                  observer);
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
  DeviceInfo info_;
  DeviceContext shared_{.port = port_,
                        .max_inline = setting::max_inline.get(),
                        .has_atomics = info_.has_atomics,
                        .awaits_last_wqe = awaits_last_wqe(attributes_of(context_.get()))};
  Events events_;
};

}  // namespace

std::unique_ptr<Device> open_device(OpenedPort port, const SocketAddress& address,
                                    Device::Observer& observer) {
  return std::make_unique<VerbsDevice>(std::move(port), address, observer);
}

}  // namespace dapl::verbs
