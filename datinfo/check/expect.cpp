#include "datinfo/check/expect.hpp"

#include <dat2/dapl_diagnostics.h>

#include <algorithm>

#include "common/util/last_failure.hpp"
#include "datinfo/probe.hpp"

namespace dapl::datinfo::check {

std::string event_name(unsigned number) { return dapl_describe_event(number).name; }
std::string status_name(unsigned status) { return dapl_describe_dto_status(status).name; }

void expect_success(DAT_RETURN code, std::string_view call) {
  if (code == DAT_SUCCESS) return;
  const std::string cause = last_failure();
  throw std::runtime_error(text("{} gave {}{}{}", call, name_of(code), cause.empty() ? "" : ": ", cause));
}

void expect_failure(DAT_RETURN code, DAT_RETURN_TYPE type, std::string_view call) {
  expect(DAT_GET_TYPE(code) == type, "{} gave {}, not {}", call, name_of(code),
         name_of(DAT_CLASS_ERROR | type));
  set_last_failure("");  // A later failure may record no cause of its own.
}

Outcome unsupported(DAT_RETURN code, std::string_view call) {
  expect_failure(code, DAT_MODEL_NOT_SUPPORTED, text("it is not advertised, yet {}", call));
  return {Outcome::Result::unsupported, text("{} gives DAT_MODEL_NOT_SUPPORTED", call)};
}

void expect_same(Bytes arrived, Bytes sent, std::string_view what) {
  expect(arrived.size() == sent.size(), "{} has {} bytes, not {}", what, arrived.size(), sent.size());
  if (std::ranges::equal(arrived, sent)) return;
  const auto [is, should_be] = std::ranges::mismatch(arrived, sent);
  throw std::runtime_error(text("wrong data in {} of {} bytes: byte {} is {:#x}, not {:#x}", what,
                                sent.size(), is - arrived.begin(), *is, *should_be));
}

void expect_untouched(Bytes memory, std::string_view what) {
  expect(std::ranges::all_of(memory, [](std::uint8_t byte) { return byte == 0; }),
         "{} has changed memory that it was not given", what);
}

DAT_EVENT next_event(DAT_EVD_HANDLE evd, std::string_view awaited) {
  DAT_EVENT event{};
  DAT_COUNT remaining = 0;
  const DAT_RETURN code = dat_evd_wait(evd, event_timeout, 1, &event, &remaining);
  expect(DAT_GET_TYPE(code) != DAT_TIMEOUT_EXPIRED, "{} did not come within {} s", awaited,
         event_timeout / 1'000'000);
  expect_success(code, "dat_evd_wait");
  return event;
}

DAT_EVENT expect_event(DAT_EVD_HANDLE evd, unsigned number) {
  const DAT_EVENT event = next_event(evd, event_name(number));
  expect(event.event_number == number, "{} came in place of {}", event_name(event.event_number),
         event_name(number));
  return event;
}

DAT_EVENT expect_completion(DAT_EVD_HANDLE evd, std::uint64_t cookie, std::string_view what,
                            DAT_DTO_COMPLETION_STATUS status) {
  const DAT_EVENT event = next_event(evd, text("the completion of {}", what));
  const unsigned number = event.event_number;
  if (number != DAT_DTO_COMPLETION_EVENT && number != DAT_IB_DTO_EVENT)
    throw std::runtime_error(text("{} came in place of the completion of {}", event_name(number), what));
  const DAT_DTO_COMPLETION_EVENT_DATA& done = event.event_data.dto_completion_event_data;
  if (done.status != status)
    throw std::runtime_error(
        text("{} ended with {}, not {}", what, status_name(done.status), status_name(status)));
  expect(done.user_cookie.as_64 == cookie, "{} completed with cookie {}, not {}", what,
         done.user_cookie.as_64, cookie);
  return event;
}

DAT_EVENT expect_received(DAT_EVD_HANDLE evd, std::uint64_t cookie, std::size_t length) {
  const DAT_EVENT event = expect_completion(evd, cookie, "a receive");
  const DAT_SEG_LENGTH reported = event.event_data.dto_completion_event_data.transfered_length;
  expect(reported == length, "a receive reports {} bytes, not {}", reported, length);
  return event;
}

}  // namespace dapl::datinfo::check
