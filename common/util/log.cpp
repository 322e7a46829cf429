#include "common/util/log.hpp"

#include <syslog.h>
#include <unistd.h>

#include "common/util/no_cancellation.hpp"
#include "common/util/settings.hpp"
#include "common/util/standard_error.hpp"
#include "common/util/words.hpp"

namespace dapl {
namespace {

constexpr std::uint32_t to_standard_error = 0x1;
constexpr std::uint32_t to_syslog = 0x2;

}  // namespace

Log Log::for_registry() noexcept {
  // Job scripts set DAPL_DBG_TYPE=0 to silence the whole stack.
  const bool silenced = !setting::registry_log_kinds.raw() && for_provider().kinds_ == 0;
  return {silenced ? 0 : setting::registry_log_kinds.get(), setting::registry_log_destinations.get()};
}

Log Log::for_provider() noexcept {
  return {setting::log_kinds.get() | setting::more_log_kinds.get(), setting::log_destinations.get()};
}

void Log::emit(Kind kind, std::string_view message) const {
  const std::string line = printable(text("dapl[{}]: {}", getpid(), message)) + '\n';

  if ((destinations_ & to_standard_error) != 0) write_to_standard_error(line);
  if ((destinations_ & to_syslog) != 0) {
    const NoCancellation no_cancellation;  // Callers hold locks.
    const int priority = kind == errors ? LOG_ERR : kind == warnings ? LOG_WARNING : LOG_DEBUG;
    syslog(LOG_USER | priority, "%s", line.c_str());
  }
}

}  // namespace dapl
