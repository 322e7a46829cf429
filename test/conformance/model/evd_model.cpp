#include "test/conformance/model/evd_model.hpp"

#include <algorithm>

#include "common/util/text.hpp"
#include "test/conformance/fixture/objects.hpp"

namespace dapl::test::model {

Event Event::from(const DAT_EVENT& actual) {
  const DAT_EVENT_DATA& data = actual.event_data;
  if (actual.event_number == DAT_SOFTWARE_EVENT) {
    const auto tag = reinterpret_cast<std::uintptr_t>(data.software_event_data.pointer);
    return {Stream::software, DAT_HANDLE_NULL, actual.event_number, done(tag, 0)};
  }
  if (actual.event_number != DAT_DTO_COMPLETION_EVENT) {
    return {Stream::connection, data.connect_event_data.ep_handle, actual.event_number};
  }
  const bool is_receive = data.dto_completion_event_data.operation == DAT_DTO_RECEIVE;
  return {is_receive ? Stream::receives : Stream::requests, data.dto_completion_event_data.ep_handle,
          actual.event_number, completion_of(actual)};
}

std::string Event::describe() const {
  if (stream == Stream::connection) return name_of(number);
  if (stream == Stream::software) return text("software event {}", completion.cookie);
  return text("{}{} with status {} and {} bytes", stream == Stream::receives ? "receive " : "request ",
              completion.cookie, static_cast<int>(completion.status), completion.length);
}

void EvdModel::take(const Event& actual) {
  // The end of a connection also comes after all that it flushed.
  const bool is_end =
      actual.stream == Stream::connection && actual.number != DAT_CONNECTION_EVENT_ESTABLISHED;
  const auto next = std::find_if(due.begin(), due.end(), [&](const Event& event) {
    return event.source == actual.source && (event.stream == actual.stream || is_end);
  });
  if (next == due.end()) throw_expected(text("no such event as {}", actual.describe()));
  const bool same_number =
      actual.number == next->number || (next->may_be_broken && actual.number == DAT_CONNECTION_EVENT_BROKEN);
  if (!same_number || actual.completion != next->completion) {
    throw_expected(text("{}, not {}", next->describe(), actual.describe()));
  }
  due.erase(next);
}

std::optional<Failure> EvdModel::refuses_wait(DAT_COUNT threshold) const {
  if (threshold < 1 || threshold > length) return error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3);
  if (!waitable) return error(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_UNWAITABLE);
  if (count() < threshold) return of_type(DAT_TIMEOUT_EXPIRED);
  return std::nullopt;
}

std::optional<Failure> EvdModel::refuses_post() const {
  if (count() >= length) return error(DAT_QUEUE_FULL);
  return std::nullopt;
}

std::optional<Failure> EvdModel::refuses_resize(DAT_COUNT wanted) const {
  if (wanted < 1) return error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2);
  if (wanted < count()) return error(DAT_INVALID_STATE);
  return std::nullopt;
}

}  // namespace dapl::test::model
