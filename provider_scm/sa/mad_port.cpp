#include "provider_scm/sa/mad_port.hpp"

#include <fcntl.h>
#include <infiniband/umad_sa.h>
#include <poll.h>
#include <sys/epoll.h>

#include <algorithm>
#include <cstring>

#include "common/sys/no_fork.hpp"
#include "common/util/error.hpp"

namespace dapl::sa {
namespace {

using std::chrono::milliseconds;

/// Room for a datagram behind the kernel's header, which has one of two sizes.
struct alignas(ib_user_mad_t) UmadBuffer : std::array<std::byte, sizeof(ib_user_mad_t) + Mad::capacity> {};

/// The error for umad_open_port's result and errno value.
Error cannot_open(const std::string& name, int result, int error) {
  if (result == -EIO && (error == EACCES || error == EPERM)) {
    return {failure(DAT_PRIVILEGES_VIOLATION),
            text("no permission to open {} (see /dev/infiniband/umad*)", name)};
  }
  if (result == -EIO || error == EMFILE || error == ENFILE || error == ENOMEM)
    return os_error(text("open {}", name), error);
  return {failure(DAT_INTERNAL_ERROR), text("{} does not exist; is the module ib_umad loaded?", name)};
}

// Closing the descriptor is all that umad_close_port does, and it unregisters the agent too.
Descriptor open_device(const InfiniBandPort& port, const std::string& name) {
  const NoFork no_fork;
  umad_init();
  int result = 0;
  Descriptor device = Descriptor::try_open([&] {
    errno = 0;
    result = umad_open_port(port.device.c_str(), port.number);
    return std::max(result, -1);
  });
  if (!device) throw cannot_open(name, result, errno);
  fcntl(device.get(), F_SETFD, FD_CLOEXEC);
  return device;
}

int register_agent(const Descriptor& device, const std::string& name) {
  const NoFork no_fork;
  const int agent = umad_register(device.get(), UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, nullptr);
  if (const int error = errno; agent < 0) throw os_error(text("register with {}", name), error);
  return agent;
}

}  // namespace

// One-shot, since a device that has gone stays ready for ever.
MadPort::MadPort(const InfiniBandPort& port, Callback callback)
    : name_(text("the MAD device for {}", name_of(port))),
      callback_(std::move(callback)),
      device_(open_device(port, name_)),
      is_simulated_(fcntl(device_.get(), F_GETFD) < 0),
      agent_(register_agent(device_, name_)),
      timer_(reactor_, *this),
      watch_(reactor_, *this, is_simulated_ ? -1 : device_.get(), EPOLLONESHOT) {}

void MadPort::send(const Mad& request, const SaAddress& to, milliseconds timeout) {
  constexpr int gsi_qp = 1;
  UmadBuffer buffer{};
  std::memcpy(umad_get_mad(&buffer), request.bytes.data(), request.size);
  umad_set_addr(&buffer, to.lid, gsi_qp, to.service_level, static_cast<int>(UMAD_QKEY));
  umad_set_pkey(&buffer, to.partition_index);
  if (to.gid) {
    ib_mad_addr_t& address = *umad_get_mad_addr(&buffer);
    address.grh_present = 1;
    std::ranges::copy(*to.gid, address.gid);
  }
  const int result = umad_send(device_.get(), agent_, &buffer, static_cast<int>(request.size),
                               static_cast<int>(timeout.count()), 0);
  if (const int error = errno; result < 0) throw os_error(text("send through {}", name_), error);
}

std::optional<Mad> MadPort::try_receive() {
  pollfd device{.fd = device_.get(), .events = POLLIN, .revents = 0};
  errno = EINTR;  // ibsim reports a spurious wake-up as a failure, without setting errno.
  if (poll(&device, 1, 0) < 0 && errno != EINTR) throw os_error("wait for a management datagram");
  if ((device.revents & ~POLLIN) != 0) throw Error(failure(DAT_INTERNAL_ERROR), text("{} has gone", name_));
  if (device.revents == 0) return std::nullopt;

  UmadBuffer buffer{};
  int size = Mad::capacity;
  const int result = umad_recv(device_.get(), &buffer, &size, 0);
  if (result == -EAGAIN || result == -EINTR) return std::nullopt;
  if (result < 0) throw os_error(text("receive from {}", name_), -result);
  Mad mad{.size = static_cast<std::size_t>(size), .timed_out = umad_status(&buffer) != 0};
  std::memcpy(mad.bytes.data(), umad_get_mad(&buffer), mad.size);
  return mad;
}

void MadPort::arm(Deadline deadline) noexcept {
  constexpr milliseconds simulator_poll_interval{10};
  if (!is_simulated_) {
    watch_.expect(EPOLLIN | EPOLLONESHOT);
  } else if (deadline != Deadline::max()) {  // Without a deadline, no response is expected.
    deadline = std::min(deadline, Deadline::clock::now() + simulator_poll_interval);
  }
  timer_.expire_at(deadline);
}

void MadPort::on_ready() noexcept {
  if (!closing_) callback_(*this);
}

}  // namespace dapl::sa
