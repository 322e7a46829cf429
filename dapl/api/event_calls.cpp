#include "dapl/api/boundary.hpp"
#include "dapl/core/event/cno.hpp"
#include "dapl/core/event/evd.hpp"

namespace dapl::api {
namespace {

/// Runs a call that may sleep. The call is a cancellation point, and survives a free of its object.
template <typename T, typename Wait>
DAT_RETURN waiting(DAT_HANDLE handle, DAT_TIMEOUT timeout, const Wait& wait) {
  pthread_testcancel();
  return shielded(entry_name_of(handle), [&](bool cancellable) {
    const HandleGuard<T> object(handle);
    if (!object) return with_cause(not_a<T>);
    const auto deadline = timeout == DAT_TIMEOUT_INFINITE ? Clock::time_point::max()
                                                          : Clock::now() + std::chrono::microseconds(timeout);
    return with_cause(wait(object, WaitOptions{.deadline = deadline, .cancellable = cancellable}));
  });
}

DAT_RETURN evd_create(DAT_IA_HANDLE ia_handle, DAT_COUNT length, DAT_CNO_HANDLE cno_handle,
                      DAT_EVD_FLAGS flags, DAT_EVD_HANDLE* evd_handle) {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    constexpr unsigned known_flags = DAT_EVD_SOFTWARE_FLAG | DAT_EVD_DEFAULT_FLAG | DAT_EVD_EXTENSION_BASE;
    require(length > 0, bad_argument(2), "the EVD's length must be positive");
    require(length <= ia.device().info().max_completions,
            failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEVD),
            "the EVD is longer than the IA's max_evd_qlen");
    Cno* cno = optional_argument<Cno>(ia, cno_handle);
    require((flags & ~known_flags) == 0, bad_argument(4), "unknown EVD flags");
    DAT_EVD_HANDLE& made = output(evd_handle, 5);
    made = ia.objects().create<Evd>(length, flags, cno).handle();
  });
}

DAT_RETURN evd_free(DAT_EVD_HANDLE handle) {
  return free_on_cm_thread<Evd>(handle, [](const Evd& evd) {
    require(!evd.in_use(), failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_IN_USE),
            "an endpoint, a service point or the IA still feeds the EVD");
  });
}

DAT_RETURN evd_wait(DAT_EVD_HANDLE handle, DAT_TIMEOUT timeout, DAT_COUNT threshold, DAT_EVENT* event,
                    DAT_COUNT* more) {
  return waiting<Evd>(handle, timeout, [&](const HandleGuard<Evd>& evd, WaitOptions options) {
    if (event == nullptr) return bad_argument(4);
    if (more == nullptr) return bad_argument(5);
    return evd->wait(threshold, options, *event, *more);
  });
}

DAT_RETURN evd_post_se(DAT_EVD_HANDLE handle, const DAT_EVENT* event) {
  Evd* evd = find<Evd>(handle);
  if (evd == nullptr) return not_a<Evd>;
  if (!evd->accepts(DAT_EVD_SOFTWARE_FLAG)) return bad_argument(1);
  if (event == nullptr || event->event_number != DAT_SOFTWARE_EVENT) return bad_argument(2);
  return evd->post_software_event(event->event_data.software_event_data.pointer);
}

DAT_RETURN evd_resize(DAT_EVD_HANDLE handle, DAT_COUNT length) {
  return with<Evd>(handle, [&](Evd& evd) {
    require(length > 0 && length <= evd.ia().device().info().max_completions, bad_argument(2),
            "the EVD's length must be from 1 to the IA's max_evd_qlen");
    evd.resize(length);
  });
}

DAT_RETURN evd_modify_cno(DAT_EVD_HANDLE handle, DAT_CNO_HANDLE cno_handle) {
  return with<Evd>(handle, [&](Evd& evd) { evd.set_cno(optional_argument<Cno>(evd.ia(), cno_handle)); });
}

template <void (Evd::*set)(bool) noexcept, bool value>
DAT_RETURN evd_switch(DAT_EVD_HANDLE handle) {
  return with<Evd>(handle, [](Evd& evd) { (evd.*set)(value); });
}

DAT_RETURN cno_create(DAT_IA_HANDLE ia_handle, DAT_OS_WAIT_PROXY_AGENT agent, DAT_CNO_HANDLE* cno_handle) {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    DAT_CNO_HANDLE& made = output(cno_handle, 3);
    made = ia.objects().create<Cno>(agent).handle();
  });
}

DAT_RETURN cno_fd_create(DAT_IA_HANDLE ia_handle, DAT_FD* fd, DAT_CNO_HANDLE* cno_handle) {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    DAT_FD& descriptor = output(fd, 2);
    DAT_CNO_HANDLE& made = output(cno_handle, 3);
    const Cno& cno = ia.objects().create<Cno>();
    descriptor = cno.descriptor();
    made = cno.handle();
  });
}

DAT_RETURN cno_trigger(DAT_CNO_HANDLE handle, DAT_EVD_HANDLE* evd_handle) {
  const DAT_RETURN result = with<Cno>(handle, [&](Cno& cno) {
    DAT_EVD_HANDLE& evd = output(evd_handle, 2);
    evd = cno.take_trigger();
  });
  // Without the error class, as for a wait that times out.
  return result == DAT_SUCCESS && *evd_handle == DAT_HANDLE_NULL ? DAT_RETURN{DAT_QUEUE_EMPTY} : result;
}

DAT_RETURN cno_free(DAT_CNO_HANDLE handle) {
  return free_on_cm_thread<Cno>(handle, [](const Cno& cno) {
    require(!cno.in_use() && !cno.has_waiter(), failure(DAT_INVALID_STATE, DAT_INVALID_STATE_CNO_IN_USE),
            "an EVD is attached to the CNO, or a thread waits on it");
  });
}

DAT_RETURN cno_modify_agent(DAT_CNO_HANDLE handle, DAT_OS_WAIT_PROXY_AGENT agent) {
  return with<Cno>(handle, [&](Cno& cno) { cno.set_agent(agent); });
}

DAT_RETURN cno_wait(DAT_CNO_HANDLE handle, DAT_TIMEOUT timeout, DAT_EVD_HANDLE* evd_handle) {
  return waiting<Cno>(handle, timeout, [&](const HandleGuard<Cno>& cno, WaitOptions options) {
    return evd_handle == nullptr ? bad_argument(3) : cno->wait(options, *evd_handle);
  });
}

}  // namespace

void add_event_calls(DAT_PROVIDER& table) {
  table.evd_create_func = evd_create;
  table.evd_query_func = query<Evd>;
  table.evd_free_func = evd_free;
  table.evd_wait_func = evd_wait;
  table.evd_post_se_func = recording_cause<evd_post_se>;
  table.evd_resize_func = evd_resize;
  table.evd_modify_cno_func = evd_modify_cno;
  table.evd_enable_func = evd_switch<&Evd::set_enabled, true>;
  table.evd_disable_func = evd_switch<&Evd::set_enabled, false>;
  table.evd_clear_unwaitable_func = evd_switch<&Evd::set_waitable, true>;
  table.evd_set_unwaitable_func = evd_switch<&Evd::set_waitable, false>;
  table.cno_create_func = cno_create;
  table.cno_fd_create_func = cno_fd_create;
  table.cno_trigger_func = cno_trigger;
  table.cno_query_func = query<Cno>;
  table.cno_free_func = cno_free;
  table.cno_modify_agent_func = cno_modify_agent;
  table.cno_wait_func = cno_wait;
}

}  // namespace dapl::api
