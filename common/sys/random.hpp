#pragma once

#include <sys/random.h>

#include <type_traits>

#include "common/util/error.hpp"

namespace dapl {

/// A value that no other process can predict.
template <typename T>
T random_value() {
  static_assert(std::is_trivially_copyable_v<T>);
  T value{};
  if (getrandom(&value, sizeof value, 0) != sizeof value) throw os_error("get random bytes");
  return value;
}

}  // namespace dapl
