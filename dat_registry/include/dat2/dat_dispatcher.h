/* Waiting for events: event dispatchers, and the notification objects that join several of them. */
#ifndef DAT2_DAT_DISPATCHER_H
#define DAT2_DAT_DISPATCHER_H

#include <dat2/dat_event.h>
#include <dat2/dat_types.h>

/* Event dispatchers. */

/* The kinds of event that an EVD takes. */
typedef enum dat_evd_flags {
  DAT_EVD_SOFTWARE_FLAG = 0x001,
  DAT_EVD_CR_FLAG = 0x010,
  DAT_EVD_DTO_FLAG = 0x020,
  DAT_EVD_CONNECTION_FLAG = 0x040,
  DAT_EVD_RMR_BIND_FLAG = 0x080,
  DAT_EVD_ASYNC_FLAG = 0x100,
  DAT_EVD_DEFAULT_FLAG = 0x1F0,
  DAT_EVD_EXTENSION_BASE = 0x200
} DAT_EVD_FLAGS;

typedef enum dat_evd_state {
  DAT_EVD_STATE_ENABLED = 0x01,
  DAT_EVD_STATE_DISABLED = 0x02,
  DAT_EVD_STATE_WAITABLE = 0x04,
  DAT_EVD_STATE_UNWAITABLE = 0x08,
  DAT_EVD_STATE_CONFIG_NOTIFY = 0x10,
  DAT_EVD_STATE_CONFIG_SOLICITED = 0x20,
  DAT_EVD_STATE_CONFIG_THRESHOLD = 0x30
} DAT_EVD_STATE;

typedef struct dat_evd_param {
  DAT_IA_HANDLE ia_handle;
  DAT_COUNT evd_qlen;
  DAT_EVD_STATE evd_state;
  DAT_CNO_HANDLE cno_handle;
  DAT_EVD_FLAGS evd_flags;
} DAT_EVD_PARAM;

typedef enum dat_evd_param_mask {
  DAT_EVD_FIELD_IA_HANDLE = 0x01,
  DAT_EVD_FIELD_EVD_QLEN = 0x02,
  DAT_EVD_FIELD_EVD_STATE = 0x04,
  DAT_EVD_FIELD_CNO = 0x08,
  DAT_EVD_FIELD_EVD_FLAGS = 0x10,
  DAT_EVD_FIELD_ALL = 0x1F
} DAT_EVD_PARAM_MASK;

/** Make, query, resize or free an event dispatcher.
 *
 * An EVD is a queue of events. Make it as long as all the queues that feed it: more completions than that
 * overflow it, which on verbs ruins it. Connection and asynchronous events are never lost. A resize keeps all
 * events, and a free drops them.
 *
 * @type DAT_EVD_PARAM
 * @param ia The adapter.
 * @param min_length The length, from 1 to the IA's `max_evd_qlen`.
 * @param cno The CNO that its events trigger, or null.
 * @param flags The streams that it takes, in any mix: `DAT_EVD_DTO_FLAG`, `DAT_EVD_RMR_BIND_FLAG`,
 *   `DAT_EVD_CONNECTION_FLAG`, `DAT_EVD_CR_FLAG`, `DAT_EVD_ASYNC_FLAG` and `DAT_EVD_SOFTWARE_FLAG`.
 *   `DAT_EVD_DEFAULT_FLAG` is all but the last.
 * @param evd The EVD, or the place that gets a new one.
 * @param mask,param A query fills all of `param`, whatever the mask.
 * @retval DAT_INSUFFICIENT_RESOURCES A new EVD would be longer than `max_evd_qlen`.
 * @retval DAT_INVALID_STATE A resize finds more events queued than the new length, or would shrink the EVD
 *   under a waiter. A free finds that an endpoint, a service point or the IA feeds the EVD.
 * @retval DAT_MODEL_NOT_SUPPORTED The EVD that is to grow takes an SRQ's receives, and the adapter cannot
 *   resize a CQ.
 * @threads Any thread may call at any time, but none may free an object that another is using. A thread that
 *   waits on an EVD that is freed returns `DAT_ABORT`.
 * @see dat_evd_wait(3), dat_evd_post_se(3), dat_cno_create(3)
 */
DAT_PUBLIC DAT_RETURN dat_evd_create(DAT_IA_HANDLE ia, DAT_COUNT min_length, DAT_CNO_HANDLE cno,
                                     DAT_EVD_FLAGS flags, DAT_EVD_HANDLE* evd);
DAT_PUBLIC DAT_RETURN dat_evd_query(DAT_EVD_HANDLE evd, DAT_EVD_PARAM_MASK mask, DAT_EVD_PARAM* param);
DAT_PUBLIC DAT_RETURN dat_evd_resize(DAT_EVD_HANDLE evd, DAT_COUNT min_length);
DAT_PUBLIC DAT_RETURN dat_evd_free(DAT_EVD_HANDLE evd);

/** Take an event.
 *
 * Both take the first event of an EVD. `dat_evd_wait` does so once `threshold` events are queued; a signal
 * does not end the wait. `dat_evd_dequeue` never blocks, and is the quickest way to poll.
 *
 * Events keep their order within a stream. dat(7) lists them, and says which completions wake a waiter.
 *
 * @type DAT_EVENT DAT_EVENT_DATA
 * @param evd The EVD.
 * @param timeout Microseconds, or `DAT_TIMEOUT_INFINITE`.
 * @param threshold From 1 to the EVD's length.
 * @param event Gets the event.
 * @param remaining Gets the number of events that are still queued, also after a time-out.
 * @retval DAT_QUEUE_EMPTY A dequeue found no event. This code may lack the error class.
 * @retval DAT_TIMEOUT_EXPIRED A wait took nothing. This code may lack it too.
 * @retval DAT_ABORT The EVD was freed, or its IA closed, during the wait.
 * @retval DAT_INVALID_STATE Another thread waits on the EVD. Or a wait finds the EVD unwaitable, or has a
 *   threshold above 1 although a queue with `DAT_COMPLETION_UNSIGNALLED_FLAG` or
 *   `DAT_COMPLETION_SOLICITED_WAIT_FLAG` feeds it.
 * @threads Any thread may call them, but an EVD has one waiter at a time. A thread may be cancelled in a
 *   wait. Another thread may free the EVD under a wait, but not under a dequeue.
 * @see dat_evd_create(3), dat_evd_set_unwaitable(3), dat_cno_wait(3), dapl_describe_event(3)
 */
DAT_PUBLIC DAT_RETURN dat_evd_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold,
                                   DAT_EVENT* event, DAT_COUNT* remaining);
DAT_PUBLIC DAT_RETURN dat_evd_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT* event);

/** Queue an event of the program's own.
 *
 * This is a way for one thread to wake another that waits on the EVD.
 *
 * @param evd An EVD with `DAT_EVD_SOFTWARE_FLAG`.
 * @param event Its `event_number` is `DAT_SOFTWARE_EVENT`. Only `event_data.software_event_data.pointer` is
 *   passed on.
 * @retval DAT_QUEUE_FULL The EVD is full.
 * @retval DAT_INVALID_PARAMETER The EVD lacks the flag, or the event has another number.
 * @see dat_evd_wait(3)
 */
DAT_PUBLIC DAT_RETURN dat_evd_post_se(DAT_EVD_HANDLE evd, const DAT_EVENT* event);

/** Forbid or allow waits on an event dispatcher.
 *
 * Between the two calls, the present wait and new ones give `DAT_INVALID_STATE`. Events still arrive, and
 * dequeuing works.
 *
 * @param evd The EVD.
 * @see dat_evd_wait(3)
 */
DAT_PUBLIC DAT_RETURN dat_evd_set_unwaitable(DAT_EVD_HANDLE evd);
DAT_PUBLIC DAT_RETURN dat_evd_clear_unwaitable(DAT_EVD_HANDLE evd);

/** Choose which notification object an event dispatcher triggers.
 *
 * `dat_evd_modify_cno` attaches an EVD to a CNO. Between `dat_evd_disable` and `dat_evd_enable`, its events
 * are queued but do not trigger that. A new EVD is enabled.
 *
 * @param evd The EVD.
 * @param cno A CNO of the same IA, or null for none.
 * @see dat_cno_create(3), dat_cno_wait(3)
 */
DAT_PUBLIC DAT_RETURN dat_evd_modify_cno(DAT_EVD_HANDLE evd, DAT_CNO_HANDLE cno);
DAT_PUBLIC DAT_RETURN dat_evd_enable(DAT_EVD_HANDLE evd);
DAT_PUBLIC DAT_RETURN dat_evd_disable(DAT_EVD_HANDLE evd);

/* Consumer notification objects. */

typedef void (*DAT_AGENT_FUNC)(DAT_PVOID instance_data, DAT_EVD_HANDLE evd);

/* A function to call when a CNO triggers. */
typedef struct dat_os_wait_proxy_agent {
  DAT_PVOID instance_data;
  DAT_AGENT_FUNC proxy_agent_func;
} DAT_OS_WAIT_PROXY_AGENT;

#define DAT_OS_WAIT_PROXY_AGENT_NULL (__extension__(DAT_OS_WAIT_PROXY_AGENT){NULL, NULL})

typedef enum dat_proxy_type {
  DAT_PROXY_TYPE_NONE = 0x0,
  DAT_PROXY_TYPE_AGENT = 0x1,
  DAT_PROXY_TYPE_FD = 0x2
} DAT_PROXY_TYPE;

typedef struct dat_cno_param {
  DAT_IA_HANDLE ia_handle;
  DAT_PROXY_TYPE proxy_type;
  union {
    DAT_OS_WAIT_PROXY_AGENT agent;
    DAT_FD fd;
    DAT_PVOID none;
  } proxy;
} DAT_CNO_PARAM;

/* Unlike the other masks, these values are not distinct bits. */
typedef enum dat_cno_param_mask {
  DAT_CNO_FIELD_IA_HANDLE = 0x1,
  DAT_CNO_FIELD_PROXY_TYPE = 0x2,
  DAT_CNO_FIELD_PROXY = 0x3,
  DAT_CNO_FIELD_ALL = 0x4
} DAT_CNO_PARAM_MASK;

/** Make, query, change or free a notification object.
 *
 * A CNO is one wake-up for several EVDs. It is triggered by an event that arrives on an attached, enabled EVD
 * that has no waiter. The program learns of that by `dat_cno_wait`, through a descriptor, or from an agent.
 * `dat_cno_modify_agent` installs or removes the agent.
 *
 * @type DAT_OS_WAIT_PROXY_AGENT DAT_CNO_PARAM
 * @param ia The adapter.
 * @param agent `DAT_OS_WAIT_PROXY_AGENT_NULL`, or a function and its argument. The next trigger calls it with
 *   the EVD, once.
 * @param cno The CNO, or the place that gets a new one.
 * @param fd Gets a descriptor that is readable in `poll` or `epoll` while the CNO is triggered. Neither read
 *   nor close it.
 * @param mask,param A query fills all of `param`, whatever the mask.
 * @retval DAT_INVALID_STATE A CNO with a descriptor is given an agent. Or one that is to be freed has an
 *   attached EVD or a waiter.
 * @threads Any thread may call at any time, but none may free an object that another is using. An agent runs
 *   on the thread that makes the device's connections. It may make DAT calls, but delays those connections
 *   until it returns, and cannot close its IA.
 * @see dat_cno_wait(3), dat_evd_modify_cno(3)
 */
DAT_PUBLIC DAT_RETURN dat_cno_create(DAT_IA_HANDLE ia, DAT_OS_WAIT_PROXY_AGENT agent, DAT_CNO_HANDLE* cno);
DAT_PUBLIC DAT_RETURN dat_cno_fd_create(DAT_IA_HANDLE ia, DAT_FD* fd, DAT_CNO_HANDLE* cno);
DAT_PUBLIC DAT_RETURN dat_cno_query(DAT_CNO_HANDLE cno, DAT_CNO_PARAM_MASK mask, DAT_CNO_PARAM* param);
DAT_PUBLIC DAT_RETURN dat_cno_modify_agent(DAT_CNO_HANDLE cno, DAT_OS_WAIT_PROXY_AGENT agent);
DAT_PUBLIC DAT_RETURN dat_cno_free(DAT_CNO_HANDLE cno);

/** Take the trigger of a notification object.
 *
 * A CNO stays triggered until the trigger is taken, and further ones merge into it. `dat_cno_wait` waits for
 * the trigger, and takes it. Despite its name, `dat_cno_trigger` takes it too, without waiting.
 *
 * The EVD that they name is only a hint: take the trigger, and then empty all the CNO's EVDs.
 *
 * @param cno The CNO.
 * @param timeout Microseconds, or `DAT_TIMEOUT_INFINITE`.
 * @param evd Gets an EVD that triggered it. Freeing the last attached EVD ends a wait with success and null
 *   here.
 * @retval DAT_QUEUE_EMPTY There is no trigger, or the time ran out. This code lacks the error class.
 * @retval DAT_ABORT The IA was closed during the wait.
 * @threads Any thread may call them, and may be cancelled in a wait. Another thread may close the IA under a
 *   wait.
 * @see dat_cno_create(3), dat_evd_dequeue(3)
 */
DAT_PUBLIC DAT_RETURN dat_cno_wait(DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout, DAT_EVD_HANDLE* evd);
DAT_PUBLIC DAT_RETURN dat_cno_trigger(DAT_CNO_HANDLE cno, DAT_EVD_HANDLE* evd);

#endif
