#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "dapl/core/endpoint/post_arguments.hpp"
#include "dapl/core/event/cqe_translator.hpp"
#include "dapl/core/memory/lmr.hpp"

namespace dapl {

/// A shared receive queue. Any thread may call it, but for set_low_watermark; it is freed on the HCA's.
/// Its receives complete in any order, each through the reporter of the endpoint that took it.
class Srq final : public Object, SharedReceiveQueue::Observer {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_SRQ;

  /// Tells the SRQ whose completions those of a queue pair are. Empty without an SRQ.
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

  Srq(Ia& ia, Pz& zone, const DAT_SRQ_ATTR& attributes);

  DAT_RETURN post(const PostArguments& arguments);
  void resize(DAT_COUNT depth);
  /// On the CM thread.
  void set_low_watermark(DAT_COUNT mark);
  DAT_SRQ_PARAM query();

  [[nodiscard]] const Pz& zone() const { return *zone_; }
  [[nodiscard]] DAT_COUNT max_segments() const { return max_segments_; }
  [[nodiscard]] SharedReceiveQueue& queue() const { return *queue_; }

  /// Under the lock of the EVD that the completion came to.
  CqeTranslator::Result retire(Wqe& record, const Completion& completion, DAT_EVENT& event) noexcept;

 private:
  struct Counts {
    DAT_COUNT available;
    DAT_COUNT outstanding;
  };
  Counts count();
  void add_records(std::size_t depth);
  void on_low() noexcept override;
  void on_failure() noexcept override;
  void report_news();

  UseRef<Pz> zone_;
  const DAT_COUNT max_segments_;

  Lock lock_;  // After an EVD's.
  std::size_t depth_ = 0;
  DAT_COUNT low_watermark_;
  std::deque<Wqe> records_;
  std::vector<Wqe*> spare_records_;
  std::unordered_map<std::uint32_t, CqeTranslator*> members_;

  std::atomic<bool> armed_;
  std::atomic<bool> ran_low_{false};
  std::atomic<bool> failed_{false};
  bool failure_reported_ = false;
  CmThread::Task report_news_;
  std::unique_ptr<SharedReceiveQueue> queue_;  // Last, so that its reports end first.
};

}  // namespace dapl
