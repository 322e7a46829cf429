#pragma once

#include <dat2/udat.h>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>

#include "datinfo/check/check.hpp"

/// Assertions for the checks. Each throws an exception that says what it found in place of the expected.
namespace dapl::datinfo::check {

using Bytes = std::span<const std::uint8_t>;

template <typename... Arguments>
void expect(bool condition, fmt::format_string<const Arguments&...> message, const Arguments&... arguments) {
  if (!condition) throw std::runtime_error(text(message, arguments...));
}

void expect_success(DAT_RETURN code, std::string_view call);
void expect_failure(DAT_RETURN code, DAT_RETURN_TYPE type, std::string_view call);
/// Expects DAT_MODEL_NOT_SUPPORTED from a call that uses a feature that is not advertised.
Outcome unsupported(DAT_RETURN code, std::string_view call);

void expect_same(Bytes arrived, Bytes sent, std::string_view what);
/// Expects zeros: memory starts zeroed, and no fill pattern has a zero byte.
void expect_untouched(Bytes memory, std::string_view what);

std::string event_name(unsigned number);
std::string status_name(unsigned status);

/// The next event, which must arrive within `event_timeout`.
DAT_EVENT next_event(DAT_EVD_HANDLE evd, std::string_view awaited);
DAT_EVENT expect_event(DAT_EVD_HANDLE evd, unsigned number);
/// The next event must be the completion of the transfer with that cookie.
DAT_EVENT expect_completion(DAT_EVD_HANDLE evd, std::uint64_t cookie, std::string_view what,
                            DAT_DTO_COMPLETION_STATUS status = DAT_DTO_SUCCESS);
DAT_EVENT expect_received(DAT_EVD_HANDLE evd, std::uint64_t cookie, std::size_t length);

constexpr DAT_TIMEOUT event_timeout = 10'000'000;

}  // namespace dapl::datinfo::check
