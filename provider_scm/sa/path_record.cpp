#include "provider_scm/sa/path_record.hpp"

#include <infiniband/sa.h>
#include <infiniband/umad_sa.h>

#include <bit>
#include <boost/endian/conversion.hpp>
#include <cstring>

#include "common/util/text.hpp"

namespace dapl::sa {
namespace {

using boost::endian::big_to_native;
using boost::endian::native_to_big;

constexpr std::size_t headers_size = offsetof(umad_sa_packet, data);

/// The SA's class-specific codes are in the upper byte of the status.
constexpr unsigned status_of(unsigned code) { return code << 8U; }

std::optional<Record> decode_record(const umad_sa_packet& packet, const PathQuery& query) {
  ibv_path_record wire{};
  std::memcpy(&wire, packet.data, sizeof wire);
  const Record record{
      .source_lid = big_to_native(wire.slid),
      .destination_lid = big_to_native(wire.dlid),
      .source_gid = std::to_array(wire.sgid.raw),
      .destination_gid = std::to_array(wire.dgid.raw),
      .partition_key = big_to_native(wire.pkey),
      .path = {.service_level = static_cast<std::uint8_t>(big_to_native(wire.qosclass_sl) & 0xfU),
               .mtu_code = umad_sa_get_rate_mtu_or_life(wire.mtu),
               .rate_code = umad_sa_get_rate_mtu_or_life(wire.rate),
               .lifetime_code = umad_sa_get_rate_mtu_or_life(wire.packetlifetime)}};
  const bool is_valid = record.source_lid == query.source_lid &&
                        record.destination_lid == query.destination_lid &&
                        record.path.mtu_code >= IBV_MTU_256 && record.path.mtu_code <= IBV_MTU_4096 &&
                        record.path.rate_code >= IBV_RATE_2_5_GBPS;
  return is_valid ? std::optional(record) : std::nullopt;
}

}  // namespace

Mad encode(const PathQuery& query) {
  enum Component : std::uint64_t {
    destination_lid = 1U << 4U,
    source_lid = 1U << 5U,
    reversible = 1U << 11U,
    number_of_paths = 1U << 12U,
    partition_key = 1U << 13U,
  };
  ibv_path_record wanted{};
  wanted.dlid = native_to_big(query.destination_lid);
  wanted.slid = native_to_big(query.source_lid);
  wanted.reversible_numpath = IBV_PATH_RECORD_REVERSIBLE | 1;
  wanted.pkey = native_to_big(query.partition_key);

  umad_sa_packet packet{};
  packet.mad_hdr.base_version = UMAD_BASE_VERSION;
  packet.mad_hdr.mgmt_class = UMAD_CLASS_SUBN_ADM;
  packet.mad_hdr.class_version = UMAD_SA_CLASS_VERSION;
  packet.mad_hdr.method = UMAD_METHOD_GET;
  packet.mad_hdr.tid = native_to_big<std::uint64_t>(query.transaction);
  packet.mad_hdr.attr_id = native_to_big<std::uint16_t>(UMAD_SA_ATTR_PATH_REC);
  packet.comp_mask = native_to_big<std::uint64_t>(destination_lid | source_lid | reversible |
                                                  number_of_paths | partition_key);
  std::memcpy(packet.data, &wanted, sizeof wanted);
  return {.bytes = std::bit_cast<decltype(Mad::bytes)>(packet), .size = sizeof packet};
}

std::optional<Response> decode_response(const Mad& mad, const PathQuery& query) {
  const auto packet = std::bit_cast<umad_sa_packet>(mad.bytes);
  const umad_hdr& header = packet.mad_hdr;
  // The kernel owns the upper half of the TID.
  if (mad.size < sizeof header || static_cast<std::uint32_t>(big_to_native(header.tid)) != query.transaction)
    return std::nullopt;
  if (mad.timed_out) return RetryCause::timeout;
  if (mad.size < headers_size || header.base_version != UMAD_BASE_VERSION ||
      header.mgmt_class != UMAD_CLASS_SUBN_ADM || header.class_version != UMAD_SA_CLASS_VERSION ||
      header.method != UMAD_METHOD_GET_RESP || big_to_native(header.attr_id) != UMAD_SA_ATTR_PATH_REC) {
    return std::nullopt;
  }

  const std::uint16_t status = big_to_native(header.status);
  if ((status & UMAD_STATUS_BUSY) != 0 || status == status_of(UMAD_SA_STATUS_NO_RESOURCES))
    return RetryCause::busy;
  if (status != UMAD_STATUS_SUCCESS) return ErrorStatus{status};
  if (mad.size < headers_size + sizeof(ibv_path_record)) return std::nullopt;
  return decode_record(packet, query);
}

std::string describe(ErrorStatus error_status) {
  switch (error_status.status) {
    case status_of(UMAD_SA_STATUS_NO_RECORDS):
      return "the subnet administrator knows none";
    case status_of(UMAD_SA_STATUS_REQ_DENIED):
      return "the subnet administrator denies the query";
    case UMAD_STATUS_REDIRECT:
      return "the subnet administrator redirects the query, which is not supported";
    default:
      return text("the subnet administrator refuses the query with status {:#x}", error_status.status);
  }
}

}  // namespace dapl::sa
