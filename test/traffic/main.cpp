// Random traffic between two processes, checked against a model. See docs/testing.md.
// Plans cannot deadlock, so a wait that reaches its limit shows a lost wake-up, or a wait for a stopped peer.

#include <getopt.h>

#include <charconv>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "common/util/text.hpp"
#include "test/conformance/fixture/objects.hpp"
#include "test/traffic/planner.hpp"
#include "test/traffic/round.hpp"

namespace dapl::test::traffic {
namespace {

constexpr std::string_view usage = R"(usage: traffic_test [OPTION...]
  --seed N      of the first round; each further one has the next (1)
  --rounds N    how many (100)
  --repeat N    runs each round N times, for a failure that depends on timing (1)
  --seconds N   a wait that lasts so long is a failure (60)
  --print       prints the steps of each round, and runs nothing
)";

struct Options {
  std::uint64_t seed = 1;
  std::uint64_t rounds = 100;
  std::uint64_t repeat = 1;
  std::uint64_t seconds = std::chrono::duration_cast<std::chrono::seconds>(test_timeout).count();
  bool print = false;
};

bool parse_number(std::string_view digits, std::uint64_t& number) {
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end();
}

std::optional<Options> parse_options(int argc, char** argv) {
  const std::array<option, 6> known{{{"seed", required_argument, nullptr, 0},
                                     {"rounds", required_argument, nullptr, 0},
                                     {"repeat", required_argument, nullptr, 0},
                                     {"seconds", required_argument, nullptr, 0},
                                     {"print", no_argument, nullptr, 'p'},
                                     {}}};
  Options options;
  const std::array numbers{&options.seed, &options.rounds, &options.repeat, &options.seconds};
  int index = 0;
  for (int found = 0; (found = getopt_long(argc, argv, "", known.data(), &index)) != -1;) {
    if (found == 'p') {
      options.print = true;
    } else if (found != 0 || !parse_number(optarg, *numbers.at(static_cast<std::size_t>(index)))) {
      return std::nullopt;
    }
  }
  // A run of nothing must not pass.
  if (optind != argc || options.rounds == 0 || options.repeat == 0) return std::nullopt;
  return options;
}

void print_steps(const Plan& plan, std::uint64_t seed) {
  for (const std::size_t side : {0U, 1U}) {
    for (std::size_t step = 0; step < plan.sides.at(side).steps.size(); ++step) {
      std::cout << "seed " << seed << ", side " << side << ", " << describe(plan.sides.at(side), step)
                << '\n';
    }
  }
}

void print_replay(const char* program, std::uint64_t seed) {
  std::cerr << "Seed " << seed << " has failed. To run it again, or with --print to see its steps:\n  "
            << (target().is_soft ? "" : "test/guest/run env ");
  for (const char* name : {"DAT_OVERRIDE", "DAPL_TEST_TARGET", "DAPL_SOFT_LINK"}) {
    if (const char* value = secure_getenv(name)) std::cerr << name << '=' << value << ' ';
  }
  std::cerr << program << " --seed " << seed << " --rounds 1 --repeat 100\n";
}

int run_rounds(const char* program, const Options& options) {
  if (!options.print) must(try_open(target().entry));  // Or each process would load the libraries anew.
  std::size_t requests = 0;
  std::size_t bytes = 0;
  for (std::uint64_t round = 0; round < options.rounds; ++round) {
    const std::uint64_t seed = options.seed + round;
    const Plan plan = make_plan(seed, target().is_soft);
    if (options.print) {
      print_steps(plan, seed);
      continue;
    }
    for (std::uint64_t run = 0; run < options.repeat; ++run) {
      if (run_round(plan, seed, std::chrono::seconds(options.seconds))) continue;
      print_replay(program, seed);
      return EXIT_FAILURE;
    }
    for (const ProcessPlan& process : plan.sides) {
      for (const EndpointPlan& endpoint : process.endpoints) {
        requests += endpoint.requests.size();
        for (const WorkRequest& request : endpoint.requests) bytes += request.data.size();
      }
    }
  }
  if (!options.print) {
    std::cout << text("{} rounds have passed, with {} requests of {} MiB\n", options.rounds, requests,
                      bytes >> 20U);
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace dapl::test::traffic

int main(int argc, char** argv) try {
  using namespace dapl::test::traffic;
  if (const auto options = parse_options(argc, argv)) return run_rounds(argv[0], *options);
  std::cerr << usage;
  return EXIT_FAILURE;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return EXIT_FAILURE;
}
