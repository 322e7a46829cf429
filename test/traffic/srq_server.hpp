#pragma once

#include <functional>
#include <thread>

#include "test/traffic/checker.hpp"

namespace dapl::test::traffic {

/// An SRQ, and a thread that checks each of its receives and posts it again. Which sender gets a receive is
/// open, so no fixed order of posts could be sure to feed them all.
class SrqServer {
 public:
  using CheckerOf = std::function<Checker&(DAT_EP_HANDLE)>;
  SrqServer(const Ia& ia, const Pz& pz, const Plan& plan, std::size_t side, CheckerOf checker_of);

  [[nodiscard]] const Srq& srq() const { return srq_; }
  [[nodiscard]] const Evd& evd() const { return evd_; }

  void start();
  void stop();
  /// After stop(), and the end of all its connections.
  void expect_all_returned();
  Area& area() { return area_; }

 private:
  void serve();
  void handle(const DAT_EVENT& event);

  const SrqPlan& plan_;
  const std::size_t side_;
  const CheckerOf checker_of_;
  Area area_;
  Evd evd_;
  Srq srq_;
  std::thread thread_;
};

}  // namespace dapl::test::traffic
