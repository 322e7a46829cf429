#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "common/util/text.hpp"

namespace dapltest {

using dapl::text;

/// Ends a run. It has a verdict, which scripts search for, and a cause, `what()`, which people read.
class Failure : public std::runtime_error {
 public:
  /// `code` is the name of a return code, an event or a completion status.
  Failure(std::string_view code, const std::string& cause)
      : Failure(VerdictText(text("Test Error: {}", code)), cause) {}

  [[nodiscard]] const char* verdict() const noexcept { return verdict_.what(); }

 protected:
  /// Text that can be copied without throwing, as a part of an exception must be.
  using VerdictText = std::runtime_error;

  Failure(VerdictText verdict, const std::string& cause)
      : std::runtime_error(cause), verdict_(std::move(verdict)) {}

 private:
  VerdictText verdict_;
};

/// The command line asks for something that makes no sense.
class UsageError : public Failure {
 public:
  explicit UsageError(const std::string& cause)
      : Failure(VerdictText("Command line syntax error"), text("{} (see dapltest --help)", cause)) {}
};

/// The peer sent something that makes no sense.
class ProtocolError : public Failure {
 public:
  explicit ProtocolError(const std::string& cause) : Failure("DAT_INVALID_PARAMETER", cause) {}
};

}  // namespace dapltest
