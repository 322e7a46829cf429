#include "test/traffic/round.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <iostream>
#include <memory>

#include "common/util/text.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/traffic/plan_runner.hpp"
#include "test/traffic/random.hpp"

namespace dapl::test::traffic {
namespace {

struct Unmap {
  void operator()(SharedState* state) const { munmap(state, sizeof *state); }
};

std::unique_ptr<SharedState, Unmap> map_shared_state() {
  void* memory =
      mmap(nullptr, sizeof(SharedState), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  expect(memory != MAP_FAILED, "shared memory");
  return std::unique_ptr<SharedState, Unmap>(new (memory) SharedState);
}

/// Throws if the child has failed. The child is not reaped, so that its peer may still signal it.
bool has_ended(const Child& child, std::size_t side, ProcessState& state) {
  siginfo_t end{};
  checked(waitid(P_PID, static_cast<id_t>(child.pid()), &end, WEXITED | WNOHANG | WNOWAIT), "waitid");
  if (end.si_pid == 0) return false;
  const bool exited = end.si_code == CLD_EXITED;
  const bool as_planned =
      exited ? end.si_status == 0
             : end.si_status == SIGKILL && state.endpoints[0].disruption >= Disruption::killed;
  if (!as_planned) {
    throw std::runtime_error(
        text("side {}{}{}", side, exited ? " exited with " : " ended by signal ", end.si_status));
  }
  state.phase = Phase::finished;
  return true;
}

void supervise(const std::array<Child, 2>& children, SharedState& shared, bool random_stops, Random random,
               Duration limit) {
  const auto deadline = Clock::now() + limit;
  const auto sleep = [&] {
    std::this_thread::sleep_for(std::chrono::microseconds(random.between(50, 2000)));
  };
  for (;;) {
    std::size_t ended = 0;
    for (const std::size_t side : {0U, 1U})
      ended += has_ended(children.at(side), side, shared.at(side)) ? 1U : 0U;
    if (ended == children.size()) return;
    expect(Clock::now() < deadline, "the round to end");
    sleep();
    if (!random_stops) continue;
    const Child& victim = children.at(random.below(2));
    checked(kill(victim.pid(), SIGSTOP), "kill");
    sleep();
    victim.resume();
  }
}

}  // namespace

bool run_round(const Plan& plan, std::uint64_t seed, Duration limit) {
  const auto mapping = map_shared_state();
  SharedState& shared = *mapping;
  const auto start = [&](std::size_t side) {
    return Child([&](const Channel&) {
      shared.at(side).pid = getpid();
      run_side(plan, side, shared, limit);
    });
  };
  const std::array<Child, 2> children{start(0), start(1)};
  try {
    // Longer than any wait in the children: this limit catches a call that never returns.
    supervise(children, shared, plan.random_stops, Random(seed), 3 * limit);
    return true;
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    for (const std::size_t side : {0U, 1U}) {
      const ProcessState& state = shared.at(side);
      std::cerr << "side " << side << " is at: "
                << (state.phase < Phase::running ? "the set-up" : describe(plan.sides.at(side), state.step))
                << '\n';
    }
    return false;
  }
}

}  // namespace dapl::test::traffic
