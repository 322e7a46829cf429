#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace dapl::soft {

/// Memory keys that a peer cannot predict, and of which none comes twice in 2^32: a counter, enciphered with
/// Speck32/64 (Beaulieu and others, 2013). Random numbers would soon bring a stale key back.
class KeySequence {
 public:
  using Secret = std::array<std::uint16_t, 4>;

  explicit KeySequence(Secret secret, std::uint32_t first = 0) : count_(first) {
    round_keys_[0] = secret[0];
    for (std::uint16_t round = 0; round + 1U < rounds; ++round) {
      round_keys_[round + 1U] = round_keys_[round];
      mix(secret[1 + round % 3], round_keys_[round + 1U], round);
    }
  }

  std::uint32_t next() noexcept {
    auto high = static_cast<std::uint16_t>(count_ >> 16U);
    auto low = static_cast<std::uint16_t>(count_++);
    for (const std::uint16_t round_key : round_keys_) mix(high, low, round_key);
    return std::uint32_t{high} << 16U | low;
  }

 private:
  static constexpr std::size_t rounds = 22;

  static void mix(std::uint16_t& high, std::uint16_t& low, std::uint16_t round_key) noexcept {
    high = static_cast<std::uint16_t>((std::rotr(high, 7) + low) ^ round_key);
    low = std::rotl(low, 2) ^ high;
  }

  std::array<std::uint16_t, rounds> round_keys_{};
  std::uint32_t count_;
};

}  // namespace dapl::soft
