#include "dapltest/modes/limits.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "dapltest/console.hpp"
#include "dapltest/interruption.hpp"
#include "dapltest/json_output.hpp"
#include "dapltest/modes/fixture.hpp"

namespace dapltest {
namespace {

/// One limit test's parent objects, and the objects that it has made of them.
class Trial {
 public:
  Trial(const std::string& entry, const LimitMode& mode) : maximum_(mode.maximum) {
    benches_.reserve(mode.width);
    while (benches_.size() < mode.width) benches_.emplace_back(entry);
  }

  [[nodiscard]] const std::vector<Workbench>& benches() const { return benches_; }

  DAT_HANDLE keep(Handle object) { return objects_.emplace_back(std::move(object)).get(); }

  /// Says why the provider makes no more, but only once in a test.
  void note_limit(const Failure& refusal) {
    if (refusal_) return;
    refusal_ = refusal.what();
    say("LimitTest: the limit is reached: {}", *refusal_);
  }

  /// What the test came to: a count, or a size in bytes.
  void note_reached(std::uint64_t reached) { reached_ = reached; }

  [[nodiscard]] Facts facts() const {
    Facts facts{{"reached", reached_}};
    if (refusal_) facts.emplace_back("refusal", *refusal_);
    return facts;
  }

  /// Calls `make` until it fails or the maximum is reached, and returns how often it succeeded.
  std::uint32_t repeat(const std::function<void()>& make) {
    std::uint32_t made = 0;
    try {
      for (; made < maximum_; ++made) {
        throw_if_interrupted();
        make();
      }
    } catch (const CallFailure& failure) {
      const bool broken = failure.is(DAT_INVALID_HANDLE) || failure.is(DAT_INVALID_STATE);
      if (made == 0 || broken) throw;
      note_limit(failure);
    }
    return made;
  }

  /// Makes objects on each workbench in turn, and reports their number under `label`.
  void count(std::string_view label, const std::function<Handle(const Workbench&)>& make) {
    std::size_t turn = 0;
    const std::uint32_t made = repeat([&] { keep(make(benches_[turn++ % benches_.size()])); });
    note_reached(made);
    say("LimitTest: {}: {}", label, made);
  }

  void close() {
    for (; !objects_.empty(); objects_.pop_back()) free_checked(objects_.back());
    for (Workbench& bench : benches_) bench.close();
  }

 private:
  std::uint32_t maximum_;
  std::uint64_t reached_ = 0;
  std::optional<std::string> refusal_;
  std::vector<Workbench> benches_;
  std::vector<Handle> objects_;
};

void limit_ia(Trial& trial) {
  trial.count("IAs opened", [](const Workbench& bench) { return open_ia(bench.adapter.entry()); });
}

void limit_pz(Trial& trial) {
  trial.count("PZs created", [](const Workbench& bench) { return create_pz(bench.ia()); });
}

void limit_cno(Trial& trial) {
  trial.count("CNOs created", [](const Workbench& bench) { return create_cno(bench.ia()); });
}

void limit_evd(Trial& trial) {
  constexpr auto flags =
      static_cast<DAT_EVD_FLAGS>(DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG | DAT_EVD_CR_FLAG);
  trial.count("EVDs created", [](const Workbench& bench) { return create_evd(bench.ia(), 10, flags); });
}

void limit_ep(Trial& trial) {
  trial.count("EPs created", [](const Workbench& bench) { return bench.make_ep(); });
}

void limit_rsp(Trial& trial) {
  DAT_CONN_QUAL qualifier = first_local_qualifier - 1;
  trial.count("RSPs created", [&](const Workbench& bench) {
    return bench.make_service_point(++qualifier, trial.keep(bench.make_ep()));
  });
}

void limit_psp(Trial& trial) {
  DAT_CONN_QUAL qualifier = first_local_qualifier - 1;
  trial.count("PSPs created", [&](const Workbench& bench) { return bench.make_service_point(++qualifier); });
}

void limit_lmr(Trial& trial) {
  trial.count("LMRs created", [](const Workbench& bench) { return bench.make_lmr().lmr; });
}

void limit_rpost(Trial& trial) {
  std::vector<std::uint32_t> posted;
  for (const Workbench& bench : trial.benches()) {
    Registration memory = bench.make_lmr();
    Handle endpoint = bench.make_ep();
    posted.push_back(trial.repeat([&] { post_receive(endpoint.get(), memory, bench.buffer()); }));
    check(dat_ep_reset(endpoint.get()), "reset an endpoint");
    free_checked(endpoint);
    free_checked(memory.lmr);
  }
  const std::uint32_t fewest = *std::min_element(posted.begin(), posted.end());
  trial.note_reached(fewest);
  say("LimitTest: recv buffers posted per EP: {}", fewest);
}

void limit_size_lmr(Trial& trial) {
  // A verbs device pins what it registers, which must not exhaust a small machine.
  const std::uint64_t ceiling = std::min(std::uint64_t{1} << 30U, memory_budget());
  const Workbench& bench = trial.benches().front();
  std::size_t largest = 0;
  for (std::size_t size = Workbench::buffer_size; size <= ceiling; size *= 2) {
    throw_if_interrupted();
    std::optional<Pages> pages;
    Handle lmr;
    try {
      lmr = create_lmr(bench.ia(), bench.pz.get(), pages.emplace(size).bytes()).lmr;
    } catch (const Failure& failure) {
      if (largest == 0) throw;
      trial.note_limit(failure);
      say("LimitTest: Largest LMR was {:#x} bytes", largest);
      return;
    }
    free_checked(lmr);
    largest = size;
    trial.note_reached(largest);
  }
  say("LimitTest: LMR of {:#x} bytes OK - stopping now.", largest);
}

struct LimitTest {
  std::string_view name;
  void (*run)(Trial&);
};

constexpr auto limit_tests = std::to_array<LimitTest>({
    {"limit_ia", limit_ia},
    {"limit_pz", limit_pz},
    {"limit_cno", limit_cno},
    {"limit_evd", limit_evd},
    {"limit_ep", limit_ep},
    {"limit_rsp", limit_rsp},
    {"limit_psp", limit_psp},
    {"limit_lmr", limit_lmr},
    {"limit_rpost", limit_rpost},
    {"limit_size_lmr", limit_size_lmr},
});

}  // namespace

bool is_limit_test(std::string_view name) {
  return std::any_of(limit_tests.begin(), limit_tests.end(),
                     [name](const LimitTest& test) { return test.name == name; });
}

bool run(const CommonOptions& options, const LimitMode& mode) {
  add_to_summary({{"mode", "limit"}});
  const std::string entry = Adapter::open(options.device).entry();
  add_to_summary({{"entry", entry}});
  if (options.debug) say("Using {}", entry);
  for (const LimitTest& test : limit_tests) {
    if (!mode.tests.empty() && std::count(mode.tests.begin(), mode.tests.end(), test.name) == 0) continue;
    say("Limitation Test                      {}", test.name);
    try {
      Trial trial(entry, mode);
      test.run(trial);
      trial.close();
      add_result(Facts{{"test", text("{}", test.name)}} + trial.facts());
    } catch (const Failure& failure) {
      print_failure(failure, text("{}: ", test.name));
      add_to_summary(facts_of(failure));
      say("error occurs, can not continue with limit test");
      return false;
    }
  }
  return true;
}

}  // namespace dapltest
