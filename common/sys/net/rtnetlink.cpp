#include "common/sys/net/rtnetlink.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <vector>

#include "common/sys/descriptor.hpp"
#include "common/util/error.hpp"

namespace dapl::rtnetlink {
namespace {

constexpr std::string_view asking = "list the network interfaces and routes";

/// The kernel makes no part of a dump larger.
constexpr std::size_t largest_datagram = 32768;

}  // namespace

Bytes Attributes::payload(unsigned type) const {
  for (Bytes rest = bytes_; !rest.empty();) {
    const auto header = read<rtattr>(rest);
    if (header.rta_len < sizeof header || header.rta_len > rest.size()) break;
    if ((header.rta_type & ~unsigned{NLA_F_NESTED}) == type)
      return after(rest.first(header.rta_len), sizeof header);
    rest = after(rest, header.rta_len);
  }
  return {};
}

std::string Attributes::string(unsigned type) const {
  const Bytes bytes = payload(type);
  if (bytes.empty()) return {};
  const auto* characters = reinterpret_cast<const char*>(bytes.data());
  return {characters, strnlen(characters, bytes.size())};
}

void dump(std::uint16_t request, const std::function<void(Bytes payload)>& take) {
  const Descriptor kernel =
      Descriptor::open(asking, [] { return socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE); });
  struct {
    nlmsghdr header;
    rtgenmsg body;
    std::array<std::uint8_t, 3> padding;
  } message{};
  message.header.nlmsg_len = sizeof message;
  message.header.nlmsg_type = request;
  message.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
  if (send(kernel.get(), &message, sizeof message, 0) < 0) throw os_error(asking);

  std::vector<std::byte> buffer(largest_datagram);
  for (;;) {
    const ssize_t size = TEMP_FAILURE_RETRY(recv(kernel.get(), buffer.data(), buffer.size(), 0));
    if (size < 0) throw os_error(asking);
    for (Bytes rest = Bytes(buffer).first(static_cast<std::size_t>(size)); !rest.empty();) {
      const auto header = read<nlmsghdr>(rest);
      if (header.nlmsg_len < sizeof header || header.nlmsg_len > rest.size())
        throw os_error(asking, EMSGSIZE);
      const Bytes payload = after(rest.first(header.nlmsg_len), sizeof header);
      if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR) {
        if (const int result = read<int>(payload); result < 0) throw os_error(asking, -result);
        return;
      }
      take(payload);
      rest = after(rest, header.nlmsg_len);
    }
  }
}

}  // namespace dapl::rtnetlink
