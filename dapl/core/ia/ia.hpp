#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "dapl/core/endpoint/ah_table.hpp"
#include "dapl/core/ia/ia_attributes.hpp"
#include "dapl/core/memory/mw_bindings.hpp"
#include "dapl/core/memory/rkey_table.hpp"
#include "dapl/core/object/object.hpp"
#include "dapl/core/object/provider_entry.hpp"
#include "dapl/hca/hca.hpp"

namespace dapl {

class Evd;
class ServicePoint;

/// One open of an entry. It owns every object made under it, and is made and destroyed on the CM thread.
class Ia final : public Object, Hca::User {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_IA;

  /// `async_evd` is as dat_ia_open's argument on entry.
  Ia(const ProviderEntry& entry, std::shared_ptr<Hca> hca, DAT_COUNT async_length, DAT_EVD_HANDLE async_evd);
  ~Ia() override;

  [[nodiscard]] const ProviderEntry& entry() const { return entry_; }
  [[nodiscard]] const std::shared_ptr<Hca>& hca() const { return hca_; }
  [[nodiscard]] CmThread& thread() const { return hca_->thread(); }
  [[nodiscard]] Device& device() const { return hca_->device(); }
  [[nodiscard]] ConnectionManager& cm() const { return hca_->cm(); }
  IaAttributes& attributes() { return attributes_; }
  RkeyTable& rkeys() { return rkeys_; }
  MwBindings& mw_bindings() { return mw_bindings_; }
  AhTable& ah_table() { return ah_table_; }
  [[nodiscard]] DAT_EVD_HANDLE async_evd() const { return async_evd_; }
  /// The handle by which the consumer knows this IA, which is the registry's.
  [[nodiscard]] DAT_IA_HANDLE consumer_handle() const;

  /// Makes a T of this IA. Any thread, unless T says otherwise.
  template <typename T, typename... Arguments>
  T& create(Arguments&&... arguments) {
    T* object = new T(*this, std::forward<Arguments>(arguments)...);
    adopt(*object);
    return *object;
  }
  void destroy(Object& object) noexcept;

  /// `visit` must neither make nor destroy an object.
  template <typename T, typename Visitor>
  void for_each(const Visitor& visit) {
    const std::lock_guard guard(objects_mutex_);
    for (Object& object : objects_[T::handle_type]) visit(static_cast<T&>(object));
  }

  // The steps of a close, on the CM thread. The destructor comes last.

  /// Withdraws the handle, releases the waiters, and takes no more requests.
  void begin_close() noexcept;
  /// As Endpoint::wind_down, for all endpoints at once.
  bool shut_down() noexcept;

  /// Whether the consumer has left anything unfreed.
  [[nodiscard]] bool has_consumer_objects();

  std::span<Counter> counters() override { return counters_; }
  void count(DAT_IA_COUNTERS counter) noexcept { counters_[counter].add(); }
  /// On the CM thread. What the port's counters of `group` gain between the two calls is added to ours.
  void start_sample(DAT_IA_COUNTER_TYPE group);
  void stop_sample(DAT_IA_COUNTER_TYPE group);

  /// On the CM thread.
  std::unordered_map<DAT_CONN_QUAL, ServicePoint*>& service_points() { return service_points_; }

  /// On the CM thread.
  void report(DAT_EVENT_NUMBER event, DAT_HANDLE subject, DAT_COUNT reason) noexcept;

 private:
  void on_async_error(Device::AsyncError error) override;
  void adopt(Object& object) noexcept;
  void destroy_all(std::initializer_list<DAT_HANDLE_TYPE> types) noexcept;
  Object* first_of(DAT_HANDLE_TYPE type) noexcept;

  const ProviderEntry& entry_;
  std::shared_ptr<Hca> hca_;
  IaAttributes attributes_;
  IaCounters counters_;
  std::array<PortCounters, DCNT_IA_DIAG + 1> samples_;
  RkeyTable rkeys_;
  MwBindings mw_bindings_;
  AhTable ah_table_;

  std::mutex objects_mutex_;
  std::array<IntrusiveList<Object>, DAT_HANDLE_TYPE_EXTENSION_BASE> objects_;

  std::unordered_map<DAT_CONN_QUAL, ServicePoint*> service_points_;
  DAT_EVD_HANDLE async_evd_;
  UseRef<Evd> own_async_evd_;  // Empty if the EVD is another IA's, which may close first.
};

}  // namespace dapl
