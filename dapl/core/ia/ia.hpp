#pragma once

#include <array>
#include <memory>

#include "dapl/core/connection/service_point.hpp"
#include "dapl/core/ia/ia_attributes.hpp"
#include "dapl/core/object/object_table.hpp"

namespace dapl {

/// One open of an entry, and the owner of every object made under it. Made and destroyed on the CM thread.
class Ia final : public IaContext, public Object, Hca::User {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_IA;

  /// `async_evd` is as dat_ia_open's argument on entry.
  Ia(const ProviderEntry& entry, std::shared_ptr<Hca> hca, DAT_COUNT async_length, DAT_EVD_HANDLE async_evd);
  ~Ia() override;

  static Ia& owner_of(const Object& object) { return static_cast<Ia&>(object.ia()); }

  [[nodiscard]] DAT_IA_HANDLE consumer_handle() const override;
  DAT_IA_ADDRESS_PTR address() override { return attributes_.address(); }
  IaAttributes& attributes() { return attributes_; }
  [[nodiscard]] DAT_EVD_HANDLE async_evd() const { return async_evd_; }
  std::span<Counter> counters() override { return ia_counters(); }
  ObjectTable& objects() { return objects_; }
  /// Whether the consumer has left anything unfreed.
  [[nodiscard]] bool has_consumer_objects();

  // On the CM thread:

  ServicePoint::Tables service_point_tables() { return {objects_, service_points_}; }
  void report_async(DAT_EVENT_NUMBER event, DAT_HANDLE subject, DAT_COUNT reason) noexcept override;
  /// What the port's counters of `group` gain between the two calls is added to the IA's.
  void start_sample(DAT_IA_COUNTER_TYPE group);
  void stop_sample(DAT_IA_COUNTER_TYPE group);

  /// The first step of a close: withdraws the handle, releases the waiters, and takes no more requests.
  void begin_close() noexcept;
  /// The second step: ConnectionState::shut_down for all endpoints at once. The destructor is the last.
  bool shut_down() noexcept;

 private:
  void on_async_error(Device::AsyncError error) override;
  void on_count(DAT_IA_COUNTERS counter) noexcept override { count(counter); }
  void add_status(status::Answer& answer) override;
  status::Ia status(Clock::time_point deadline);

  IaAttributes attributes_;
  std::array<PortCounters, DCNT_IA_DIAG + 1> samples_;
  ObjectTable objects_{*this};
  ServicePoint::ByQualifier service_points_;
  DAT_EVD_HANDLE async_evd_;
  UseRef<Evd> own_async_evd_;  // Empty if the EVD is another IA's, which may close first.
};

}  // namespace dapl
