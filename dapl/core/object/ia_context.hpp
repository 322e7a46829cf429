#pragma once

#include <memory>

#include "dapl/core/object/counters.hpp"
#include "dapl/core/object/provider_entry.hpp"
#include "dapl/hca/hca.hpp"

namespace dapl {

/// What a DAT object may use of the IA that owns it: the HCA, the counters and the asynchronous EVD.
class IaContext : NonCopyable {
 public:
  [[nodiscard]] const ProviderEntry& entry() const { return entry_; }
  [[nodiscard]] const char* name() const { return entry_.info.ia_name; }
  [[nodiscard]] const std::shared_ptr<Hca>& hca() const { return hca_; }
  [[nodiscard]] CmThread& thread() const { return hca_->thread(); }
  [[nodiscard]] Device& device() const { return hca_->device(); }
  [[nodiscard]] ConnectionManager& cm() const { return hca_->cm(); }

  /// The handle by which the consumer knows the IA, which is the registry's.
  [[nodiscard]] virtual DAT_IA_HANDLE consumer_handle() const = 0;
  /// The address that queries and events point to.
  virtual DAT_IA_ADDRESS_PTR address() = 0;

  void count(DAT_IA_COUNTERS counter) noexcept { ia_counters_[counter].add(); }
  /// Posts to the asynchronous EVD, if the IA has one. On the CM thread.
  virtual void report_async(DAT_EVENT_NUMBER event, DAT_HANDLE subject, DAT_COUNT reason) noexcept = 0;

 protected:
  IaContext(const ProviderEntry& entry, std::shared_ptr<Hca> hca) : entry_(entry), hca_(std::move(hca)) {}
  ~IaContext() = default;

  IaCounters& ia_counters() { return ia_counters_; }

 private:
  const ProviderEntry& entry_;
  std::shared_ptr<Hca> hca_;
  IaCounters ia_counters_;
};

}  // namespace dapl
