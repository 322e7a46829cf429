#include "dat_registry/configuration.hpp"

#include <dat2/udat.h>

#include <algorithm>
#include <span>

#include "common/util/log.hpp"
#include "common/util/settings.hpp"
#include "dat_registry/loader.hpp"
#include "dat_registry/process_state.hpp"

namespace dapl::registry {
namespace {

struct Cache {
  std::string chosen_path;  // DAT_OVERRIDE when `file` was read.
  std::shared_ptr<const conf::File> file;
};
NoDestructor<Cache> cache;

void log_reading(const conf::File& file) {
  constexpr std::size_t max_lines = 10;  // A file that is no dat.conf at all has a fault on every line.
  const Log log = Log::for_registry();
  if (file.error != 0) {
    log.write(Log::errors, "{}", file.failure);
    return;
  }
  const std::span skipped(file.contents.skipped);
  for (const conf::SkippedLine& line : skipped.first(std::min(skipped.size(), max_lines))) {
    log.write(Log::errors, "{}", describe(file, line));
  }
  if (skipped.size() > max_lines)
    log.write(Log::errors, "{}: {} more lines skipped", file.path, skipped.size() - max_lines);
  log.write(Log::registry_entries, "read {} entries from {}{}{}", file.contents.entries.size(), file.path,
            file.shipped_path.empty() ? "" : " and ", file.shipped_path);
}

}  // namespace

std::shared_ptr<const conf::File> configuration() {
  const std::string chosen_path(setting::conf_path.raw().value_or(""));
  const auto is_current = [&] { return cache.value.file && cache.value.chosen_path == chosen_path; };
  if (const auto lock = lock_state(); is_current() && cache.value.file->error == 0) return cache.value.file;

  auto file = std::make_shared<const conf::File>(conf::read_effective(own_folder()));
  auto lock = lock_state();
  const bool has_changed = !is_current() || cache.value.file->failure != file->failure;
  cache.value = {chosen_path, file};
  lock.unlock();
  if (has_changed) log_reading(*file);
  return file;
}

}  // namespace dapl::registry

DAT_PUBLIC void dapl_report_bad_settings() { dapl::report_bad_settings_here(); }
