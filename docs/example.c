/* A client connects, writes into the server's memory, and sends a message to say so.
 *
 *   cc -std=c99 example.c -ldat2 -o example
 *   ./example dapl-local &                    prints: listening on 127.0.0.1 QUALIFIER
 *   ./example dapl-local 127.0.0.1 QUALIFIER
 */
#define _POSIX_C_SOURCE 200809L /* NOLINT: the name is POSIX's. */
#include <dat2/dapl_diagnostics.h>
#include <dat2/udat.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRY(call) check(call, #call)
#define MINUTE 60000000 /* Time-outs are in microseconds. */

static DAT_IA_HANDLE ia;
static DAT_EVD_HANDLE evd;
static DAT_EP_HANDLE ep;
static DAT_LMR_CONTEXT local_key;
static DAT_RMR_CONTEXT remote_key;
static struct {
  char message[64];
  char written[64];
} memory;

static void fail(const char* what, const char* why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(1);
}

static void check(DAT_RETURN status, const char* call) {
  const char* type = "";
  const char* subtype = "";
  if (status == DAT_SUCCESS) return;
  dat_strerror(status, &type, &subtype);
  fprintf(stderr, "%s: %s %s: %s\n", call, type, subtype, dapl_last_failure());
  exit(1);
}

static DAT_EVENT_DATA await(DAT_EVENT_NUMBER wanted) {
  DAT_EVENT event;
  DAT_COUNT remaining = 0;
  TRY(dat_evd_wait(evd, MINUTE, 1, &event, &remaining));
  if (event.event_number == DAT_DTO_COMPLETION_EVENT) {
    const DAT_DTO_COMPLETION_STATUS status = event.event_data.dto_completion_event_data.status;
    const DAPL_DESCRIPTION outcome = dapl_describe_dto_status(status);
    if (status != DAT_DTO_SUCCESS) fail(outcome.name, outcome.meaning);
  }
  const DAPL_DESCRIPTION came = dapl_describe_event(event.event_number);
  if (event.event_number != wanted) fail(came.name, came.meaning);
  return event.event_data;
}

static void set_up(char* entry) {
  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  DAT_PZ_HANDLE pz = DAT_HANDLE_NULL;
  DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
  const DAT_REGION_DESCRIPTION region = {.for_va = &memory};
  TRY(dat_ia_open(entry, 8, &async_evd, &ia));
  TRY(dat_pz_create(ia, &pz));
  TRY(dat_evd_create(ia, 64, DAT_HANDLE_NULL, DAT_EVD_DEFAULT_FLAG, &evd));
  TRY(dat_ep_create(ia, pz, evd, evd, evd, NULL, &ep));
  TRY(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, region, sizeof memory, pz, DAT_MEM_PRIV_ALL_FLAG,
                     DAT_VA_TYPE_VA, &lmr, &local_key, &remote_key, NULL, NULL));
}

static void serve(void) {
  DAT_LMR_TRIPLET inbox = {(uintptr_t)memory.message, sizeof memory.message, local_key};
  DAT_RMR_TRIPLET target = {(uintptr_t)memory.written, sizeof memory.written, remote_key};
  const DAT_DTO_COOKIE cookie = {.as_64 = 0};
  DAT_IA_ATTR adapter;
  DAT_CONN_QUAL qualifier = 0;
  DAT_PSP_HANDLE psp = DAT_HANDLE_NULL;
  TRY(dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, &adapter, 0, NULL));
  TRY(dat_psp_create_any(ia, &qualifier, evd, DAT_PSP_CONSUMER_FLAG, &psp));
  char host[INET6_ADDRSTRLEN] = "";
  getnameinfo(adapter.ia_address_ptr, sizeof(DAT_SOCK_ADDR6), host, sizeof host, NULL, 0, NI_NUMERICHOST);
  printf("listening on %s %llu\n", host, (unsigned long long)qualifier);
  fflush(stdout);

  /* The receive is posted before the peer can send. The private data tells it where it may write. */
  TRY(dat_ep_post_recv(ep, 1, &inbox, cookie, DAT_COMPLETION_DEFAULT_FLAG));
  DAT_CR_HANDLE request = await(DAT_CONNECTION_REQUEST_EVENT).cr_arrival_event_data.cr_handle;
  TRY(dat_cr_accept(request, ep, sizeof target, &target));

  /* Completions and connection events are two streams, so either may come first. */
  for (DAT_EVENT event = {0}; event.event_number != DAT_CONNECTION_EVENT_DISCONNECTED;) {
    DAT_COUNT remaining = 0;
    TRY(dat_evd_wait(evd, MINUTE, 1, &event, &remaining));
    /* A message arrives after the writes that were posted before it. */
    if (event.event_number == DAT_DTO_COMPLETION_EVENT &&
        event.event_data.dto_completion_event_data.status == DAT_DTO_SUCCESS) {
      printf("received \"%.64s\", and found \"%.64s\"\n", memory.message, memory.written);
    }
  }
}

static void visit(const char* address, DAT_CONN_QUAL qualifier) {
  DAT_LMR_TRIPLET message = {(uintptr_t)memory.message, sizeof memory.message, local_key};
  DAT_LMR_TRIPLET source = {(uintptr_t)memory.written, sizeof memory.written, local_key};
  const DAT_DTO_COOKIE cookie = {.as_64 = 0};
  DAT_RMR_TRIPLET target;
  struct addrinfo* server = NULL;
  if (getaddrinfo(address, NULL, NULL, &server) != 0) fail(address, "no such host");
  TRY(dat_ep_connect(ep, server->ai_addr, qualifier, MINUTE, 0, NULL, DAT_QOS_BEST_EFFORT,
                     DAT_CONNECT_DEFAULT_FLAG));
  freeaddrinfo(server);
  const DAT_CONNECTION_EVENT_DATA accepted = await(DAT_CONNECTION_EVENT_ESTABLISHED).connect_event_data;
  if (accepted.private_data_size < (DAT_COUNT)sizeof target) fail(address, "the private data is too short");
  memcpy(&target, accepted.private_data, sizeof target);

  strcpy(memory.written, "a write");
  strcpy(memory.message, "a send");
  TRY(dat_ep_post_rdma_write(ep, 1, &source, cookie, &target, DAT_COMPLETION_SUPPRESS_FLAG));
  TRY(dat_ep_post_send(ep, 1, &message, cookie, DAT_COMPLETION_DEFAULT_FLAG));
  await(DAT_DTO_COMPLETION_EVENT); /* The send's, which stands for the write's too. */

  TRY(dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG));
  await(DAT_CONNECTION_EVENT_DISCONNECTED);
}

int main(int argc, char** argv) {
  if (argc != 2 && argc != 4) {
    fprintf(stderr, "usage: example ENTRY [SERVER_ADDRESS QUALIFIER]\n");
    return 2;
  }
  set_up(argv[1]);
  if (argc == 2) {
    serve();
  } else {
    visit(argv[2], strtoull(argv[3], NULL, 10));
  }
  TRY(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG)); /* This frees all the other objects. */
  return 0;
}
