#include <getopt.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <stdexcept>

#include "common/util/settings.hpp"
#include "common/util/text.hpp"
#include "mpi_bridge/entries.hpp"
#include "mpi_bridge/launcher/checks.hpp"

namespace dapl::bridge {
namespace {

constexpr const char* usage = R"(Usage: dapl-run [-D ENTRY] [--all-traffic] [--no-check] COMMAND [ARGUMENT...]
       dapl-run [-D ENTRY] [--all-traffic] [--no-check] --print

Runs an MPI job on an entry of dat.conf, with Open MPI, MPICH or Intel MPI:

  dapl-run -D dapl-local mpirun -n 4 ./app

  -D, --entry ENTRY  the entry; by default $FI_DAPL_IA, or else the first that opens
      --all-traffic  use the entry inside a node too, in place of the MPI's shared memory;
                     a loopback entry, such as dapl-local, implies this
      --print        print the settings as commands for a POSIX shell, and run nothing
      --no-check     do not try the entry and the bridge on this host, which may lack the adapter
  -h, --help         print this text
      --version      print the version

The exit status is the command's. It is 2 for a wrong command line, 125 if the job could not
run on the bridge, 126 if the command cannot be started, and 127 if it is not found.
)";

enum ExitStatus { wrong_usage = 2, refused = 125, cannot_start = 126, not_found = 127 };

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Options {
  std::string entry{setting::bridge_entry.raw().value_or("")};
  bool all_traffic = false;
  bool print = false;
  bool check = true;
  const char* reply = nullptr;  // The output of --help or --version.
  std::span<char* const> command;
};

Options parse(int count, char** arguments) {
  constexpr auto known = std::to_array<option>({{"entry", required_argument, nullptr, 'D'},
                                                {"all-traffic", no_argument, nullptr, 'a'},
                                                {"print", no_argument, nullptr, 'p'},
                                                {"no-check", no_argument, nullptr, 'n'},
                                                {"help", no_argument, nullptr, 'h'},
                                                {"version", no_argument, nullptr, 'v'},
                                                {}});
  Options options;
  for (;;) {
    const char* argument = arguments[optind];
    const int letter = getopt_long(count, arguments, "+:D:h", known.data(), nullptr);
    if (letter == -1) break;
    if (letter == '?') throw UsageError(text("unknown option {}", argument));
    if (letter == ':' || (letter == 'D' && *optarg == '\0'))
      throw UsageError(text("{} needs the name of an entry", argument));
    if (letter == 'D') options.entry = optarg;
    if (letter == 'a') options.all_traffic = true;
    if (letter == 'p') options.print = true;
    if (letter == 'n') options.check = false;
    if (letter == 'h') options.reply = usage;
    if (letter == 'v') options.reply = "dapl-run " DAPL_VERSION "\n";
  }
  options.command = {arguments + optind, arguments + count};
  if (options.reply != nullptr) return options;
  if (options.print != options.command.empty())
    throw UsageError(options.print ? "--print takes no command" : "there is no command to run");
  if (!options.check && options.entry.empty()) throw UsageError("--no-check needs an entry");
  return options;
}

Entry first_entry_that_opens() {
  const std::vector<Entry> entries = entries_that_open();
  if (entries.empty()) throw std::runtime_error("no entry of dat.conf opens; datinfo shows why");
  return entries.front();
}

/// A loopback entry would otherwise carry nothing. One that may not be opened is known by its name only.
Target choose_target(const Options& options) {
  if (!options.check) return {options.entry, options.all_traffic || options.entry == "dapl-local"};
  const Entry entry = options.entry.empty() ? first_entry_that_opens() : look_up_entry(options.entry);
  return {entry.name, options.all_traffic || entry.address.is_loopback()};
}

int print(const std::string& output) {
  // Ignored only here, where no command will inherit the dispositions.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (!(std::cout << output << std::flush))
    throw std::runtime_error(text("cannot write to standard output: {}", system_reason(errno)));
  return EXIT_SUCCESS;
}

int run(const Options& options) {
  if (options.reply != nullptr) return print(options.reply);
  if (options.check) check_libfabric();
  const std::vector<Variable> variables = variables_for(choose_target(options));
  std::string script;
  for (const Variable& variable : variables) {
    setenv(variable.name.c_str(), variable.value.c_str(), 1);
    script += export_command(variable) + '\n';
  }
  for (const char* name : removed_variables) {
    unsetenv(name);
    script += text("unset {}\n", name);
  }
  if (options.check) check_bridge();
  if (options.print) return print(script);

  check_options(options.command, variables);
  check_launcher(options.command.front());
  execvp(options.command.front(), options.command.data());
  const int error = errno;
  std::cerr << "dapl-run: cannot run " << options.command.front() << ": " << system_reason(error) << '\n';
  return error == ENOENT ? not_found : cannot_start;
}

}  // namespace
}  // namespace dapl::bridge

int main(int count, char** arguments) {
  using namespace dapl::bridge;
  try {
    return run(parse(count, arguments));
  } catch (const UsageError& error) {
    std::cerr << "dapl-run: " << error.what() << "; see dapl-run --help\n";
    return wrong_usage;
  } catch (const std::exception& error) {
    std::cerr << "dapl-run: " << error.what() << '\n';
    return refused;
  }
}
