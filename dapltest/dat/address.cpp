#include "dapltest/dat/address.hpp"

#include <netdb.h>
#include <netinet/in.h>

#include <array>
#include <cstring>
#include <memory>

#include "dapltest/failure.hpp"

namespace dapltest {

Address::Address(const sockaddr& address) {
  std::memcpy(&storage_, &address,
              address.sa_family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in));
}

Address Address::resolve(const std::string& host, const Address& local) {
  const auto ucm = dapl::UcmAddress::parse(host);
  if (ucm.has_value() != local.as_ucm().has_value()) {
    throw Failure("DAT_INVALID_ADDRESS",
                  ucm ? text("{} is a ucm address, which needs a ucm entry", host)
                      : text("{} is no ucm address; give the one that the server prints, which looks like {}",
                             host, local.to_string()));
  }
  if (ucm) {
    const sockaddr_in6 whole = ucm->as_sockaddr();
    return Address(reinterpret_cast<const sockaddr&>(whole));
  }

  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first); error != 0) {
    throw Failure("DAT_INVALID_ADDRESS",
                  text("cannot find the address of {}: {}", host, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> results(first, freeaddrinfo);
  for (const addrinfo* result = first; result != nullptr; result = result->ai_next) {
    if (result->ai_family == local.storage_.ss_family) return Address(*result->ai_addr);
  }
  return Address(*results->ai_addr);
}

std::optional<dapl::UcmAddress> Address::as_ucm() const {
  return dapl::UcmAddress::recognise(reinterpret_cast<const sockaddr&>(storage_));
}

std::string Address::to_string() const {
  if (const auto ucm = as_ucm()) return ucm->to_string();
  std::array<char, NI_MAXHOST> host{};
  const int error = getnameinfo(reinterpret_cast<const sockaddr*>(&storage_), sizeof storage_, host.data(),
                                host.size(), nullptr, 0, NI_NUMERICHOST);
  return error == 0 ? host.data() : text("an address of family {}", storage_.ss_family);
}

}  // namespace dapltest
