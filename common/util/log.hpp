#pragma once

#include <cerrno>
#include <cstdint>
#include <exception>
#include <string_view>

#include "common/util/text.hpp"

namespace dapl {

/// Writes one line for each message, to standard error or syslog. Safe on any thread.
///
/// Scripts search a good run's output for "DAT_", so messages name causes in words, not by return code.
class Log {
 public:
  /// Bits of DAPL_DBG_TYPE and DAT_DBG_TYPE.
  enum Kind : std::uint32_t {
    errors = 0x1,
    warnings = 0x2,
    registry_entries = 0x4,
    connections = 0x8,
    devices = 0x20,
    counters = 0x1000,
  };

  /// As the DAT_DBG_* settings say now.
  static Log for_registry() noexcept;
  /// As the DAPL_DBG_* settings say now.
  static Log for_provider() noexcept;

  [[nodiscard]] bool is_enabled(Kind kind) const noexcept { return (kinds_ & kind) != 0; }

  /// Formats nothing unless `kind` is enabled, and keeps errno.
  template <typename... Arguments>
  void write(Kind kind, fmt::format_string<const Arguments&...> format,
             const Arguments&... arguments) const noexcept {
    if (!is_enabled(kind)) return;
    const int saved_errno = errno;
    try {
      emit(kind, text<Arguments...>(format, arguments...));
    } catch (const std::exception&) {  // Out of memory, so the failure cannot be logged either.
    }
    errno = saved_errno;
  }

 private:
  Log(std::uint32_t kinds, std::uint32_t destinations) : kinds_(kinds), destinations_(destinations) {}
  void emit(Kind kind, std::string_view message) const;

  std::uint32_t kinds_;
  std::uint32_t destinations_;
};

}  // namespace dapl
