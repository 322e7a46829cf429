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
  datinfo --json dapl-verbs   the same facts for a script

Exit status: 0 for success; 1 if ENTRY does not work or, without one, if no entry does, or if a check
fails, or there is no path; 2 for a wrong command line.)";

}  // namespace

std::variant<Options, int> parse_command_line(int argc, char** argv) {
  Options options;
  std::string entry;
  unsigned lid = 0;
  unsigned seconds = 0;
  CLI::App app("Shows which entries of dat.conf work on this machine, and why the others do not.", "datinfo");
  auto* named = app.add_option("ENTRY", entry, "Examine this entry alone");
  auto* check =
      app.add_flag("--check", options.check, "Connect ENTRY to itself, and try each feature and limit");
  auto* timeout = app.add_option("--timeout", seconds, "Give up on a check after this long; 60 by default")
                      ->check(CLI::Range(1U, 3600U))
                      ->needs(check);
  auto* conf =
      app.add_flag("--conf", options.conf, "Print a dat.conf that names each device and port present");
  auto* env =
      app.add_flag("--env", options.env, "List every setting with its default, range and current value");
  auto* path =
      app.add_option("--path", lid, "Ask the InfiniBand subnet administrator for the path to this LID")
          ->check(CLI::Range(1U, unsigned{last_unicast_lid}));
  app.add_flag("--json", options.json, "Print one JSON object in place of text");
  app.set_version_flag("-V,--version", "datinfo " DAPL_VERSION, "Print the version and exit");
  conf->excludes(named);
  env->excludes(named, conf);
  path->excludes(conf, env);
  check->needs(named)->excludes(conf, env, path);
  // The help would list what each excludes.
  for (CLI::Option* option : app.get_options()) option->option_text(" ");
  path->option_text("DLID");
  timeout->option_text("SECONDS");
  app.footer(examples);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return "datinfo: " + printable(error.what()) + "; see datinfo --help\n";
  });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& ending) {
    return app.exit(ending) == 0 ? 0 : wrong_usage;
  }
  if (named->count() > 0) options.entry = entry;
  if (path->count() > 0) options.path = static_cast<std::uint16_t>(lid);
  if (timeout->count() > 0) options.timeout = std::chrono::seconds(seconds);
  return options;
}

}  // namespace dapl::datinfo
