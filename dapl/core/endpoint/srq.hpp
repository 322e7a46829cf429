#pragma once

#include <memory>
#include <unordered_map>

#include "dapl/core/endpoint/post_arguments.hpp"
#include "dapl/core/event/cqe_translator.hpp"
#include "dapl/core/memory/pz.hpp"
#include "dapl/core/object/object_table.hpp"

namespace dapl {

/// A shared receive queue. Any thread may call an SRQ, but for set_low_watermark; the CM thread frees it.
/// Its receives complete in any order, each through the CqeTranslator of the endpoint that took the receive.
class Srq final : public Object, SharedWorkQueue, SharedReceiveQueue::Observer {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_SRQ;

  /// Tells the SRQ which endpoint a QPN stands for. Empty without an SRQ.
  class Membership {
   public:
    Membership() = default;
    Membership(Srq& srq, std::uint32_t queue_pair, CqeTranslator& translator);

   private:
    struct Leave {
      std::uint32_t queue_pair;
      CqeTranslator* translator;
      void operator()(Srq* srq) const noexcept;
    };
    std::unique_ptr<Srq, Leave> srq_{nullptr, {}};
  };

  /// `objects` has the EVDs on which the receives may complete.
  Srq(IaContext& ia, ObjectTable& objects, Pz& zone, const DAT_SRQ_ATTR& attributes);

  template <typename Device>
  DAT_RETURN post(const PostArguments& arguments) noexcept {
    const typename Device::Guard guard(lock_);
    Wqe& wqe = *free_wqes_;
    if (const DAT_RETURN refusal = arguments.fill(wqe, max_segments_)) return refusal;
    if (wqe.next == nullptr || posted_ >= depth_ || failed_.load(std::memory_order_relaxed)) [[unlikely]] {
      if (const DAT_RETURN refusal = make_room()) return refusal;
    }
    wqe.opcode = Opcode::receive;
    wqe.status = DAT_DTO_SUCCESS;
    wqe.flags = Wqe::shared;
    Wqe* next_free = wqe.next;
    if (!static_cast<typename Device::SharedReceiveQueue&>(*queue_).post(wqe)) return device_refused;
    free_wqes_ = next_free;
    ++posted_;
    return DAT_SUCCESS;
  }
  void resize(DAT_COUNT depth);
  /// On the CM thread.
  void set_low_watermark(DAT_COUNT mark);
  DAT_SRQ_PARAM query();
  /// The receives whose CQEs have not been reaped. Empty if the lock cannot be had by `deadline`.
  std::optional<std::uint32_t> count_posted(Clock::time_point deadline) noexcept;

  [[nodiscard]] const Pz& zone() const { return *zone_; }
  [[nodiscard]] DAT_COUNT max_segments() const { return max_segments_; }
  [[nodiscard]] SharedReceiveQueue& queue() const { return *queue_; }

 private:
  struct Counts {
    DAT_COUNT available;
    DAT_COUNT outstanding;
  };
  Counts count();
  [[nodiscard]] DAT_SRQ_HANDLE srq_handle() const noexcept override { return handle(); }
  CqeResult retire(Wqe& wqe, DAT_EVENT& event) noexcept override;
  DAT_RETURN make_room() noexcept;
  void on_limit_reached() noexcept override;
  void on_failure() noexcept override;
  void report_events();

  ObjectTable& objects_;
  UseRef<Pz> zone_;
  const DAT_COUNT max_segments_;

  BiasedLock lock_;  // After an EVD's.
  std::uint32_t depth_;
  std::uint32_t posted_ = 0;  // And not retired.
  DAT_COUNT low_watermark_;
  WqeSlabs slabs_;
  Wqe* free_wqes_ = nullptr;  // There is always one.
  std::unordered_map<std::uint32_t, CqeTranslator*> members_;

  std::atomic<bool> armed_;
  std::atomic<bool> limit_reached_{false};
  std::atomic<bool> failed_{false};
  bool failure_reported_ = false;
  CmThread::Task report_events_;
  std::unique_ptr<SharedReceiveQueue> queue_;  // Last, so that its callbacks end first.
};

}  // namespace dapl
