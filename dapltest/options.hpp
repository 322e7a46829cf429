#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "dapltest/protocol/plan.hpp"

namespace dapltest {

/// The options that every mode takes.
struct CommonOptions {
  /// Empty for the first entry of dat.conf that opens.
  std::string device{};
  std::uint64_t qualifier = default_qualifier;
  std::uint32_t qos = 0;
  bool debug = false;
  bool json = false;
  /// The time-out for a peer that makes no progress.
  std::chrono::seconds timeout{30};
};

/// -T S
struct ServerMode {};

/// -T T, -T P and -T Q
struct ClientMode {
  std::string server;
  Plan plan;
  /// --sweep: the first segment size of a performance test. The plan has the last.
  std::optional<std::uint32_t> sweep_start{};
};

/// -T L
struct LimitMode {
  std::uint32_t maximum = 1000;
  std::uint32_t width = 1;
  /// Empty for all.
  std::vector<std::string> tests{};
};

/// -T F
struct FunctionMode {
  std::string feature;
  /// Empty for all.
  std::vector<std::uint64_t> cases{};
};

struct HelpMode {};
struct VersionMode {};

struct Options {
  CommonOptions common;
  std::variant<ServerMode, ClientMode, LimitMode, FunctionMode, HelpMode, VersionMode> mode;
};

}  // namespace dapltest
