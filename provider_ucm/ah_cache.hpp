#pragma once

#include <array>
#include <memory>
#include <unordered_map>

#include "common/util/hash_of_bytes.hpp"
#include "dapl/verbs/owned.hpp"

namespace dapl::ucm {

/// The address handles of a CM queue pair: one for each peer's port, since making one is a system call.
class AhCache {
 public:
  using Handle = std::shared_ptr<ibv_ah>;

  explicit AhCache(ibv_pd* domain) : domain_(domain) {}

  /// Throws if the kernel knows no such path.
  Handle get(ibv_ah_attr path);
  void forget(const ibv_ah_attr& path) { handles_.erase(key_of(path)); }

 private:
  /// What differs between the paths from one port.
  struct Key {
    std::array<std::uint8_t, 16> gid;
    std::uint16_t lid;
    std::uint8_t is_global;
    std::uint8_t source_gid_index;

    bool operator==(const Key&) const = default;
  };

  static Key key_of(const ibv_ah_attr& path) {
    return {std::to_array(path.grh.dgid.raw), path.dlid, path.is_global, path.grh.sgid_index};
  }

  ibv_pd* domain_;
  std::unordered_map<Key, Handle, HashOfBytes> handles_;
};

}  // namespace dapl::ucm
