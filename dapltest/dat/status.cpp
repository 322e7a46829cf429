#include "dapltest/dat/status.hpp"

#include <dat2/dapl_diagnostics.h>

#include <algorithm>

#include "common/util/last_failure.hpp"
#include "common/util/words.hpp"

namespace dapltest {
namespace {

/// Our libraries record a cause. With others, the code's type serves as the cause: "insufficient resources".
std::string take_cause(DAT_RETURN code) {
  std::string cause = dapl::last_failure();
  dapl::set_last_failure("");
  if (!cause.empty()) return cause;

  const std::string name = name_of_return(DAT_GET_TYPE(code));
  cause = dapl::lower_case(name.substr(name.find('_') + 1));
  std::ranges::replace(cause, '_', ' ');
  return cause;
}

std::string explain(DAT_RETURN code, std::string_view action) {
  const std::string cause = take_cause(code);
  return cause.starts_with("cannot ") ? cause : text("cannot {}: {}", action, cause);
}

}  // namespace

std::string name_of_return(DAT_RETURN code) {
  const char* type = "";
  const char* subtype = "";
  if (dat_strerror(code, &type, &subtype) != DAT_SUCCESS) return text("DAT_RETURN {:#x}", code);
  return *subtype == '\0' ? type : text("{} {}", type, subtype);
}

std::string name_of(DAT_EVENT_NUMBER event) { return dapl_describe_event(event).name; }

std::string name_of(DAT_DTO_COMPLETION_STATUS status) { return dapl_describe_dto_status(status).name; }

std::string_view meaning_of(DAT_EVENT_NUMBER event) { return dapl_describe_event(event).meaning; }

std::string_view meaning_of(DAT_DTO_COMPLETION_STATUS status) {
  return dapl_describe_dto_status(status).meaning;
}

CallFailure::CallFailure(DAT_RETURN code, std::string_view action)
    : Failure(name_of_return(code), explain(code, action)), code_(code) {}

}  // namespace dapltest
