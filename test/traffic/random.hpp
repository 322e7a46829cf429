#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>

namespace dapl::test::traffic {

/// The standard's distributions differ between libraries, and a seed must mean the same everywhere. For that
/// reason too, no expression may draw twice unless its order of evaluation is defined.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t word() { return engine_(); }
  std::size_t below(std::size_t limit) { return word() % limit; }
  std::size_t between(std::size_t least, std::size_t most) { return least + below(most - least + 1); }
  bool percent(std::size_t chance) { return below(100) < chance; }

  /// From 1 to `most`. Each order of magnitude is as likely as any other.
  std::size_t log_uniform(std::size_t most) {
    const std::size_t least = std::size_t{1} << below(static_cast<std::size_t>(std::bit_width(most)));
    return between(least, std::min(most, 2 * least - 1));
  }

  template <typename Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }
  auto one_of(const auto& values) { return values[below(values.size())]; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace dapl::test::traffic
