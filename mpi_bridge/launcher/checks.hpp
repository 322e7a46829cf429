#pragma once

// Each check throws std::runtime_error, with the cause, if the job would fail obscurely or run without the
// bridge.

#include <span>

#include "mpi_bridge/launcher/environment.hpp"

namespace dapl::bridge {

/// Loads it, before any entry is opened. So it is in a rank, and it may bring an rdma-core of its own.
void check_libfabric();

/// With the variables set: libfabric loads the bridge, and makes MPI's kind of endpoint from it.
void check_bridge();

/// No option of the launcher undoes an essential variable.
void check_options(std::span<char* const> command, const std::vector<Variable>& variables);

/// If `launcher` is MPICH's, that MPICH loads a shared libfabric. The other MPIs fail by themselves if they
/// lack it.
void check_launcher(const std::string& launcher);

}  // namespace dapl::bridge
