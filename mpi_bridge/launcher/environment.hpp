#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

namespace dapl::bridge {

struct Variable {
  std::string name;
  std::string value;
  bool essential;  ///< With another value, the job could run without the bridge.
};

/// The entry that a job runs on.
struct Target {
  std::string entry;
  bool takes_all_traffic = false;  ///< Otherwise the MPI keeps its own shared memory inside a node.
};

/// The folder that holds the bridge: `libfabric`, beside libdat2.
std::filesystem::path bridge_folder();

/// The libfabric that Intel MPI is given, and that the bridge is checked with.
std::string libfabric_path();

/// What Open MPI, MPICH and Intel MPI need to run on that entry and on no other network. Each ignores the
/// others'.
std::vector<Variable> variables_for(const Target& target);

/// Hydra forwards the whole environment unless one of these is set. Even "all" breaks MPI_Comm_spawn.
constexpr std::array removed_variables{"HYDRA_ENV", "I_MPI_HYDRA_ENV"};

/// A command that exports the variable in a POSIX shell.
std::string export_command(const Variable& variable);

}  // namespace dapl::bridge
