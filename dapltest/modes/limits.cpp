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

/// One limit test's fixtures, and the objects that it has created on them.
class LimitProbe {
 public:
  LimitProbe(const std::string& entry, const LimitMode& mode) : maximum_(mode.maximum) {
    fixtures_.reserve(mode.width);
    while (fixtures_.size() < mode.width) fixtures_.emplace_back(entry);
  }

  [[nodiscard]] const std::vector<Fixture>& fixtures() const { return fixtures_; }

  DAT_HANDLE keep(Handle object) { return objects_.emplace_back(std::move(object)).get(); }

  /// Prints why the provider creates no more objects, once for each test.
  void record_limit(const Failure& refusal) {
    if (refusal_) return;
    refusal_ = refusal.what();
    print_line("LimitTest: the limit is reached: {}", *refusal_);
  }

  /// Records the test's result: a count, or a size in bytes.
  void record_reached(std::uint64_t reached) { reached_ = reached; }

  [[nodiscard]] JsonFields fields() const {
    JsonFields fields{{"reached", reached_}};
    if (refusal_) fields.emplace_back("refusal", *refusal_);
    return fields;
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
      record_limit(failure);
    }
    return made;
  }

  /// Creates objects round-robin on the fixtures, and reports their number under `label`.
  void count(std::string_view label, const std::function<Handle(const Fixture&)>& make) {
    std::size_t next = 0;
    const std::uint32_t made = repeat([&] { keep(make(fixtures_[next++ % fixtures_.size()])); });
    record_reached(made);
    print_line("LimitTest: {}: {}", label, made);
  }

  void close() {
    for (; !objects_.empty(); objects_.pop_back()) free_checked(objects_.back());
    for (Fixture& fixture : fixtures_) fixture.close();
  }

 private:
  std::uint32_t maximum_;
  std::uint64_t reached_ = 0;
  std::optional<std::string> refusal_;
  std::vector<Fixture> fixtures_;
  std::vector<Handle> objects_;
};

void limit_ia(LimitProbe& probe) {
  probe.count("IAs opened", [](const Fixture& fixture) { return open_ia(fixture.adapter.entry()); });
}

void limit_pz(LimitProbe& probe) {
  probe.count("PZs created", [](const Fixture& fixture) { return create_pz(fixture.ia()); });
}

void limit_cno(LimitProbe& probe) {
  probe.count("CNOs created", [](const Fixture& fixture) { return create_cno(fixture.ia()); });
}

void limit_evd(LimitProbe& probe) {
  constexpr auto flags =
      static_cast<DAT_EVD_FLAGS>(DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG | DAT_EVD_CR_FLAG);
  probe.count("EVDs created", [](const Fixture& fixture) { return create_evd(fixture.ia(), 10, flags); });
}

void limit_ep(LimitProbe& probe) {
  probe.count("EPs created", [](const Fixture& fixture) { return fixture.make_ep(); });
}

void limit_rsp(LimitProbe& probe) {
  DAT_CONN_QUAL qualifier = first_local_qualifier - 1;
  probe.count("RSPs created", [&](const Fixture& fixture) {
    return fixture.make_service_point(++qualifier, probe.keep(fixture.make_ep()));
  });
}

void limit_psp(LimitProbe& probe) {
  DAT_CONN_QUAL qualifier = first_local_qualifier - 1;
  probe.count("PSPs created",
              [&](const Fixture& fixture) { return fixture.make_service_point(++qualifier); });
}

void limit_lmr(LimitProbe& probe) {
  probe.count("LMRs created", [](const Fixture& fixture) { return fixture.make_lmr().lmr; });
}

void limit_rpost(LimitProbe& probe) {
  std::vector<std::uint32_t> posted;
  for (const Fixture& fixture : probe.fixtures()) {
    Registration memory = fixture.make_lmr();
    Handle endpoint = fixture.make_ep();
    posted.push_back(probe.repeat([&] { post_receive(endpoint.get(), memory, fixture.buffer()); }));
    check(dat_ep_reset(endpoint.get()), "reset an endpoint");
    free_checked(endpoint);
    free_checked(memory.lmr);
  }
  const std::uint32_t fewest = *std::min_element(posted.begin(), posted.end());
  probe.record_reached(fewest);
  print_line("LimitTest: recv buffers posted per EP: {}", fewest);
}

void limit_size_lmr(LimitProbe& probe) {
  // A verbs device pins what it registers, which must not exhaust a small machine.
  const std::uint64_t ceiling = std::min(std::uint64_t{1} << 30U, memory_budget());
  const Fixture& fixture = probe.fixtures().front();
  std::size_t largest = 0;
  for (std::size_t size = Fixture::buffer_size; size <= ceiling; size *= 2) {
    throw_if_interrupted();
    std::optional<Pages> pages;
    Handle lmr;
    try {
      lmr = create_lmr(fixture.ia(), fixture.pz.get(), pages.emplace(size).bytes()).lmr;
    } catch (const Failure& failure) {
      if (largest == 0) throw;
      probe.record_limit(failure);
      print_line("LimitTest: Largest LMR was {:#x} bytes", largest);
      return;
    }
    free_checked(lmr);
    largest = size;
    probe.record_reached(largest);
  }
  print_line("LimitTest: LMR of {:#x} bytes OK - stopping now.", largest);
}

struct LimitTest {
  std::string_view name;
  void (*run)(LimitProbe&);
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
  if (options.debug) print_line("Using {}", entry);
  for (const LimitTest& test : limit_tests) {
    if (!mode.tests.empty() && std::count(mode.tests.begin(), mode.tests.end(), test.name) == 0) continue;
    print_line("Limitation Test                      {}", test.name);
    try {
      LimitProbe probe(entry, mode);
      test.run(probe);
      probe.close();
      add_result(JsonFields{{"test", text("{}", test.name)}} + probe.fields());
    } catch (const Failure& failure) {
      print_failure(failure, text("{}: ", test.name));
      add_to_summary(json_fields(failure));
      print_line("error occurs, can not continue with limit test");
      return false;
    }
  }
  return true;
}

}  // namespace dapltest
