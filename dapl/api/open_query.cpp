// Reading an entry's attributes without an IA. The HCA is open only during the call.

#include <unistd.h>

#include <map>

#include "dapl/api/attribute_query.hpp"
#include "dapl/api/boundary.hpp"
#include "dapl/api/entries.hpp"
#include "dapl/api/extensions.hpp"

namespace dapl::api {
namespace {

/// What an open query's answer points to. The handle is never published, so no other call takes it.
class OpenQuery : NonCopyable {
 public:
  explicit OpenQuery(const ProviderEntry& entry)
      : attributes_(entry.info, *Hca::open(entry.device_string)),
        slot_(HandlePool::get().take(entry.table, nullptr)) {}
  ~OpenQuery() { HandlePool::get().give_back(slot_); }

  IaAttributes& attributes() { return attributes_; }
  [[nodiscard]] DAT_HANDLE handle() const { return &slot_; }

 private:
  IaAttributes attributes_;
  HandleSlot& slot_;
};

struct OpenQueries {
  std::mutex mutex;
  std::map<DAT_HANDLE, std::unique_ptr<OpenQuery>> by_handle;
};

}  // namespace

DAT_RETURN open_query(const char* entry_name, Arguments& arguments) {
  auto* handle = arguments.next<DAT_HANDLE*>();
  const auto ia_mask = arguments.next<DAT_IA_ATTR_MASK>();
  auto* of_ia = arguments.next<DAT_IA_ATTR*>();
  const auto provider_mask = arguments.next<DAT_PROVIDER_ATTR_MASK>();
  auto* of_provider = arguments.next<DAT_PROVIDER_ATTR*>();
  return shielded(entry_name, [&](bool /*cancellable*/) -> DAT_RETURN {
    const ProviderEntry& entry = registered_entry(entry_name);
    DAT_HANDLE& made = output(handle, 2);
    require(of_ia != nullptr || of_provider != nullptr, bad_argument(5),
            "there is no place for any attribute");
    const AttributeQuery query(ia_mask, of_ia, provider_mask, of_provider);

    auto opened = std::make_unique<OpenQuery>(entry);
    OpenQueries& all = PerProcess<OpenQueries>::get();
    const std::lock_guard guard(all.mutex);
    const auto& [key, kept] = *all.by_handle.emplace(opened->handle(), std::move(opened)).first;
    query.answer(kept->attributes());
    made = key;
    return DAT_SUCCESS;
  });
}

DAT_RETURN close_query(DAT_HANDLE handle) {
  const auto& slot = *static_cast<const HandleSlot*>(handle);
  if (slot.object == nullptr && slot.creator != getpid()) return DAT_SUCCESS;  // The pid guard.
  OpenQueries& all = PerProcess<OpenQueries>::get();
  const std::lock_guard guard(all.mutex);
  return all.by_handle.erase(handle) != 0 ? DAT_RETURN{DAT_SUCCESS} : not_a<Ia>;
}

}  // namespace dapl::api
