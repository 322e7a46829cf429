#pragma once

#include <mutex>
#include <vector>

#include "common/sys/event_count.hpp"
#include "dapl/core/object/object.hpp"

namespace dapl {

class Evd;

/// One wake-up flag for several EVDs. The flag stays set until a wait takes it, and triggers meanwhile merge.
/// Any thread may call a CNO; the CM thread frees it, and runs its agent.
class Cno final : public Object {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_CNO;
  enum class DetachReason { moved, freed };

  Cno(IaContext& ia, DAT_OS_WAIT_PROXY_AGENT agent);
  /// With a descriptor that is readable while the flag is set.
  explicit Cno(IaContext& ia);

  DAT_RETURN wait(WaitOptions options, DAT_EVD_HANDLE& evd);
  /// Clears the flag without waiting. Null if the flag was not set.
  DAT_EVD_HANDLE take_trigger() noexcept;
  void set_agent(DAT_OS_WAIT_PROXY_AGENT agent);
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  DAT_CNO_PARAM query();
  [[nodiscard]] bool has_waiter() const { return waiters_ != 0; }

  /// Tells the agent, with a null EVD, that the IA closes.
  void dismiss_agent();

  // For the EVDs. Only trigger may be called under their locks.

  void attach(Evd& evd);
  void detach(Evd& evd, DetachReason reason) noexcept;
  void trigger(DAT_EVD_HANDLE evd) noexcept;

 private:
  void release_waiters() noexcept override;
  void call_agent(DAT_EVD_HANDLE evd);
  void stop_polling_members() noexcept;
  /// Under lock_. Returns the previous trigger.
  DAT_EVD_HANDLE set_trigger(DAT_EVD_HANDLE evd) noexcept;

  Descriptor descriptor_;

  std::mutex members_mutex_;
  std::vector<Evd*> members_;

  Lock lock_;
  DAT_EVD_HANDLE triggered_by_ = DAT_HANDLE_NULL;
  unsigned times_emptied_ = 0;  // How often the last EVD was freed.
  bool closing_ = false;
  DAT_OS_WAIT_PROXY_AGENT agent_;
  std::atomic<DAT_EVD_HANDLE> agents_evd_{DAT_HANDLE_NULL};

  std::atomic<int> waiters_{0};
  EventCount event_count_;
  CmThread::Task call_agent_;
};

}  // namespace dapl
