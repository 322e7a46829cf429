#pragma once

#include <optional>
#include <variant>

#include "provider_scm/sa/mad_port.hpp"

/// The query for a PathRecord, and what may come back.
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

/// For one path that also works in reverse.
struct PathQuery {
  std::uint32_t transaction;
  std::uint16_t source_lid;
  std::uint16_t destination_lid;
  std::uint16_t partition_key;
};

enum class RetryCause : std::uint8_t { timeout, busy };  ///< Both are worth another try.
struct ErrorStatus {
  std::uint16_t status;
};
using Response = std::variant<Record, RetryCause, ErrorStatus>;

Mad encode(const PathQuery& query);
/// Empty if `mad` is short, malformed or about something else.
std::optional<Response> decode_response(const Mad& mad, const PathQuery& query);
/// What the subnet administrator means by it.
std::string describe(ErrorStatus error_status);

}  // namespace dapl::sa
