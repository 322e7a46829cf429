#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "common/util/text.hpp"

namespace dapltest {

using dapl::text;

/// The exception that ends a run. Scripts search for its verdict, and people read its cause, `what()`.
class Failure : public std::runtime_error {
 public:
  /// `code` is the name of a return code, an event or a completion status.
  Failure(std::string_view code, const std::string& cause)
      : Failure(VerdictText(text("Test Error: {}", code)), cause) {}

  [[nodiscard]] const char* verdict() const noexcept { return verdict_.what(); }

 protected:
  /// A string whose copy cannot throw, as a member of an exception requires.
  using VerdictText = std::runtime_error;

  Failure(VerdictText verdict, const std::string& cause)
      : std::runtime_error(cause), verdict_(std::move(verdict)) {}

 private:
  VerdictText verdict_;
};

/// The command line is invalid.
class UsageError : public Failure {
 public:
  explicit UsageError(const std::string& cause)
      : Failure(VerdictText("Command line syntax error"), text("{} (see dapltest --help)", cause)) {}
};

/// The peer sent an invalid message.
class ProtocolError : public Failure {
 public:
  explicit ProtocolError(const std::string& cause) : Failure("DAT_INVALID_PARAMETER", cause) {}
};

}  // namespace dapltest
