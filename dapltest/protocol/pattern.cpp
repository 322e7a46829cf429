#include "dapltest/protocol/pattern.hpp"

#include <string>

#include "dapltest/protocol/plan.hpp"

namespace dapltest {
namespace {

std::string bare_hex(std::uint64_t value) { return text("{:x}", value); }

}  // namespace

Pattern Pattern::varied(std::uint32_t connection, std::size_t operation) {
  // Multiples of a large odd number differ widely in their top byte, and repeat only after 2^32 steps.
  constexpr std::uint32_t stream_step = 0x85ebca6b;
  constexpr std::uint32_t offset_step = 0x9e3779b1;
  const auto stream = static_cast<std::uint32_t>(connection * max_operations + operation + 1);
  return {stream * stream_step, offset_step};
}

void Pattern::fill(std::span<const Bytes> segments, std::uint32_t round) const {
  // A copy, since byte stores could alias *this, which would keep the loop from vectorising.
  const Pattern pattern = *this;
  std::size_t offset = 0;
  for (const Bytes segment : segments) {
    for (std::uint8_t& byte : segment) byte = pattern.byte_at(offset++, round);
  }
}

std::optional<Mismatch> Pattern::check(std::span<const Bytes> segments, std::uint32_t round) const {
  std::size_t start = 0;
  for (const Bytes segment : segments) {
    // A loop with no early exit vectorises, so a second loop finds the offset.
    std::uint8_t difference = 0;
    for (std::size_t i = 0; i < segment.size(); ++i) {
      difference |= static_cast<std::uint8_t>(segment[i] ^ byte_at(start + i, round));
    }
    for (std::size_t i = 0; difference != 0 && i < segment.size(); ++i) {
      const Mismatch here{start + i, byte_at(start + i, round), segment[i]};
      if (here.actual != here.expected) return here;
    }
    start += segment.size();
  }
  return std::nullopt;
}

ValidationError::ValidationError(std::uint64_t qualifier, std::size_t operation, const Mismatch& mismatch,
                                 std::string_view place)
    : Failure(verdict_for(qualifier, operation, mismatch),
              text("wrong data in {}: byte {} is {:#x}, not {:#x}", place, mismatch.offset, mismatch.actual,
                   mismatch.expected)) {}

Failure::VerdictText ValidationError::verdict_for(std::uint64_t qualifier, std::size_t operation,
                                                  const Mismatch& mismatch) {
  const std::string test = text("Test[{}]: ", bare_hex(qualifier));
  return VerdictText(text("{}Validation Error :: {}\n{}Expected {} Got {}", test, operation, test,
                          bare_hex(mismatch.expected), bare_hex(mismatch.actual)));
}

}  // namespace dapltest
