#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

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

  DAT_RETURN post(const PostArguments& arguments);
  void resize(DAT_COUNT depth);
  /// On the CM thread.
  void set_low_watermark(DAT_COUNT mark);
  DAT_SRQ_PARAM query();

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
  CqeResult retire(Wqe& wqe, const Completion& completion, DAT_EVENT& event) noexcept override;
  void add_wqes(std::size_t depth);
  void on_limit_reached() noexcept override;
  void on_failure() noexcept override;
  void report_events();

  ObjectTable& objects_;
  UseRef<Pz> zone_;
  const DAT_COUNT max_segments_;

  Lock lock_;  // After an EVD's.
  std::size_t depth_ = 0;
  DAT_COUNT low_watermark_;
  std::deque<Wqe> wqes_;
  std::vector<Wqe*> spare_wqes_;
  std::unordered_map<std::uint32_t, CqeTranslator*> members_;

  std::atomic<bool> armed_;
  std::atomic<bool> limit_reached_{false};
  std::atomic<bool> failed_{false};
  bool failure_reported_ = false;
  CmThread::Task report_events_;
  std::unique_ptr<SharedReceiveQueue> queue_;  // Last, so that its callbacks end first.
};

}  // namespace dapl
