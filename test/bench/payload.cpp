#include "test/bench/payload.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "common/util/text.hpp"

namespace dapl::bench {

void fill(Bytes message, std::uint64_t seed) {
  // A linear congruential sequence: it does not repeat, so a block that lands in the wrong place shows.
  std::uint64_t state = seed;
  for (auto& byte : message) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    byte = static_cast<std::byte>(state >> 56U);
  }
}

void verify(Bytes message, std::uint64_t seed, std::uint64_t number) {
  std::vector<std::byte> expected(message.size());
  fill(expected, seed);
  stamp(expected, number);
  const auto wrong = std::mismatch(message.begin(), message.end(), expected.begin()).first;
  if (wrong != message.end()) {
    throw std::runtime_error(text("message {} is corrupt at byte {}", number, wrong - message.begin()));
  }
}

void wrong_stamp(std::uint64_t number) {
  throw std::runtime_error(text("message {} is corrupt or out of order", number));
}

}  // namespace dapl::bench
