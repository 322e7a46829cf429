#include "provider_cma/wire.hpp"

#include <algorithm>
#include <array>
#include <boost/endian/conversion.hpp>
#include <cstring>

namespace dapl::cma {
namespace {

constexpr std::array<char, 4> marker{'d', 'a', 'p', 'l'};
constexpr std::size_t qualifier_offset = max_connect_data - sizeof(DAT_CONN_QUAL);
constexpr std::size_t marker_offset = qualifier_offset - marker.size();

/// The versions of DAT and of the provider.
constexpr std::array reject_prefix{std::byte{2}, std::byte{0}, std::byte{2}, std::byte{0}};

}  // namespace

Bytes encode_request(PrivateData data, DAT_CONN_QUAL qualifier) {
  Bytes request(data.begin(), data.end());
  if (qualifier == port_of(qualifier) || data.size() > marker_offset) return request;
  request.resize(max_connect_data);
  std::memcpy(&request[marker_offset], marker.data(), marker.size());
  boost::endian::store_big_u64(reinterpret_cast<unsigned char*>(&request[qualifier_offset]), qualifier);
  return request;
}

std::optional<DAT_CONN_QUAL> take_qualifier(std::span<std::byte> request, std::uint16_t port) {
  if (request.size() < max_connect_data ||
      std::memcmp(&request[marker_offset], marker.data(), marker.size()) != 0) {
    return std::nullopt;
  }
  const DAT_CONN_QUAL qualifier =
      boost::endian::load_big_u64(reinterpret_cast<const unsigned char*>(&request[qualifier_offset]));
  if (qualifier == port || port_of(qualifier) != port) return std::nullopt;  // The consumer's own bytes.
  std::fill(request.begin() + marker_offset, request.end(), std::byte{0});
  return qualifier;
}

Bytes encode_reject(PrivateData data) {
  Bytes reject(reject_prefix.size() + data.size());
  std::ranges::copy(data, std::ranges::copy(reject_prefix, reject.begin()).out);
  return reject;
}

std::optional<PrivateData> decode_reject(PrivateData reject) {
  // A reject without data comes padded with zeros.
  if (reject.size() < reject_prefix.size() || reject.front() == std::byte{0}) return std::nullopt;
  return reject.subspan(reject_prefix.size());
}

}  // namespace dapl::cma
