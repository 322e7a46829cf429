#include "common/util/last_failure.hpp"

#include "common/util/private_exports.hpp"

namespace dapl {
namespace {

const auto get_cause = private_export<const char*()>("dapl_last_failure", "DAPL_1.0");
const auto get_obstacle = private_export<Obstacle()>("dapl_last_obstacle");
const auto set_cause = private_export<void(const char*, Obstacle)>("dapl_set_last_failure");

}  // namespace

std::string last_failure() { return get_cause != nullptr ? get_cause() : ""; }

Obstacle last_obstacle() { return get_obstacle != nullptr ? get_obstacle() : Obstacle::other; }

void set_last_failure(const char* cause, Obstacle obstacle) noexcept {
  if (set_cause != nullptr) set_cause(cause, obstacle);
}

}  // namespace dapl
