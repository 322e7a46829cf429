#include "datinfo/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "common/util/words.hpp"
#include "dapl/device/fabric_path.hpp"

namespace dapl::datinfo {
namespace {

constexpr int wrong_usage = 2;

constexpr const char* examples = R"(Examples:
  datinfo                     which entries work here, and why the others do not
  datinfo ofa-v2-ib0          that entry's attributes, or why it fails and what to do
  datinfo --check dapl-verbs  connect that entry to itself, and try all that it advertises
  datinfo --conf > dat.conf   a file for this machine, to name in DAT_OVERRIDE
  datinfo --path 7            the path to LID 7 from the first active port, or from that of ENTRY
  datinfo --pid 4321          that process's connections, and what a stalled one waits for
  datinfo --ps --watch        the rates of all your processes on this host
  datinfo --json dapl-verbs   the same facts for a script

Exit status: 0 for success; 1 if ENTRY does not work or, without one, if no entry does, or if a check
fails, there is no path, or a process gives no answer; 2 for a wrong command line.)";

}  // namespace

std::variant<Options, int> parse_command_line(int argc, char** argv) {
  Options options;
  std::string entry;
  unsigned lid = 0;
  unsigned seconds = 0;
  Observation observation;
  double interval_seconds = observation.interval.count();
  CLI::App app(
      "Shows which entries of dat.conf work here and why the others do not, and looks into running "
      "processes.",
      "datinfo");
  auto* named = app.add_option("ENTRY", entry, "Examine this entry alone");
  auto* check =
      app.add_flag("--check", options.check, "Connect ENTRY to itself, and try each feature and limit");
  auto* conf =
      app.add_flag("--conf", options.conf, "Print a dat.conf that names each device and port present");
  auto* env =
      app.add_flag("--env", options.env, "List every setting with its default, range and current value");
  auto* path =
      app.add_option("--path", lid, "Ask the InfiniBand subnet administrator for the path to this LID")
          ->check(CLI::Range(1U, unsigned{last_unicast_lid}));
  auto* pid = app.add_option("--pid", observation.processes,
                             "Show the IAs and connections of these running processes")
                  ->delimiter(',')
                  ->check(CLI::Range(1, std::numeric_limits<pid_t>::max()));
  auto* ps = app.add_flag("--ps")->description("The same for all of your processes; as root, for everyone's");
  auto* watch = app.add_flag("--watch", options.watch, "Show their rates again and again");
  auto* interval =
      app.add_option("--interval", interval_seconds, "The time between two looks at them; 1 by default");
  auto* count = app.add_option("--count", observation.count, "End the watch after so many reports")
                    ->check(CLI::Range(1, std::numeric_limits<int>::max()))
                    ->needs(watch);
  auto* timeout =
      app.add_option("--timeout", seconds, "Give up on a check (60) or a process (5) after this long")
          ->check(CLI::Range(1U, 3600U));
  app.add_flag("--json", options.json, "Print one JSON object in place of text");
  app.set_version_flag("-V,--version", "datinfo " DAPL_VERSION, "Print the version and exit");
  conf->excludes(named);
  env->excludes(named, conf);
  path->excludes(conf, env);
  check->needs(named)->excludes(conf, env, path);
  pid->excludes(named, conf, env, path, check);
  ps->excludes(named, conf, env, path, check, pid);
  // The help would list what each excludes.
  for (CLI::Option* option : app.get_options()) option->option_text(" ");
  path->option_text("DLID");
  pid->option_text("PID,...");
  interval->option_text("SECONDS");
  count->option_text("N");
  timeout->option_text("SECONDS");
  app.footer(examples);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return "datinfo: " + printable(error.what()) + "; see datinfo --help\n";
  });

  const auto observes = [&] { return pid->count() + ps->count() > 0; };
  try {
    app.parse(argc, argv);
    for (const CLI::Option* option : {watch, interval}) {
      if (option->count() > 0 && !observes()) throw CLI::RequiresError(option->get_name(), "--pid or --ps");
    }
    if (timeout->count() > 0 && !observes() && !options.check)
      throw CLI::RequiresError("--timeout", "--check, --pid or --ps");
    // Not a CLI::Range, which lets "nan" pass.
    if (!(interval_seconds >= 0.01 && interval_seconds <= 3600))
      throw CLI::ValidationError("--interval", "must be from 0.01 to 3600");
  } catch (const CLI::ParseError& ending) {
    return app.exit(ending) == 0 ? 0 : wrong_usage;
  }
  if (named->count() > 0) options.entry = entry;
  if (path->count() > 0) options.path = static_cast<std::uint16_t>(lid);
  if (timeout->count() > 0) options.timeout = observation.timeout = std::chrono::seconds(seconds);
  observation.interval = std::chrono::duration<double>(interval_seconds);
  if (observes()) options.observation = observation;
  return options;
}

}  // namespace dapl::datinfo
