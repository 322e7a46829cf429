/* A DAT 1.2 program, in the common part of C99 and C++. It uses all that 2.0 changed, between two endpoints
 * of one IA, and checks the results.
 *
 *   program ENTRY
 */
#include <dat/udat.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#if DAT_VERSION_MAJOR != 1 || DAT_VERSION_MINOR != 2 || defined(DAT_EXTENSIONS)
#error "Programs choose their spellings by these."
#endif

#define CHECK(condition) check((condition) ? 1 : 0, #condition, __LINE__)
#define GIVES(call, wanted) gives(call, wanted, #call, __LINE__)
#define TRY(call) GIVES(call, DAT_SUCCESS)
#define FAILURE(type, subtype) (DAT_CLASS_ERROR | (DAT_RETURN)(type) | (DAT_RETURN)(subtype))
#define BAD_ARGUMENT(position) FAILURE(DAT_INVALID_PARAMETER, DAT_INVALID_ARG##position)

#define MINUTE 60000000
#define PLAIN DAT_COMPLETION_DEFAULT_FLAG
#define OVER_32_BITS ((UINT64_C(1) << 32) + 8)

typedef struct {
  DAT_EP_HANDLE ep;
  DAT_EVD_HANDLE transfers;
  DAT_EVD_HANDLE connections;
  DAT_LMR_HANDLE lmr;
  DAT_LMR_CONTEXT lmr_context;
  DAT_RMR_CONTEXT rmr_context;
  char memory[64];
} Side;

static DAT_IA_HANDLE ia;
static DAT_IA_ATTR adapter;
static DAT_PZ_HANDLE pz;
static DAT_SRQ_HANDLE srq;
static Side client;
static Side server; /* Its receives are those of the SRQ. */

static void check(int holds, const char* condition, int line) {
  if (holds != 0) return;
  fprintf(stderr, "line %d: it is not true that %s\n", line, condition);
  exit(1);
}

static void gives(DAT_RETURN status, DAT_RETURN wanted, const char* call, int line) {
  const char* type = "";
  const char* subtype = "";
  if (status == wanted) return;
  dat_strerror(status, &type, &subtype);
  fprintf(stderr, "line %d: %s gave %s %s\n", line, call, type, subtype);
  exit(1);
}

static DAT_CONTEXT cookie(DAT_UINT64 number) {
  DAT_CONTEXT context;
  context.as_64 = number;
  return context;
}

/* By position, which holds the members to their order. */
static DAT_LMR_TRIPLET local(const Side* side, size_t offset, DAT_VLEN length) {
  const DAT_LMR_TRIPLET triplet = {side->lmr_context, 0, (uintptr_t)&side->memory[offset], length};
  return triplet;
}

static DAT_RMR_TRIPLET at_server(DAT_RMR_CONTEXT context, size_t offset, DAT_VLEN length) {
  struct dat_rmr_triplet triplet;
  triplet.rmr_context = context;
  triplet.pad = 0;
  triplet.target_address = (uintptr_t)&server.memory[offset];
  triplet.segment_length = length;
  return triplet;
}

static DAT_EVENT_DATA await(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER wanted) {
  DAT_EVENT event;
  DAT_COUNT remaining;
  memset(&event, 0xff, sizeof event);
  TRY(dat_evd_wait(evd, MINUTE, 1, &event, &remaining));
  CHECK(event.event_number == wanted && event.evd_handle == evd);
  return event.event_data;
}

static void await_transfer(const Side* side, DAT_UINT64 number, DAT_VLEN length) {
  const DAT_DTO_COMPLETION_EVENT_DATA done =
      await(side->transfers, DAT_DTO_COMPLETION_EVENT).dto_completion_event_data;
  const DAT_VLEN* transferred = &done.transfered_length;
  CHECK(done.ep_handle == side->ep && done.user_cookie.as_64 == number);
  CHECK(done.status == DAT_DTO_SUCCESS && *transferred == length);
}

static void open_adapter(char* entry) {
  enum { capacity = 64 };
  static DAT_PROVIDER_INFO infos[capacity];
  DAT_PROVIDER_INFO* list[capacity];
  DAT_COUNT count = 0;
  for (int i = 0; i < capacity; ++i) list[i] = &infos[i];
  TRY(dat_registry_list_providers(capacity, &count, list));
  while (count > 0 && strcmp(infos[count - 1].ia_name, entry) != 0) --count;
  CHECK(count > 0 && infos[count - 1].dapl_version_major == 1 && infos[count - 1].dapl_version_minor == 2);

  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  GIVES(dat_ia_openv(entry, 8, &async_evd, &ia, 1, 3, DAT_FALSE),
        FAILURE(DAT_PROVIDER_NOT_FOUND, DAT_MAJOR_NOT_FOUND));
  TRY(dat_ia_open(entry, 8, &async_evd, &ia));
  TRY(dat_pz_create(ia, &pz));
}

static void query_adapter(void) {
  DAT_PROVIDER_ATTR provider;
  memset(&adapter, 0xff, sizeof adapter);
  TRY(dat_ia_query(ia, NULL, 0, &adapter, DAT_PROVIDER_FIELD_ALL, &provider));
  CHECK(adapter.max_eps == -1);
  CHECK(provider.dapl_version_major == 1 && provider.dapl_version_minor == 2);
  CHECK(provider.pz_support != DAT_PZ_SAME);

  GIVES(dat_ia_query(ia, NULL, DAT_IA_ALL, NULL, 0, NULL), BAD_ARGUMENT(4));
  TRY(dat_ia_query(ia, NULL, DAT_IA_ALL, &adapter, 0, NULL));
  CHECK(adapter.ia_address_ptr->sa_family == DAT_AF_INET && adapter.max_lmrs > 0 && adapter.max_pzs > 0);
  CHECK(adapter.max_mtu_size < OVER_32_BITS && adapter.max_rdma_size == adapter.max_mtu_size);
  CHECK(adapter.num_vendor_attr == 0 && adapter.vendor_attr == NULL);
  printf("%s takes messages of %" PRIu64 " bytes\n", adapter.adapter_name, adapter.max_mtu_size);
}

static void ignore(DAT_PVOID data, DAT_EVD_HANDLE evd) {
  (void)data;
  (void)evd;
}

static void query_agents(void) {
  const DAT_OS_WAIT_PROXY_AGENT agent = {&client, ignore};
  DAT_CNO_HANDLE cno;
  DAT_CNO_PARAM param;
  TRY(dat_cno_create(ia, agent, &cno));
  TRY(dat_cno_query(cno, DAT_CNO_FIELD_AGENT, &param));
  CHECK(param.agent.instance_data == &client && param.agent.proxy_agent_func == ignore);
  TRY(dat_cno_modify_agent(cno, DAT_OS_WAIT_PROXY_AGENT_NULL));
  TRY(dat_cno_query(cno, DAT_CNO_FIELD_ALL, &param));
  CHECK(param.ia_handle == ia && param.agent.proxy_agent_func == NULL);
  TRY(dat_cno_free(cno));
}

static void post_software_event(void) {
  DAT_EVD_HANDLE evd;
  DAT_EVENT posted;
  DAT_EVENT taken;
  TRY(dat_evd_create(ia, 4, DAT_HANDLE_NULL, DAT_EVD_SOFTWARE_FLAG, &evd));
  posted.event_number = DAT_SOFTWARE_EVENT;
  posted.event_data.software_event_data.pointer = &server;
  TRY(dat_evd_post_se(evd, &posted));
  GIVES(dat_evd_dequeue(evd, NULL), BAD_ARGUMENT(2));
  dat_evd_dequeue(evd, &taken); /* Unchecked, which must draw no warning that the event may be unset. */
  CHECK(taken.event_number == DAT_SOFTWARE_EVENT && taken.event_data.software_event_data.pointer == &server);
  CHECK(DAT_GET_TYPE(dat_evd_dequeue(evd, &taken)) == DAT_QUEUE_EMPTY);
  TRY(dat_evd_free(evd));
}

static void prepare(Side* side) {
  DAT_REGION_DESCRIPTION region;
  DAT_VLEN size;
  DAT_VADDR address;
  region.for_va = side->memory;
  GIVES(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, region, 1, pz, DAT_MEM_PRIV_ALL_FLAG, NULL, NULL, NULL, NULL,
                       NULL),
        BAD_ARGUMENT(7));
  TRY(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, region, sizeof side->memory, pz, DAT_MEM_PRIV_ALL_FLAG,
                     &side->lmr, &side->lmr_context, &side->rmr_context, &size, &address));
  CHECK(size == sizeof side->memory && address == (uintptr_t)side->memory);
  TRY(dat_evd_create(ia, 32, DAT_HANDLE_NULL, (DAT_EVD_FLAGS)(DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG),
                     &side->transfers));
  TRY(dat_evd_create(ia, 8, DAT_HANDLE_NULL, (DAT_EVD_FLAGS)(DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG),
                     &side->connections));
}

static void create_endpoints(void) {
  DAT_EP_PARAM change; /* Only what the mask names is set, which must draw no warning. */
  DAT_EP_PARAM param;
  TRY(dat_ep_create(ia, pz, client.transfers, client.transfers, client.connections, NULL, &client.ep));
  change.ep_attr.max_request_dtos = 11;
  change.ep_attr.max_rdma_size = OVER_32_BITS;
  TRY(dat_ep_modify(client.ep, DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS | DAT_EP_FIELD_EP_ATTR_MAX_RDMA_SIZE,
                    &change));
  TRY(dat_ep_query(client.ep, DAT_EP_FIELD_ALL, &param));
  CHECK(param.ep_state == DAT_EP_STATE_UNCONNECTED && param.connect_evd_handle == client.connections);
  CHECK(param.ep_attr.max_request_dtos == 11 && param.ep_attr.max_rdma_size == UINT32_MAX);

  DAT_SRQ_ATTR shared = {4, 2, DAT_SRQ_LW_DEFAULT};
  TRY(dat_srq_create(ia, pz, &shared, &srq));
  param.ep_attr.max_mtu_size = 4096;
  TRY(dat_ep_create_with_srq(ia, pz, server.transfers, server.transfers, server.connections, srq,
                             &param.ep_attr, &server.ep));
  TRY(dat_ep_query(server.ep, DAT_EP_FIELD_ALL, &param));
  CHECK(param.srq_handle == srq && param.ep_attr.max_mtu_size == 4096 &&
        param.ep_attr.max_request_dtos == 11);
}

static DAT_CR_HANDLE request(DAT_CONN_QUAL qualifier) {
  TRY(dat_ep_connect(client.ep, adapter.ia_address_ptr, qualifier, MINUTE, 0, NULL, DAT_QOS_BEST_EFFORT,
                     DAT_CONNECT_DEFAULT_FLAG));
  const DAT_CR_ARRIVAL_EVENT_DATA arrival =
      await(server.connections, DAT_CONNECTION_REQUEST_EVENT).cr_arrival_event_data;
  CHECK(arrival.conn_qual == qualifier);
  return arrival.cr_handle;
}

static void reject_then_accept(void) {
  DAT_CONN_QUAL qualifier;
  DAT_PSP_HANDLE psp;
  TRY(dat_psp_create_any(ia, &qualifier, server.connections, DAT_PSP_CONSUMER_FLAG, &psp));
  TRY(dat_cr_reject(request(qualifier)));
  await(client.connections, DAT_CONNECTION_EVENT_PEER_REJECTED);
  TRY(dat_ep_reset(client.ep));

  char private_data[] = "welcome";
  TRY(dat_cr_accept(request(qualifier), server.ep, sizeof private_data, private_data));
  const DAT_CONNECTION_EVENT_DATA accepted =
      await(client.connections, DAT_CONNECTION_EVENT_ESTABLISHED).connect_event_data;
  CHECK(accepted.private_data_size >= (DAT_COUNT)sizeof private_data);
  CHECK(memcmp(accepted.private_data, private_data, sizeof private_data) == 0);
  await(server.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
  TRY(dat_psp_free(psp));
}

static void exchange_messages(void) {
  DAT_LMR_TRIPLET gathered[] = {local(&client, 6, 5), local(&client, 0, 6)};
  DAT_LMR_TRIPLET scattered[] = {local(&server, 0, 3), local(&server, 16, 16)};
  strcpy(client.memory, "first,after");
  TRY(dat_srq_post_recv(srq, 2, scattered, cookie(1)));
  TRY(dat_ep_post_send(client.ep, 2, gathered, cookie(2), PLAIN));
  await_transfer(&server, 1, 11);
  await_transfer(&client, 2, 11);
  CHECK(strcmp(server.memory, "aft") == 0 && strcmp(&server.memory[16], "erfirst,") == 0);

  TRY(dat_ep_post_recv(client.ep, 2, gathered, cookie(3), PLAIN));
  TRY(dat_ep_post_send(server.ep, 1, scattered, cookie(4), PLAIN));
  await_transfer(&client, 3, 3);
  await_transfer(&server, 4, 3);
}

/* Writes "text" at the server, and reads it back. */
static void write_and_read(const DAT_RMR_TRIPLET* remote, const char* text) {
  const size_t size = strlen(text) + 1;
  DAT_LMR_TRIPLET segments[] = {local(&client, 0, size), local(&client, 32, size)};
  memcpy(client.memory, text, size);
  TRY(dat_ep_post_rdma_write(client.ep, 1, &segments[0], cookie(5), remote, PLAIN));
  await_transfer(&client, 5, size);
  TRY(dat_ep_post_rdma_read(client.ep, 1, &segments[1], cookie(6), remote, PLAIN));
  await_transfer(&client, 6, size);
  TRY(dat_lmr_sync_rdma_write(ia, segments, 2));
  TRY(dat_lmr_sync_rdma_read(ia, segments, 2));
  CHECK(strcmp((const char*)(uintptr_t)remote->target_address, text) == 0);
  CHECK(strcmp(&client.memory[32], text) == 0);
}

static void use_region(void) {
  const DAT_RMR_TRIPLET remote = at_server(server.rmr_context, 8, 16);
  write_and_read(&remote, "in a region");
}

static void use_window(void) {
  const DAT_LMR_TRIPLET range = local(&server, 40, 16);
  DAT_LMR_TRIPLET bad = range;
  DAT_RMR_HANDLE rmr;
  DAT_RMR_CONTEXT context;
  TRY(dat_rmr_create(pz, &rmr));
  GIVES(dat_rmr_bind(rmr, &range, DAT_MEM_PRIV_ALL_FLAG, server.ep, cookie(7), PLAIN, NULL), BAD_ARGUMENT(7));
  bad.lmr_context = ~bad.lmr_context;
  GIVES(dat_rmr_bind(rmr, &bad, DAT_MEM_PRIV_ALL_FLAG, server.ep, cookie(7), PLAIN, &context),
        BAD_ARGUMENT(2));
  bad.lmr_context = client.lmr_context;
  GIVES(dat_rmr_bind(rmr, &bad, DAT_MEM_PRIV_ALL_FLAG, server.ep, cookie(7), PLAIN, &context),
        BAD_ARGUMENT(2));
  bad = local(&server, 0, OVER_32_BITS);
  GIVES(dat_rmr_bind(rmr, &bad, DAT_MEM_PRIV_ALL_FLAG, server.ep, cookie(7), PLAIN, &context),
        FAILURE(DAT_LENGTH_ERROR, DAT_NO_SUBTYPE));

  TRY(dat_rmr_bind(rmr, &range, DAT_MEM_PRIV_ALL_FLAG, server.ep, cookie(7), PLAIN, &context));
  const DAT_RMR_BIND_COMPLETION_EVENT_DATA bound =
      await(server.transfers, DAT_RMR_BIND_COMPLETION_EVENT).rmr_completion_event_data;
  CHECK(bound.rmr_handle == rmr && bound.user_cookie.as_64 == 7 && bound.status == DAT_RMR_BIND_SUCCESS);
  DAT_RMR_PARAM param;
  TRY(dat_rmr_query(rmr, DAT_RMR_FIELD_ALL, &param));
  CHECK(param.rmr_context == context && memcmp(&param.lmr_triplet, &range, sizeof range) == 0);

  const DAT_RMR_TRIPLET remote = at_server(context, 40, 16);
  write_and_read(&remote, "in a window");
  GIVES(dat_lmr_free(server.lmr), FAILURE(DAT_INVALID_STATE, DAT_INVALID_STATE_LMR_IN_USE));
  TRY(dat_rmr_free(rmr));
}

static void post_badly(void) {
  enum { too_many = 1000 };
  static DAT_LMR_TRIPLET segments[too_many];
  const DAT_RMR_TRIPLET remote = at_server(server.rmr_context, 0, 8);
  GIVES(dat_ep_post_send(client.ep, too_many, segments, cookie(0), PLAIN), BAD_ARGUMENT(2));
  GIVES(dat_ep_post_recv(client.ep, too_many, segments, cookie(0), PLAIN), BAD_ARGUMENT(2));
  GIVES(dat_ep_post_rdma_write(client.ep, too_many, segments, cookie(0), &remote, PLAIN), BAD_ARGUMENT(2));
  GIVES(dat_ep_post_rdma_read(client.ep, too_many, segments, cookie(0), &remote, PLAIN), BAD_ARGUMENT(2));
  GIVES(dat_srq_post_recv(srq, too_many, segments, cookie(0)), BAD_ARGUMENT(2));
  GIVES(dat_ep_post_send(client.ep, -1, segments, cookie(0), PLAIN), BAD_ARGUMENT(2));
  GIVES(dat_ep_post_send(client.ep, 1, NULL, cookie(0), PLAIN), BAD_ARGUMENT(3));
  GIVES(dat_ep_post_rdma_write(client.ep, 1, segments, cookie(0), NULL, PLAIN), BAD_ARGUMENT(5));

  /* Cut to 32 bits, this would be a send of 8 bytes. */
  segments[0] = local(&client, 0, OVER_32_BITS);
  GIVES(dat_ep_post_send(client.ep, 1, segments, cookie(0), PLAIN),
        FAILURE(DAT_LENGTH_ERROR, DAT_NO_SUBTYPE));
}

static void shut_down(void) {
  Side* sides[] = {&client, &server};
  TRY(dat_ep_disconnect(client.ep, DAT_CLOSE_GRACEFUL_FLAG));
  for (int i = 0; i < 2; ++i) {
    await(sides[i]->connections, DAT_CONNECTION_EVENT_DISCONNECTED);
    TRY(dat_ep_free(sides[i]->ep));
    TRY(dat_evd_free(sides[i]->transfers));
    TRY(dat_evd_free(sides[i]->connections));
    TRY(dat_lmr_free(sides[i]->lmr));
  }
  TRY(dat_srq_free(srq));
  TRY(dat_pz_free(pz));
  TRY(dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG));
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: program ENTRY\n");
    return 2;
  }
  open_adapter(argv[1]);
  query_adapter();
  query_agents();
  post_software_event();
  prepare(&client);
  prepare(&server);
  create_endpoints();
  reject_then_accept();
  exchange_messages();
  use_region();
  use_window();
  post_badly();
  shut_down();
  return 0;
}
