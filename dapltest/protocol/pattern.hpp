#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "dapltest/failure.hpp"
#include "dapltest/protocol/fields.hpp"

namespace dapltest {

struct Mismatch {
  std::uint64_t offset = 0;
  std::uint8_t expected = 0;
  std::uint8_t actual = 0;
};

/// The payload of one operation on one connection, for -V.
///
/// Every byte is one more than in the round before, so stale data never passes. Round 0 is what memory holds
/// before the test, and iteration i moves round i + 1. Offsets run on from one segment to the next.
class Pattern {
 public:
  /// All bytes of a round are equal. This is the only pattern that OFA DAPL's dapltest knows.
  static Pattern uniform() { return {0, 0}; }
  /// Bytes differ by offset, connection and operation, so misplaced and misdelivered data is found too.
  static Pattern varied(std::uint32_t connection, std::size_t operation);

  void fill(std::span<const Bytes> segments, std::uint32_t round) const;
  [[nodiscard]] std::optional<Mismatch> check(std::span<const Bytes> segments, std::uint32_t round) const;

 private:
  Pattern(std::uint32_t seed, std::uint32_t step) : seed_(seed), step_(step) {}

  [[nodiscard]] std::uint8_t byte_at(std::size_t offset, std::uint32_t round) const {
    return static_cast<std::uint8_t>(((seed_ + static_cast<std::uint32_t>(offset) * step_) >> 24U) + round);
  }

  std::uint32_t seed_;
  std::uint32_t step_;
};

/// -V found wrong data.
class ValidationError : public Failure {
 public:
  /// `qualifier` is the first one of the thread, and `place` names the operation and the iteration.
  ValidationError(std::uint64_t qualifier, std::size_t operation, const Mismatch& mismatch,
                  std::string_view place);

 private:
  static VerdictText verdict_for(std::uint64_t qualifier, std::size_t operation, const Mismatch& mismatch);
};

}  // namespace dapltest
