#include "provider_scm/sa/mad_port.hpp"

#include <fcntl.h>
#include <infiniband/umad_sa.h>

#include <algorithm>
#include <cstring>

#include "common/sys/net/socket_io.hpp"
#include "common/sys/no_fork.hpp"
#include "common/util/error.hpp"

namespace dapl::sa {
namespace {

using std::chrono::milliseconds;

/// Room for a datagram behind the kernel's header, which has one of two sizes.
struct alignas(ib_user_mad_t) UmadBuffer : std::array<std::byte, sizeof(ib_user_mad_t) + Mad::capacity> {};

/// For what umad_open_port has returned, and left in errno.
Error cannot_open(const std::string& name, int result, int error) {
  if (result == -EIO && (error == EACCES || error == EPERM)) {
    return {failure(DAT_PRIVILEGES_VIOLATION),
            text("no permission to open {} (see /dev/infiniband/umad*)", name)};
  }
  if (result == -EIO || error == EMFILE || error == ENFILE || error == ENOMEM)
    return os_error(text("open {}", name), error);
  return {failure(DAT_INTERNAL_ERROR), text("{} does not exist; is the module ib_umad loaded?", name)};
}

}  // namespace

MadPort::MadPort(const InfiniBandPort& port)
    : name_(text("the MAD device for {}", name_of(port))),
      descriptors_(new Descriptors{.device = {}, .bell = Descriptor::socket_pair()}) {
  const NoFork no_fork;
  umad_init();
  int result = 0;
  // Closing the descriptor is all that umad_close_port does, and it ends the agent too.
  descriptors_->device = Descriptor::try_open([&] {
    errno = 0;
    result = umad_open_port(port.device.c_str(), port.number);
    return std::max(result, -1);
  });
  if (!descriptors_->device) throw cannot_open(name_, result, errno);

  // ibsim's descriptor is not the kernel's, and a poll that includes it watches no other.
  const bool is_simulated = fcntl(descriptors_->device.get(), F_SETFD, FD_CLOEXEC) != 0;
  if (is_simulated) longest_sleep_ = milliseconds(10);

  agent_ = umad_register(descriptors_->device.get(), UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, nullptr);
  if (const int error = errno; agent_ < 0) throw os_error(text("register with {}", name_), error);
}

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
  const int result = umad_send(descriptors_->device.get(), agent_, &buffer, static_cast<int>(request.size),
                               static_cast<int>(timeout.count()), 0);
  if (const int error = errno; result < 0) throw os_error(text("send through {}", name_), error);
}

// Nothing ends a wait inside umad_recv. So the wait is ours, and includes the bell.
MadPort::Outcome MadPort::receive(Mad& into, Deadline deadline) {
  for (bool expired = false;;) {
    if (stopped_) return Outcome::stopped;
    if (cancelled_.exchange(false)) return Outcome::cancelled;
    if (expired) return Outcome::timed_out;

    const auto now = Deadline::clock::now();
    expired = now >= deadline;
    const auto left = expired ? milliseconds(0) : std::chrono::ceil<milliseconds>(deadline - now);
    if (await(std::min(left, longest_sleep_)) && read(into)) return Outcome::received;
  }
}

void MadPort::raise(std::atomic<bool>& flag) noexcept {
  if (!descriptors_.get_deleter().is_creator()) return;
  flag = true;
  socket_io::ring_doorbell(descriptors_->bell.second.get());
}

bool MadPort::await(milliseconds limit) {
  std::array<pollfd, 2> watched{
      {{descriptors_->device.get(), POLLIN, 0}, {descriptors_->bell.first.get(), POLLIN, 0}}};
  const auto& [device, bell] = watched;
  errno = EINTR;  // ibsim reports a spurious wake-up as a failure, without a cause.
  if (poll(watched.data(), watched.size(), static_cast<int>(limit.count())) < 0 && errno != EINTR)
    throw os_error("wait for a management datagram");
  if (bell.revents != 0) {
    socket_io::drain_doorbell(bell.fd);
    return false;
  }
  if ((device.revents & ~POLLIN) != 0) throw Error(failure(DAT_INTERNAL_ERROR), text("{} has gone", name_));
  return device.revents != 0;
}

bool MadPort::read(Mad& into) {
  UmadBuffer buffer{};
  int size = Mad::capacity;
  const int result = umad_recv(descriptors_->device.get(), &buffer, &size, 0);
  if (result == -EAGAIN || result == -EINTR) return false;
  if (result < 0) throw os_error(text("receive from {}", name_), -result);
  into = {.size = static_cast<std::size_t>(size), .timed_out = umad_status(&buffer) != 0};
  std::memcpy(into.bytes.data(), umad_get_mad(&buffer), into.size);
  return true;
}

}  // namespace dapl::sa
