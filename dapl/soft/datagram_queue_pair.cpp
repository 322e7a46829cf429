#include "dapl/soft/datagram_queue_pair.hpp"

#include <sys/epoll.h>

#include <cstring>

#include "common/sys/net/socket_io.hpp"
#include "common/sys/tsan_ordering.hpp"
#include "common/util/error.hpp"

namespace dapl::soft {
namespace {

struct DatagramHeader {
  little_uint32_at key = ud_qkey;
  std::uint8_t flags = 0;  // As FrameHeader::flags.
  std::array<std::uint8_t, 3> reserved{};
};

class SoftAddressHandle final : public AddressHandle {
 public:
  explicit SoftAddressHandle(const SocketAddress& host) : host_(host) {}
  [[nodiscard]] const SocketAddress& host() const { return host_; }

 private:
  SocketAddress host_;
};

/// Bounds one progress call, so that a flood does not hold the lock.
constexpr int datagrams_per_progress = 256;

/// The socket buffer that the kernel charges for a full-sized datagram.
constexpr std::size_t datagram_cost = std::size_t{2} * max_datagram_size;

}  // namespace

SoftDatagramQueuePair::SoftDatagramQueuePair(DeviceContext& device, const QueuePairSpec& spec)
    : device_(device),
      lock_(spec.lock),
      observer_(spec.observer),
      number_(++device.last_queue_pair),
      buffer_size_(datagram_cost * std::max({spec.receives.depth(), spec.requests.depth(), 256U})),
      requests_(spec.requests.wqes),
      request_completions_(cq_of(spec.requests)),
      keys_(device.regions, spec, srq_domain_of(spec), [this] { progress(); }),
      receives_(spec, number_, keys_, {}),
      engine_(device.engine, *this, memory_of(*this), request_completions_.poll_set(),
              cq_of(spec.receives).poll_set(), Engine::Attachment::Activity::never) {}

SoftDatagramQueuePair::~SoftDatagramQueuePair() { keys_.evict_all(); }

QueuePairAddress SoftDatagramQueuePair::activate() {
  if (!socket_) {
    const SocketAddress& address = device_.address;
    Descriptor socket = Descriptor::open("create a UDP socket", [&] {
      return ::socket(address.family(), SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    });
    // Room for a whole queue's burst, as far as net.core.rmem_max and wmem_max allow.
    const auto size = static_cast<int>(buffer_size_);
    for (const int option : {SO_RCVBUF, SO_SNDBUF})
      setsockopt(socket.get(), SOL_SOCKET, option, &size, sizeof size);
    device_.datagram_ports.take_one(failure(DAT_INSUFFICIENT_RESOURCES), [&](std::uint16_t port) {
      const SocketAddress own = address.with_port(port);
      if (bind(socket.get(), own.get(), own.size()) == 0) return true;
      if (errno != EADDRINUSE) throw os_error(text("bind a UDP socket to {}", address));
      return false;
    });
    const std::lock_guard guard(lock_);
    engine_.add_socket(socket.get());
    engine_.expect(EPOLLIN);
    socket_ = std::move(socket);
  }
  return {.number = SocketAddress::of_socket(socket_.get()).port(),
          .gid = device_.address.as_ipv6(),
          .is_datagram = true,
          .details = QueuePairAddress::Details{}};
}

std::unique_ptr<AddressHandle> SoftDatagramQueuePair::create_address_handle(const QueuePairAddress& peer) {
  // The handshake has shown that the peer has our family. An IPv4 address is the end of its GID.
  const std::size_t size = device_.address.family() == AF_INET ? sizeof(in_addr) : sizeof(in6_addr);
  return std::make_unique<SoftAddressHandle>(
      SocketAddress::from_bytes(std::as_bytes(std::span(peer.gid)).last(size)).value());
}

bool SoftDatagramQueuePair::post_request(Wqe& wqe) noexcept {
  const Status status = stopped_ ? DAT_DTO_ERR_FLUSHED : send(wqe);
  if (status != DAT_DTO_SUCCESS && !stopped_) {
    observer_.on_broken(describe(status));
    stop();
  }
  requests_.finish_first();
  if (status != DAT_DTO_SUCCESS) wqe.fail(status);
  if (wqe.has_failed() || wqe.is_signalled()) request_completions_.push(wqe, wqe.has_failed());
  return true;
}

Status SoftDatagramQueuePair::send(Wqe& wqe) noexcept {
  DatagramHeader header{.flags = wqe.is_solicited() ? FrameHeader::solicited : std::uint8_t{0}};
  std::array<iovec, max_segments + 1> parts{iovec{&header, sizeof header}};
  const auto count =
      Payload::of(wqe, KeyCache::local_read).locate(keys_, wqe.length, std::span(parts).subspan<1>());
  if (!count) return DAT_DTO_ERR_LOCAL_PROTECTION;

  SocketAddress destination =
      static_cast<const SoftAddressHandle*>(wqe.ah)->host().with_port(static_cast<std::uint16_t>(wqe.qpn));
  msghdr message = socket_io::message_of(std::span(parts).first(*count + 1));
  message.msg_name = destination.get();
  message.msg_namelen = destination.size();
  ordering::Medium().before_sending();
  // Any other failure counts as packet loss, which UD does not report.
  const bool faulted = socket_io::send_message(socket_.get(), message) < 0 && errno == EFAULT;
  return faulted ? DAT_DTO_ERR_LOCAL_PROTECTION : DAT_DTO_SUCCESS;
}

bool SoftDatagramQueuePair::post_receive(Wqe& wqe) noexcept {
  if (receives_.posted() == receives_.consumed()) progress();  // Datagrams that found no receive are dropped.
  receives_.post(wqe);
  return true;
}

void SoftDatagramQueuePair::stop() noexcept {
  progress();
  stopped_ = true;
  receives_.leave_srq();
}

Source::Outcome SoftDatagramQueuePair::on_ready(Caller caller) noexcept {
  const std::unique_lock guard = lock_for(caller, lock_);
  if (!guard) return Outcome::contended;
  if (!progress()) return Outcome::idle;
  return receives_.is_awaited() ? Outcome::awaited_traffic : Outcome::traffic;
}

bool SoftDatagramQueuePair::progress() noexcept {
  // The header is read into the end of the GRH space. One byte more than fits shows a datagram that is too
  // long.
  std::array<std::byte, grh_size + max_datagram_size + 1> buffer;
  const auto wire = std::span(buffer).subspan(grh_size - sizeof(DatagramHeader));
  int count = 0;
  for (; socket_ && count < datagrams_per_progress; ++count) {
    const long received = socket_io::receive(socket_.get(), wire);
    if (received < 0) break;
    ordering::Medium().after_receiving();
    const auto size = static_cast<std::size_t>(received);
    if (stopped_ || size < sizeof(DatagramHeader) || size == wire.size()) continue;
    DatagramHeader header;
    std::memcpy(static_cast<void*>(&header), wire.data(), sizeof header);
    if (header.key != ud_qkey) continue;
    std::fill_n(buffer.begin(), grh_size, std::byte{0});
    deliver(std::span(buffer).first(grh_size + size - sizeof header),
            (header.flags & FrameHeader::solicited) != 0);
  }
  return count > 0;
}

void SoftDatagramQueuePair::deliver(std::span<const std::byte> message, bool solicited) noexcept {
  Wqe* receive = receives_.may_have_receive() ? receives_.claim() : nullptr;
  if (receive == nullptr) return;
  const auto length = static_cast<std::uint32_t>(message.size());
  if (length > receive->length) return receives_.fail(DAT_DTO_ERR_LOCAL_LENGTH);
  if (!receives_.buffer_of(*receive, length).scatter(keys_, message))
    return receives_.fail(DAT_DTO_ERR_LOCAL_PROTECTION);
  receives_.complete(length, solicited);
}

}  // namespace dapl::soft
