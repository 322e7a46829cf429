#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "common/util/error.hpp"
#include "common/util/words.hpp"
#include "datinfo/check/runner.hpp"
#include "datinfo/command_line.hpp"
#include "datinfo/entries.hpp"
#include "datinfo/generated_conf.hpp"
#include "datinfo/path.hpp"

namespace dapl::datinfo {
namespace {

Report make_report(const Options& options) {
  if (options.check) return check::check_entry(*options.entry, options.timeout);
  if (options.observation) return look(*options.observation);
  if (options.conf) return generate_conf(rdma_ports());
  if (options.env) return AllSettings{};
  if (options.path) return look_up_path(*options.path, options.entry);
  if (options.entry) return report_entry(*options.entry);
  return report_all_entries();
}

bool is_success(const Report& report) {
  if (const auto* checked = std::get_if<CheckReport>(&report)) return checked->passed();
  if (const auto* one = std::get_if<EntryReport>(&report)) return !one->status.problem;
  if (const auto* running = std::get_if<ProcessesReport>(&report))
    return std::ranges::none_of(running->processes,
                                [](const ProcessReport& one) { return one.problem.has_value(); });
  const auto* all = std::get_if<AllEntriesReport>(&report);
  return all == nullptr ||
         std::ranges::any_of(all->statuses, [](const EntryStatus& status) { return !status.problem; });
}

/// Keeps standard output for the report alone: OFA DAPL's providers log there.
std::FILE* reserve_output() {
  std::FILE* output = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
  if (output == nullptr) throw os_error("write to standard output");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return output;
}

void print(std::FILE* output, const std::string& content) {
  if (std::fwrite(content.data(), 1, content.size(), output) != content.size() || std::fflush(output) != 0)
    throw os_error("write to standard output");
}

int run(const Options& options) {
  std::FILE* output = reserve_output();
  bool has_succeeded = false;  // A watch has if one report has, since it ends with its processes.
  const auto show = [&](const Report& report) {
    print(output, options.json ? as_json(report) : as_text(report));
    has_succeeded = has_succeeded || is_success(report);
  };
  try {
    options.watch ? watch(*options.observation, show) : show(make_report(options));
  } catch (const std::exception& failure) {
    if (options.json) print(output, as_json(Properties{{"error", cause_of(failure)}}));
    throw;
  }
  if (std::fclose(output) != 0) throw os_error("write to standard output");
  if (options.check && !has_succeeded) _exit(EXIT_FAILURE);  // Exit handlers would wait for a stuck driver.
  return has_succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace dapl::datinfo

int main(int argc, char** argv) {
  using namespace dapl::datinfo;
  try {
    const auto parsed = parse_command_line(argc, argv);
    const auto* options = std::get_if<Options>(&parsed);
    return options != nullptr ? run(*options) : std::get<int>(parsed);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "datinfo: %s\n", dapl::printable(dapl::cause_of(failure)).c_str());
    return EXIT_FAILURE;
  }
}
