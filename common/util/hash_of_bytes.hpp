#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace dapl {

/// The hash function for a key that is a plain struct without padding.
struct HashOfBytes {
  template <typename Key>
  std::size_t operator()(const Key& key) const noexcept {
    static_assert(std::has_unique_object_representations_v<Key>);
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(&key), sizeof key});
  }
};

}  // namespace dapl
