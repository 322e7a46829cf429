#include "dapl/soft/device.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/util/error.hpp"
#include "common/util/settings.hpp"
#include "dapl/soft/datagram_queue_pair.hpp"
#include "dapl/soft/mr/window.hpp"
#include "dapl/soft/queue_pair.hpp"

namespace dapl::soft {
namespace {

bool detect_valgrind() {
  const auto is_valgrinds = [](dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
    return std::string_view(library->dlpi_name).find("/vgpreload_core") != std::string_view::npos ? 1 : 0;
  };
  return dl_iterate_phdr(is_valgrinds, nullptr) != 0;
}

const bool runs_under_valgrind = detect_valgrind();

LinkKind wanted_link() {
  const std::string_view choice = setting::soft_link.get();
  if (choice == "tcp") return LinkKind::tcp;
  // Valgrind does not see another process store, and would report those bytes as uninitialised.
  return choice == "ring" || runs_under_valgrind ? LinkKind::ring : LinkKind::direct;
}

/// Verbs refuses such a region, and here the first transfer would crash the process.
void require_mapped(std::span<std::byte> memory) {
  if (runs_under_valgrind) return;  // Valgrind takes msync for a read, and reports a bad access by itself.
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
  const std::size_t into_page = address % static_cast<std::size_t>(getpagesize());
  // An asynchronous msync does nothing but look for holes.
  if (msync(memory.data() - into_page, memory.size() + into_page, MS_ASYNC) != 0 && errno == ENOMEM) {
    throw Error(bad_argument(3),
                text("cannot register {} bytes at {:#x}: they are not all mapped", memory.size(), address));
  }
}

/// An SRQ whose reservations expire on the progress thread.
class TimedSrq final : public SoftSrq, Reactor::Handler {
 public:
  TimedSrq(Reactor& reactor, const ProtectionDomain& domain, BiasedLock& lock, Observer& observer)
      : SoftSrq(domain, lock, observer), watch_(reactor, *this) {}

 private:
  void request_expiry() noexcept override { watch_.request_tick(); }
  void on_tick() noexcept override { expire(Clock::now()); }

  Reactor::Watch watch_;
};

class SoftDomain final : public ProtectionDomain {
 public:
  explicit SoftDomain(DeviceContext& device) : device_(device) {}

  std::unique_ptr<MemoryRegion> register_memory(const MrAttr& mr_attr) override {
    require_mapped(mr_attr.memory);
    return std::make_unique<Region>(device_.regions, *this, mr_attr);
  }

  std::unique_ptr<MemoryWindow> create_window(DAT_RMR_SCOPE scope) override {
    return std::make_unique<SoftWindow>(device_.regions, *this, scope);
  }

  std::unique_ptr<SharedReceiveQueue> create_srq(std::uint32_t /*depth*/, std::uint32_t /*segments*/,
                                                 BiasedLock& lock,
                                                 SharedReceiveQueue::Observer& observer) override {
    device_.allow_bias(lock);
    return std::make_unique<TimedSrq>(device_.reactor, *this, lock, observer);
  }

 private:
  DeviceContext& device_;
};

class SoftDevice final : public Device {
 public:
  explicit SoftDevice(const SocketAddress& address)
      : context_{.address = address, .wanted_link = wanted_link(), .max_inline = setting::max_inline.get()} {
    info_.shares_memory = context_.allowed_link != LinkKind::tcp;
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  [[nodiscard]] NamedAttributes port_attributes() const override {
    return {{"DAT_IB_TRANSPORT_MTU", text("{}", info_.mtu)},
            {"DAT_IB_PORT_STATUS", "ACTIVE"},
            {"DAT_IB_PORT_NUMBER", "1"}};
  }

  std::unique_ptr<ProtectionDomain> create_domain() override {
    return std::make_unique<SoftDomain>(context_);
  }

  std::unique_ptr<CompletionQueue> create_completion_queue(std::uint32_t depth, BiasedLock& lock,
                                                           CompletionQueue::Observer& observer) override {
    auto queue = std::make_unique<SoftCompletionQueue>(context_.engine, depth, lock, observer);
    context_.allow_bias(lock);
    context_.allow_bias(queue->poll_set().lock());
    return queue;
  }

  std::unique_ptr<DatagramQueuePair> create_datagram_queue_pair(const QueuePairSpec& spec) override {
    return std::make_unique<SoftDatagramQueuePair>(context_, spec);
  }

  std::unique_ptr<ConnectedQueuePair> create_queue_pair(const QueuePairSpec& spec) override {
    return std::make_unique<SoftQueuePair>(context_, spec);
  }

  void await_delivery() noexcept override { context_.linger.await_closed(); }

 private:
  static constexpr DAT_COUNT max_objects = max_queue_pairs;

  DeviceInfo info_{.kind = DeviceKind::soft,
                   .name = "soft",
                   .port = std::nullopt,
                   .hardware_version = 0,
                   .max_queue_pairs = max_objects,
                   .max_completion_queues = max_objects,
                   .max_domains = max_objects,
                   .max_regions = max_regions,
                   .max_windows = max_regions,
                   .max_srqs = max_objects,
                   .max_srq_depth = 1 << 16,
                   .max_srq_segments = max_segments,
                   .max_depth = static_cast<DAT_COUNT>(setting::max_depth.get()),
                   .max_completions = 1 << 20,
                   .max_segments = max_segments,
                   .max_read_segments = max_segments,
                   .max_reads_in = max_reads,
                   .max_reads_out = max_reads,
                   .max_message_size = max_message_size,
                   .max_region_size = UINTPTR_MAX,
                   .mtu = max_datagram_size,
                   .inline_segments = Requester::segments_for_inline(setting::max_inline.get()),
                   .has_atomics = true,
                   .has_immediate_data = true,
                   .has_datagrams = true,
                   .has_zone_windows = true,
                   .has_endpoint_windows = true,
                   .shares_across_domains = true,
                   .waits_for_receives = true,
                   .reads_need_remote_write = false,
                   .completes_before_arrival = false,
                   .spin_time = std::chrono::microseconds(100)};
  DeviceContext context_;
};

}  // namespace

std::unique_ptr<Device> open_device(const SocketAddress& address) {
  return std::make_unique<SoftDevice>(address);
}

}  // namespace dapl::soft
