#pragma once

#include <cstdint>

/// Counts instructions exactly, and with no tool, by the trap flag of x86-64.
namespace dapl::bench::single_step {

/// From now on, each instruction of this thread raises a signal.
void begin();
/// Returns how many instructions have run outside the program's own code: in libraries, that is.
std::uint32_t end();

}  // namespace dapl::bench::single_step
