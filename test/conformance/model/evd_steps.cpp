// The walk's calls on EVDs and CNOs.

#include <algorithm>

#include "common/util/text.hpp"
#include "test/conformance/model/random_walk.hpp"

namespace dapl::test::model {
namespace {

std::optional<Failure> empty_if(bool empty) {
  return empty ? std::optional(of_type(DAT_QUEUE_EMPTY)) : std::nullopt;
}

}  // namespace

void RandomWalk::take(Dispatcher& evd, const DAT_EVENT& event) {
  const Event actual = Event::from(event);
  trace_ += text("  took {}\n", actual.describe());
  expect(event.evd_handle == evd.real.handle(), "the event to name its EVD");
  evd.model.take(actual);
  if (actual.stream == Stream::connection) seen_.insert(actual.describe());
}

void RandomWalk::dequeue(Dispatcher& evd) {
  DAT_EVENT event{};
  DAT_RETURN result = DAT_SUCCESS;
  spin_until([&] {
    result = dat_evd_dequeue(evd.real, &event);
    return result != of_type(DAT_QUEUE_EMPTY) || evd.model.due.empty();
  });
  if (matches_model("dequeue", evd.name, result, empty_if(evd.model.due.empty()))) take(evd, event);
}

void RandomWalk::wait(Dispatcher& evd) {
  const auto threshold = static_cast<DAT_COUNT>(below(evd.model.due.size() + 3));
  const auto refusal = evd.model.refuses_wait(threshold);
  // Unsettled, the wait may have to sleep for its events; but it need not count all that are due.
  const bool settled = refusal || one_in(2);
  if (settled) settle();
  DAT_EVENT event{};
  DAT_COUNT left = -1;
  const DAT_RETURN result =
      dat_evd_wait(evd.real, settled ? 0 : timeout(test_timeout), threshold, &event, &left);
  if (matches_model("wait", text("{} for {}", evd.name, threshold), result, refusal)) {
    take(evd, event);
  } else if (result != of_type(DAT_TIMEOUT_EXPIRED)) {
    return;
  }
  expect(left <= evd.model.count() && left >= (settled ? evd.model.count() : threshold - 1),
         text("{} events to remain, not {}", evd.model.count(), left));
}

void RandomWalk::post_software_event(Host& host, Dispatcher& evd) {
  const std::uint64_t tag = next_cookie_++;
  const DAT_RETURN result = evd.real.try_post(reinterpret_cast<void*>(tag));
  if (!matches_model("post_se", text("{} tag {}", evd.name, tag), result, evd.model.refuses_post())) return;
  evd.model.due.push_back({Stream::software, DAT_HANDLE_NULL, DAT_SOFTWARE_EVENT, done(tag, 0)});
  if (evd.on_cno && evd.model.enabled) host.cno_triggered = true;
}

void RandomWalk::resize(Dispatcher& evd) {
  const DAT_COUNT length = evd.reserve + static_cast<DAT_COUNT>(below(evd.reserve == 0 ? 5 : 16));
  if (matches_model("resize", text("{} to {}", evd.name, length), dat_evd_resize(evd.real, length),
                    evd.model.refuses_resize(length))) {
    evd.model.length = length;
  }
}

void RandomWalk::toggle_state(Dispatcher& evd) {
  const bool on = !one_in(3);
  if (one_in(2)) {
    matches_model(on ? "enable" : "disable", evd.name, (on ? dat_evd_enable : dat_evd_disable)(evd.real), {});
    evd.model.enabled = on;
  } else {
    matches_model(on ? "clear_unwaitable" : "set_unwaitable", evd.name,
                  (on ? dat_evd_clear_unwaitable : dat_evd_set_unwaitable)(evd.real), {});
    evd.model.waitable = on;
  }
}

void RandomWalk::modify_cno(Host& host) {
  Dispatcher& evd = host.evds[2 + below(2)];
  evd.on_cno = !one_in(3);
  matches_model("modify_cno", text("{}{}", evd.name, evd.on_cno ? " on" : " off"),
                dat_evd_modify_cno(evd.real, evd.on_cno ? host.cno.handle() : DAT_HANDLE_NULL), {});
  // A trigger lasts while any EVD is attached, since that EVD's trigger may have merged into it.
  if (!host.evds[2].on_cno && !host.evds[3].on_cno) host.cno_triggered = false;
}

void RandomWalk::take_trigger(Host& host) {
  DAT_EVD_HANDLE named = DAT_HANDLE_NULL;
  const DAT_RETURN result = one_in(2) ? dat_cno_trigger(host.cno, &named) : dat_cno_wait(host.cno, 0, &named);
  if (!matches_model("take trigger", host.name, result, empty_if(!std::exchange(host.cno_triggered, false))))
    return;
  expect(std::any_of(host.evds.begin(), host.evds.end(),
                     [&](const Dispatcher& evd) { return evd.on_cno && evd.real.handle() == named; }),
         "the CNO to name one of its EVDs");
}

}  // namespace dapl::test::model
