#include "test/bench/single_step.hpp"

#include <ucontext.h>

#include <atomic>
#include <csignal>

#include "test/support/checked.hpp"

// The linker's names for the bounds of the program's code.
extern "C" const char program_begin[] __asm__("__executable_start");
extern "C" const char program_end[] __asm__("etext");

namespace dapl::bench::single_step {
namespace {

std::atomic<bool> stepping;
std::atomic<std::uint32_t> steps;

void on_trap(int /*signal*/, siginfo_t* /*details*/, void* context) {
  constexpr greg_t trap_flag = 0x100;
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  registers[REG_EFL] = stepping ? registers[REG_EFL] | trap_flag : registers[REG_EFL] & ~trap_flag;
  const auto* next = reinterpret_cast<const char*>(registers[REG_RIP]);
  if (next < program_begin || next >= program_end) ++steps;
}

}  // namespace

void begin() {
  struct sigaction action {};
  action.sa_sigaction = on_trap;
  action.sa_flags = SA_SIGINFO;
  test::checked(sigaction(SIGTRAP, &action, nullptr), "sigaction");
  steps = 0;
  stepping = true;
  asm volatile("int3");
}

std::uint32_t end() {
  stepping = false;
  return steps;
}

}  // namespace dapl::bench::single_step
