// Random sequences of calls, against a model of the endpoint's and the EVD's state machines.
//
// DAPL_MODEL_SEED runs that one seed instead of the usual ones, and DAPL_MODEL_STEPS sets a walk's length.

#include <cstdlib>

#include "test/conformance/fixture/inspection.hpp"
#include "test/conformance/model/random_walk.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

using model::RandomWalk;

std::optional<unsigned long> setting(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? std::nullopt : std::optional(std::stoul(value));
}

/// The states and results that the default seeds must reach, so that coverage is not lost unnoticed.
constexpr const char* required_outcomes[] = {"reserved",
                                             "passive",
                                             "active",
                                             "connected",
                                             "disconnect pending",
                                             "established",
                                             "peer rejected",
                                             "accept completion error",
                                             "broken",
                                             "hand off: ok",
                                             "modify: ok",
                                             "free: ok",
                                             "reset: DAT_INVALID_STATE",
                                             "send: DAT_INSUFFICIENT_RESOURCES",
                                             "receive: DAT_INSUFFICIENT_RESOURCES",
                                             "wait: ok",
                                             "wait: DAT_TIMEOUT_EXPIRED",
                                             "wait: DAT_INVALID_STATE",
                                             "post_se: DAT_QUEUE_FULL",
                                             "resize: DAT_INVALID_STATE",
                                             "take trigger: ok"};

TEST_CASE("random calls have the results, states and events that the model predicts", "[model][rnr]") {
  const auto chosen_seed = setting("DAPL_MODEL_SEED");
  const auto chosen_steps = setting("DAPL_MODEL_STEPS");
  const unsigned long first = chosen_seed.value_or(1);
  const unsigned long walks = chosen_seed ? 1 : target().is_soft ? 16 : 2;
  const CapturedStderr warnings;  // Of the connections that the walks break.

  std::set<std::string> seen;
  for (unsigned long seed = first; seed < first + walks; ++seed) {
    RandomWalk walk(static_cast<std::uint32_t>(seed));
    REQUIRE_NOTHROW(walk.run(chosen_steps.value_or(1500)));
    seen.insert(walk.seen().begin(), walk.seen().end());
  }
  if (chosen_seed || chosen_steps) return;
  for (const char* outcome : required_outcomes) {
    CAPTURE(outcome);
    CHECK(seen.contains(outcome));
  }
}

TEST_CASE("a walk fails, with its seed and trace, where the provider departs from the model",
          "[model][soft]") {
  const CapturedStderr warnings;
  RandomWalk walk(7);
  walk.run(50);
  model::Dispatcher& evd = walk.host(0).evds[0];
  std::string difference;
  SECTION("an event too many") {
    must(evd.real.try_post());
    difference = "expected 0 events on A.evd0, not 1";
  }
  SECTION("another event than is due") {
    must(evd.real.try_post());
    evd.model.due.push_back({model::Stream::software, DAT_HANDLE_NULL, DAT_SOFTWARE_EVENT, done(5, 0)});
    difference = "expected software event 5, not software event 0";
  }
  SECTION("another state") {
    must((evd.model.enabled ? dat_evd_disable : dat_evd_enable)(evd.real));
    difference = "expected A.evd0 to have its length, state and CNO";
  }
  CHECK_THROWS_WITH(walk.run(0),
                    contains("\nconnect ") && contains(difference) && contains("DAPL_MODEL_SEED=7"));
}

}  // namespace
}  // namespace dapl::test
