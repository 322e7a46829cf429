#include "dapl/cm/ia_address.hpp"

#include <cstring>

#include "common/util/text.hpp"

namespace dapl {

IaAddress::IaAddress(const UcmAddress& address) : ucm_port_(0) {
  const sockaddr_in6 whole = address.as_sockaddr();
  std::memcpy(bytes_.get(), &whole, sizeof whole);
}

UcmAddress IaAddress::ucm() const {
  sockaddr_in6 whole{};
  std::memcpy(&whole, bytes_.get(), sizeof whole);
  return UcmAddress::from(whole);
}

IaAddress IaAddress::with_port(std::uint16_t port) const {
  if (is_ip()) return bytes_.with_port(port);
  IaAddress copy = *this;
  copy.ucm_port_ = port;
  return copy;
}

std::string IaAddress::describe() const { return text("{} port {}", host(), port()); }

}  // namespace dapl
