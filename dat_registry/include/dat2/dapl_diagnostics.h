/* Failures, events and completion statuses in words. This header is dapl's own, and no part of DAT. */
#ifndef DAT2_DAPL_DIAGNOSTICS_H
#define DAT2_DAPL_DIAGNOSTICS_H

#include <dat2/dat_ib_extensions.h>

/** Say why the calling thread's last DAT call failed.
 *
 * A return code gives the kind of failure. This gives its cause, such as the line of `dat.conf`, the port
 * that is taken or the limit to raise. Call it straight after the call that failed. An empty queue and a
 * time-out record no cause, and a success need not clear it. The wording is for people, and may change.
 *
 * Only dapl's `libdat2` has this function, in the symbol version `DAPL_1.0`. A program that must also run on
 * OFA DAPL's finds it with `dlsym`. Another vendor's provider records no cause, so with one the text is empty
 * or the registry's last.
 *
 * @return A line of at most 1023 bytes, which is empty if no cause was recorded. It is never null, and lasts
 *   until the thread's next DAT call other than `dat_strerror`.
 * @threads Each thread has its own cause.
 * @see dat_strerror(3), dapl_describe_event(3)
 */
DAT_PUBLIC const char* dapl_last_failure(void);

typedef struct dapl_description {
  const char* name;    /* The enumerator. */
  const char* meaning; /* A phrase in lower case. */
} DAPL_DESCRIPTION;

#define DAPL_DESCRIBE(enumerator, phrase) \
  case enumerator:                        \
    found.name = #enumerator;             \
    found.meaning = phrase;               \
    break

/** Name an event number or a completion status.
 *
 * Both are inline, so a program that uses them runs on any `libdat2`.
 *
 * @type DAPL_DESCRIPTION
 * @param number The `event_number` of a `DAT_EVENT`, which may be an InfiniBand extension's.
 * @param status The `status` of a transfer's or a bind's completion.
 * @return Two static strings, which are never null. The name of any other value is "an unknown event" or "an
 *   unknown status".
 * @threads Any thread may call them at any time.
 * @see dapl_last_failure(3), dat_strerror(3), dat_evd_wait(3)
 */
static __inline__ DAPL_DESCRIPTION dapl_describe_event(DAT_UINT32 number) {
  DAPL_DESCRIPTION found = {"an unknown event", "the provider gave an unknown reason"};
  switch (number) {
    DAPL_DESCRIBE(DAT_DTO_COMPLETION_EVENT, "a transfer has ended");
    DAPL_DESCRIBE(DAT_RMR_BIND_COMPLETION_EVENT, "a bind has ended");
    DAPL_DESCRIBE(DAT_CONNECTION_REQUEST_EVENT, "a client asks for a connection");
    DAPL_DESCRIBE(DAT_CONNECTION_EVENT_ESTABLISHED, "the connection is up");
    DAPL_DESCRIBE(DAT_CONNECTION_EVENT_PEER_REJECTED, "the server turned the request down");
    DAPL_DESCRIBE(
        DAT_CONNECTION_EVENT_NON_PEER_REJECTED,
        "the connection was refused; a server must listen on that address, with the same kind of device");
    DAPL_DESCRIBE(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR, "the client gave up");
    DAPL_DESCRIBE(DAT_CONNECTION_EVENT_DISCONNECTED, "the peer hung up");
    DAPL_DESCRIBE(DAT_CONNECTION_EVENT_BROKEN, "the connection broke");
    DAPL_DESCRIBE(DAT_CONNECTION_EVENT_TIMED_OUT, "no answer came in time");
    DAPL_DESCRIBE(DAT_CONNECTION_EVENT_UNREACHABLE, "the host is unreachable");
    DAPL_DESCRIBE(DAT_ASYNC_ERROR_EVD_OVERFLOW, "an event queue overflowed");
    DAPL_DESCRIBE(DAT_ASYNC_ERROR_IA_CATASTROPHIC, "the adapter failed");
    DAPL_DESCRIBE(DAT_ASYNC_ERROR_EP_BROKEN, "an endpoint or an SRQ broke, or passed a watermark");
    DAPL_DESCRIBE(DAT_ASYNC_ERROR_TIMED_OUT, "the provider timed out");
    DAPL_DESCRIBE(DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, "the provider or its port has a problem");
    DAPL_DESCRIBE(DAT_HA_DOWN_TO_1, "the connection has only one path left");
    DAPL_DESCRIBE(DAT_HA_UP_TO_MULTI_PATH, "the connection has several paths again");
    DAPL_DESCRIBE(DAT_SOFTWARE_EVENT, "the program posted an event");
    DAPL_DESCRIBE(DAT_EXTENSION_EVENT, "an extension reports an event");
    DAPL_DESCRIBE(DAT_IB_DTO_EVENT, "an extension's transfer has ended");
    DAPL_DESCRIBE(DAT_IB_UD_CONNECTION_REQUEST_EVENT, "a client asks for a datagram address");
    DAPL_DESCRIBE(DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED, "the peer's datagram address has come");
    DAPL_DESCRIBE(DAT_IB_UD_CONNECTION_REJECT_EVENT, "the server withheld its datagram address");
    DAPL_DESCRIBE(DAT_IB_UD_CONNECTION_ERROR_EVENT, "a datagram or an exchange of addresses failed");
    DAPL_DESCRIBE(DAT_IB_COLLECTIVE_EVENT, "a collective operation has ended");
    default:
      break;
  }
  return found;
}
static __inline__ DAPL_DESCRIPTION dapl_describe_dto_status(DAT_UINT32 status) {
  DAPL_DESCRIPTION found = {"an unknown status", "the provider gave an unknown reason"};
  switch (status) {
    DAPL_DESCRIBE(DAT_DTO_SUCCESS, "the transfer succeeded");
    DAPL_DESCRIBE(DAT_DTO_ERR_FLUSHED, "the connection ended");
    DAPL_DESCRIBE(DAT_DTO_ERR_LOCAL_LENGTH, "the message is longer than its buffer");
    DAPL_DESCRIBE(DAT_DTO_ERR_LOCAL_EP, "the local endpoint could not carry it out");
    DAPL_DESCRIBE(DAT_DTO_ERR_LOCAL_PROTECTION, "access to local memory was denied");
    DAPL_DESCRIBE(DAT_DTO_ERR_BAD_RESPONSE, "the peer's response made no sense");
    DAPL_DESCRIBE(DAT_DTO_ERR_REMOTE_ACCESS, "access to the peer's memory was denied");
    DAPL_DESCRIBE(DAT_DTO_ERR_REMOTE_RESPONDER, "the peer could not carry it out");
    DAPL_DESCRIBE(DAT_DTO_ERR_TRANSPORT, "the peer is gone or out of reach");
    DAPL_DESCRIBE(DAT_DTO_ERR_RECEIVER_NOT_READY, "the peer posted no receive");
    DAPL_DESCRIBE(DAT_DTO_ERR_PARTIAL_PACKET, "only part of the data arrived");
    DAPL_DESCRIBE(DAT_RMR_OPERATION_FAILED, "the device refused the bind");
    DAPL_DESCRIBE(DAT_DTO_ERR_LOCAL_MM_ERROR, "the device could not change a registration");
    default:
      break;
  }
  return found;
}

#undef DAPL_DESCRIBE

#endif
