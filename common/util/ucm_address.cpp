#include "common/util/ucm_address.hpp"

#include <arpa/inet.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "common/util/text.hpp"

namespace dapl {
namespace {

/// In the last byte of the scope.
constexpr std::uint32_t ud_queue_pair_type = 4;
/// In its first byte, which the reference leaves zero.
constexpr std::uint32_t grh_flag = 1U << 24U;

/// 0 for anything but a number up to `most`.
std::uint32_t positive_number(const std::string& digits, std::uint32_t most) {
  char* end = nullptr;
  const long long number = std::strtoll(digits.c_str(), &end, 0);
  return *end == '\0' && number > 0 && number <= most ? static_cast<std::uint32_t>(number) : 0;
}

}  // namespace

UcmAddress UcmAddress::from(const sockaddr_in6& address) {
  return {.lid = ntohs(address.sin6_port),
          .qpn = ntohl(address.sin6_flowinfo),
          .gid = std::bit_cast<Gid>(address.sin6_addr),
          .needs_grh = ntohl(address.sin6_scope_id) == (grh_flag | ud_queue_pair_type)};
}

std::optional<UcmAddress> UcmAddress::recognise(const sockaddr& address) {
  if (address.sa_family != AF_INET6) return std::nullopt;
  sockaddr_in6 whole{};
  std::memcpy(&whole, &address, sizeof whole);
  if (whole.sin6_flowinfo == 0 || (ntohl(whole.sin6_scope_id) & ~grh_flag) != ud_queue_pair_type)
    return std::nullopt;
  return from(whole);
}

std::optional<UcmAddress> UcmAddress::parse(std::string_view written) {
  UcmAddress address;
  std::istringstream fields{std::string(written)};
  for (std::string field; std::getline(fields, field, ',');) {
    const std::string value = field.substr(field.find('=') + 1);
    bool is_good = false;
    if (field.starts_with("lid=")) {
      address.lid = static_cast<std::uint16_t>(positive_number(value, UINT16_MAX));
      is_good = address.lid != 0;
    } else if (field.starts_with("qpn=")) {
      address.qpn = positive_number(value, last_qpn);
      is_good = address.qpn != 0;
    } else if (field.starts_with("gid=")) {
      is_good = inet_pton(AF_INET6, value.c_str(), address.gid.data()) == 1;
    } else if (field == "grh=1") {
      is_good = address.needs_grh = true;
    }
    if (!is_good) return std::nullopt;
  }
  if (address.qpn == 0 || (address.lid == 0 && !address.has_gid())) return std::nullopt;
  return address;
}

sockaddr_in6 UcmAddress::as_sockaddr() const {
  return {.sin6_family = AF_INET6,
          .sin6_port = htons(lid),
          .sin6_flowinfo = htonl(qpn),
          .sin6_addr = std::bit_cast<in6_addr>(gid),
          .sin6_scope_id = htonl(ud_queue_pair_type | (needs_grh ? grh_flag : 0))};
}

std::string UcmAddress::to_string() const {
  std::string written = lid != 0 ? text("lid={},qpn={}", lid, qpn) : text("qpn={}", qpn);
  std::array<char, INET6_ADDRSTRLEN> digits{};
  if (has_gid()) written += text(",gid={}", inet_ntop(AF_INET6, gid.data(), digits.data(), digits.size()));
  return needs_grh ? written + ",grh=1" : written;
}

}  // namespace dapl
