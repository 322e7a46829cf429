#include "mpi_bridge/launcher/checks.hpp"

#include <dlfcn.h>
#include <rdma/fabric.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include "common/util/text.hpp"
#include "mpi_bridge/entries.hpp"

namespace dapl::bridge {
namespace {

using std::filesystem::path;

struct Assignment {
  std::string name;
  std::string value;
};

bool is_one_of(std::string_view argument, std::initializer_list<std::string_view> options) {
  if (!argument.starts_with('-')) return false;
  argument.remove_prefix(argument.starts_with("--") ? 2 : 1);
  return std::ranges::find(options, argument.substr(0, argument.find('='))) != options.end();
}

/// What the option at the front of `arguments` sets, if anything.
std::optional<Assignment> assignment_in(std::span<char* const> arguments) {
  if (arguments.size() >= 3 && is_one_of(arguments[0], {"mca", "gmca"}))
    return {{text("OMPI_MCA_{}", arguments[1]), arguments[2]}};
  if (arguments.size() < 2 || !is_one_of(arguments[0], {"x", "env", "genv"})) return std::nullopt;
  if (char* equals = std::strchr(arguments[1], '=')) return {{{arguments[1], equals}, equals + 1}};
  if (arguments.size() < 3 || is_one_of(arguments[0], {"x"})) return std::nullopt;
  return {{arguments[1], arguments[2]}};
}

/// Open MPI's other components for one-sided calls have transports of their own.
void check_windows(const Assignment& assignment) {
  if (assignment.name != "OMPI_MCA_osc") return;
  std::istringstream components(assignment.value);
  for (std::string component; std::getline(components, component, ',');) {
    if (component != "rdma" && component != "pt2pt" && component != "sm") {
      throw std::runtime_error(
          text("OMPI_MCA_osc={} would take one-sided calls off the bridge; it may name rdma, pt2pt and sm",
               assignment.value));
    }
  }
}

template <typename Function>
Function* function_of_libfabric(const char* name) {
  void* libfabric = dlopen(libfabric_path().c_str(), RTLD_NOW);
  void* address = libfabric != nullptr ? dlsym(libfabric, name) : nullptr;
  if (address == nullptr) throw std::runtime_error(text("cannot load libfabric: {}", dlerror()));
  return reinterpret_cast<Function*>(address);
}

/// Searches PATH and resolves symbolic links. Empty if there is no such program.
path find_program(const std::string& name) {
  std::error_code absent;
  if (name.find('/') != std::string::npos) return std::filesystem::canonical(name, absent);
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(search_path != nullptr ? search_path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((path(folder) / name).c_str(), X_OK) == 0)
      return std::filesystem::canonical(path(folder) / name, absent);
  }
  return {};
}

/// The first 64 KiB of the program's standard output. Empty if it cannot be run.
std::string output_of(std::string program, char* const* environment = environ) {
  const int file = memfd_create("output", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, file, STDOUT_FILENO);
  const std::array<char*, 2> arguments{program.data(), nullptr};
  pid_t child = 0;
  if (posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), environment) == 0)
    waitpid(child, nullptr, 0);
  posix_spawn_file_actions_destroy(&actions);

  std::string output(std::size_t{64} << 10, '\0');
  output.resize(static_cast<std::size_t>(std::max<ssize_t>(pread(file, output.data(), output.size(), 0), 0)));
  close(file);
  return output;
}

/// The bridge would bring a second libfabric, whose fi_info may be shorter than the one that the MPI expects.
void check_shared_libfabric(const path& launcher) {
  std::string trace = "LD_TRACE_LOADED_OBJECTS=1";  // The loader lists the libraries, and runs nothing.
  std::vector<char*> environment{trace.data()};
  for (char** assignment = environ; *assignment != nullptr; ++assignment) environment.push_back(*assignment);
  environment.push_back(nullptr);
  const std::string libraries = output_of(launcher.parent_path() / "mpichversion", environment.data());
  if (libraries.find("\tlibmpi") == std::string::npos ||
      libraries.find("\tlibfabric.so") != std::string::npos)
    return;
  throw std::runtime_error(
      text("{} belongs to an MPICH that has libfabric built in; the bridge needs one that "
           "was configured --with-libfabric=PREFIX",
           launcher.string()));
}

}  // namespace

void check_libfabric() { function_of_libfabric<decltype(fi_getinfo)>("fi_getinfo"); }

void check_bridge() {
  const path bridge = bridge_folder() / "libdapl-fi.so";
  if (!exists(bridge))
    throw std::runtime_error(text("the bridge is not installed: there is no {}", bridge.string()));

  const auto get_info = function_of_libfabric<decltype(fi_getinfo)>("fi_getinfo");
  const auto copy_info = function_of_libfabric<decltype(fi_dupinfo)>("fi_dupinfo");
  const auto free_info = function_of_libfabric<decltype(fi_freeinfo)>("fi_freeinfo");

  const std::unique_ptr<fi_info, decltype(free_info)> hints(copy_info(nullptr), free_info);
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_TAGGED;
  hints->ep_attr->type = FI_EP_RDM;
  hints->fabric_attr->prov_name = strdup(provider_name);
  fi_info* offers = nullptr;
  if (get_info(FI_VERSION(1, 5), nullptr, nullptr, 0, hints.get(), &offers) != 0) {
    throw std::runtime_error(text("{} cannot make {} from {}; FI_LOG_LEVEL=info shows why", libfabric_path(),
                                  provider_name, bridge.string()));
  }
  free_info(offers);
}

void check_options(std::span<char* const> command, const std::vector<Variable>& variables) {
  for (const Variable& variable : variables) check_windows({variable.name, variable.value});
  for (auto arguments = command.subspan(1); !arguments.empty(); arguments = arguments.subspan(1)) {
    if (is_one_of(arguments[0], {"envnone", "genvnone", "envlist", "genvlist"}))
      throw std::runtime_error(text("{} would keep the bridge's settings from the ranks", arguments[0]));
    const std::optional<Assignment> assignment = assignment_in(arguments);
    if (!assignment) continue;
    check_windows(*assignment);
    const auto variable = std::ranges::find(variables, assignment->name, &Variable::name);
    if (variable != variables.end() && variable->essential && variable->value != assignment->value) {
      throw std::runtime_error(text("\"{} {}\" would take the job off the bridge, which needs {}={}",
                                    arguments[0], arguments[1], variable->name, variable->value));
    }
  }
}

void check_launcher(const std::string& launcher) {
  const path program = find_program(launcher);
  if (!program.filename().string().starts_with("mpiexec.hydra")) return;
  std::istringstream version(output_of(program.parent_path() / "mpichversion"));
  for (std::string line; std::getline(version, line);) {
    constexpr std::string_view label = "Device:";
    const std::size_t found = line.find(label);
    if (found == std::string::npos || line.find("ofi", found) != std::string::npos) continue;
    line.erase(0, line.find_first_not_of(" \t", found + label.size()));
    throw std::runtime_error(
        text("{} belongs to an MPICH that was built without libfabric: its device is {}, and the bridge "
             "needs ch4:ofi",
             program.string(), line));
  }
  check_shared_libfabric(program);
}

}  // namespace dapl::bridge
