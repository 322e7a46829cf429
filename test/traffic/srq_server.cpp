#include "test/traffic/srq_server.hpp"

#include "common/util/text.hpp"
#include "test/traffic/failure.hpp"

namespace dapl::test::traffic {

SrqServer::SrqServer(const Ia& ia, const Pz& pz, const Plan& plan, std::size_t side, CheckerOf checker_of)
    : plan_(plan.sides.at(side).srq),
      side_(side),
      checker_of_(std::move(checker_of)),
      area_("SRQ's area", ia, pz, plan_.area, plan.keys, DAT_MEM_PRIV_LOCAL_WRITE_FLAG),
      evd_(ia, unsigned{DAT_EVD_DTO_FLAG} | DAT_EVD_SOFTWARE_FLAG, count_of(plan_.buffers) + 1),
      srq_(ia, pz, count_of(plan_.buffers), static_cast<DAT_COUNT>(plan.segments)) {
  for (std::size_t i = 0; i < plan_.buffers.size(); ++i) srq_.receive(area_.triplets(plan_.buffers[i]), i);
}

void SrqServer::start() {
  thread_ = std::thread([this] { or_exit(side_, [this] { serve(); }); });
}

void SrqServer::stop() {
  must(evd_.try_post());
  thread_.join();
}

/// Has no time-out of its own: the round's time limit applies.
void SrqServer::serve() {
  // With one buffer the thread only blocks. With more it polls for a while first, as servers do.
  const std::size_t polls = 20 * (plan_.buffers.size() - 1);
  for (;;) {
    std::optional<DAT_EVENT> event;
    for (std::size_t i = 0; i < polls && !event; ++i) event = evd_.dequeue();
    if (!event) {
      DAT_COUNT remaining = 0;
      must(dat_evd_wait(evd_, DAT_TIMEOUT_INFINITE, 1, &event.emplace(), &remaining));
    }
    if (event->event_number == DAT_SOFTWARE_EVENT) return;
    handle(*event);
  }
}

void SrqServer::handle(const DAT_EVENT& event) {
  const std::uint64_t cookie = event.event_data.dto_completion_event_data.user_cookie.as_64;
  expect(cookie < plan_.buffers.size(), "the cookie of one of the SRQ's receives");
  const SgList& buffer = plan_.buffers[cookie];
  in_context([&] { return text("the SRQ's buffer {}", cookie); },
             [&] { checker_of_(endpoint_of(event)).on_shared_receive(event, area_, buffer); });
  srq_.receive(area_.triplets(buffer), cookie);
}

void SrqServer::expect_all_returned() {
  for (std::size_t i = 0; i < plan_.buffers.size(); ++i) {
    if (const auto event = evd_.dequeue()) handle(*event);
  }
  expect(!evd_.dequeue(), "no more completions than the SRQ has receives");
  area_.expect_no_stray_write();
  // Soft-RoCE loses the receive that a connection was filling when it ended.
  if (!target().is_soft) return;
  const DAT_SRQ_PARAM counts = srq_.query();
  expect(counts.available_dto_count == count_of(plan_.buffers),
         text("all {} receives to be back in the SRQ, not {}", plan_.buffers.size(),
              counts.available_dto_count));
  area_.expect_poison();
}

}  // namespace dapl::test::traffic
