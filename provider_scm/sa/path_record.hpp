#pragma once

#include <optional>
#include <variant>

#include "provider_scm/sa/mad_port.hpp"

/// The MADs of a PathRecord query to the subnet administrator (SA), and of its response.
namespace dapl::sa {

struct Record {
  using Gid = std::array<std::uint8_t, 16>;

  std::uint16_t source_lid;
  std::uint16_t destination_lid;
  Gid source_gid;
  Gid destination_gid;
  std::uint16_t partition_key;
  FabricPath path;
};

/// Asks for one reversible path.
struct PathQuery {
  std::uint32_t transaction;
  std::uint16_t source_lid;
  std::uint16_t destination_lid;
  std::uint16_t partition_key;
};

enum class RetryCause : std::uint8_t { timeout, busy };
struct ErrorStatus {
  std::uint16_t status;
};
using Response = std::variant<Record, RetryCause, ErrorStatus>;

Mad encode(const PathQuery& query);
/// Empty if `mad` is short, malformed or for another transaction.
std::optional<Response> decode_response(const Mad& mad, const PathQuery& query);
/// The status in words.
std::string describe(ErrorStatus error_status);

}  // namespace dapl::sa
