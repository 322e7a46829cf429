#include "provider_ucm/ah_cache.hpp"

namespace dapl::ucm {

AhCache::Handle AhCache::get(ibv_ah_attr path) {
  const Key key = key_of(path);
  if (const auto found = handles_.find(key); found != handles_.end()) return found->second;

  // Anyone can claim any address. A send that is under way keeps its handle.
  constexpr std::size_t max_handles = 16384;
  if (handles_.size() == max_handles) handles_.clear();

  verbs::OwnedAh made(ibv_create_ah(domain_, &path));
  if (!made && errno == ENOMEM) throw os_error("create an address handle");
  if (!made) {
    throw Error(failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE),
                text("the port has no path to that address: {}", system_reason(errno)));
  }
  return handles_.emplace(key, std::move(made)).first->second;
}

}  // namespace dapl::ucm
