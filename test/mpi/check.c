/* An MPI program that checks every byte it moves.
 *
 *   check FOLDER [kill]
 *
 * Each rank sends its standard error, and so the counters of its endpoints, to FOLDER/RANK. There it also
 * says how many bytes the other ranks have sent it. With `kill`, the last rank is killed while the others
 * wait for it. */

#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof(array)[0]))
#define REQUIRE(condition) require(condition, #condition, __func__)

enum { kib = 1024, mib = 1024 * 1024, largest = 16 * mib, guard = 0xa5 };

static int rank, ranks, next, previous;
static long long received;
static unsigned char *outgoing, *incoming;

static void require(int holds, const char* condition, const char* step) {
  if (holds) return;
  fprintf(stderr, "rank %d failed in %s: %s\n", rank, step, condition);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Each word depends on the sender, the message and its place, so nothing stale or misplaced passes. */
static uint64_t word_of(int sender, int message, int offset) {
  uint64_t word = (uint64_t)sender << 52 | (uint64_t)message << 28 | (uint64_t)(offset + 1);
  word = (word ^ word >> 32) * 0x9e3779b97f4a7c15U;
  return word ^ word >> 32;
}

static void fill(unsigned char* bytes, int size, int sender, int message) {
  int offset = 0;
  for (; offset + 8 <= size; offset += 8) {
    const uint64_t word = word_of(sender, message, offset);
    memcpy(bytes + offset, &word, 8);
  }
  const uint64_t rest = word_of(sender, message, offset);
  memcpy(bytes + offset, &rest, (size_t)(size - offset));
}

static int holds(const unsigned char* bytes, int size, int sender, int message) {
  int offset = 0;
  for (; offset + 8 <= size; offset += 8) {
    uint64_t word = 0;
    memcpy(&word, bytes + offset, 8);
    if (word != word_of(sender, message, offset)) return 0;
  }
  const uint64_t rest = word_of(sender, message, offset);
  return memcmp(bytes + offset, &rest, (size_t)(size - offset)) == 0;
}

/* Checks what has just been received into `incoming`, where a guard byte followed it. */
static void verify(const MPI_Status* status, int size, int message) {
  int count = -1;
  MPI_Get_count(status, MPI_BYTE, &count);
  REQUIRE(count == size);
  REQUIRE(holds(incoming, size, status->MPI_SOURCE, message));
  REQUIRE(incoming[size] == guard);
  received += size;
}

static void receive(int source, int tag, int size, int message) {
  MPI_Status status;
  incoming[size] = guard;
  MPI_Recv(incoming, largest + 1, MPI_BYTE, source, tag, MPI_COMM_WORLD, &status);
  verify(&status, size, message);
}

/* Around each limit: of an inject, of one buffer, and of a series of buffers. */
static void every_size(void) {
  static const int sizes[] = {0,         1,
                              7,         8,
                              9,         191,
                              192,       193,
                              4 * kib,   16 * kib - 1,
                              16 * kib,  16 * kib + 1,
                              64 * kib,  128 * kib - 1,
                              128 * kib, 128 * kib + 1,
                              mib + 3,   largest};
  for (int message = 0; message < COUNT(sizes); ++message) {
    const int size = sizes[message];
    MPI_Request request;
    fill(outgoing, size, rank, message);
    if (message % 2 == 0) {
      MPI_Issend(outgoing, size, MPI_BYTE, next, message, MPI_COMM_WORLD, &request);
    } else {
      MPI_Isend(outgoing, size, MPI_BYTE, next, message, MPI_COMM_WORLD, &request);
    }
    receive(previous, message, size, message);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

/* More than a connection has receives for, small and large alternating. */
enum { burst = 400 };

static int size_in_burst(int message) {
  static const int sizes[] = {8, 0, 150, 3000, 24, 20 * kib, 64, 200 * kib, 1, 500};
  return sizes[message % COUNT(sizes)];
}

static void send_burst(int destination, int distinct_tags, MPI_Request* requests) {
  unsigned char* place = outgoing;
  for (int message = 0; message < burst; ++message) {
    const int size = size_in_burst(message);
    fill(place, size, rank, message);
    MPI_Isend(place, size, MPI_BYTE, destination, distinct_tags ? message : 0, MPI_COMM_WORLD,
              &requests[message]);
    place += size;
  }
}

static void finish_burst(MPI_Request* requests) {
  for (int message = 0; message < burst; ++message) MPI_Wait(&requests[message], MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void unexpected_messages(void) {
  MPI_Request requests[burst];
  send_burst(next, 1, requests);
  MPI_Probe(previous, burst - 1, MPI_COMM_WORLD,
            MPI_STATUS_IGNORE); /* So all have arrived before any receive. */
  for (int message = burst - 1; message >= 0; --message)
    receive(previous, message, size_in_burst(message), message);
  finish_burst(requests);
}

static void ordering(void) {
  MPI_Request requests[burst];
  send_burst(previous, 0, requests);
  for (int message = 0; message < burst; ++message)
    receive(MPI_ANY_SOURCE, MPI_ANY_TAG, size_in_burst(message), message);
  finish_burst(requests);
}

static void collectives(void) {
  for (int size = 8; size <= 256 * kib; size *= 32) {
    const int root = size % (ranks + 1) % ranks;
    if (rank == root) fill(incoming, size, root, size);
    MPI_Bcast(incoming, size, MPI_BYTE, root, MPI_COMM_WORLD);
    REQUIRE(holds(incoming, size, root, size));

    fill(outgoing, size, rank, 1);
    MPI_Allgather(outgoing, size, MPI_BYTE, incoming, size, MPI_BYTE, MPI_COMM_WORLD);
    for (int other = 0; other < ranks; ++other) REQUIRE(holds(incoming + (long)other * size, size, other, 1));

    for (int other = 0; other < ranks; ++other) fill(outgoing + (long)other * size, size, rank, other + 2);
    MPI_Alltoall(outgoing, size, MPI_BYTE, incoming, size, MPI_BYTE, MPI_COMM_WORLD);
    for (int other = 0; other < ranks; ++other)
      REQUIRE(holds(incoming + (long)other * size, size, other, rank + 2));

    int* terms = (int*)outgoing;
    int* sums = (int*)incoming;
    for (int index = 0; index < size; ++index) terms[index] = index + rank;
    MPI_Allreduce(terms, sums, size, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int index = 0; index < size; ++index)
      REQUIRE(sums[index] == ranks * index + ranks * (ranks - 1) / 2);
  }
}

/* The child comes and goes while memory is registered and a transfer is under way. */
static void child_process(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  fill(outgoing, mib, rank, 77);
  incoming[mib] = guard;
  MPI_Irecv(incoming, mib, MPI_BYTE, previous, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(outgoing, mib, MPI_BYTE, next, 0, MPI_COMM_WORLD, &requests[1]);
  const int status = system("exit 7"); /* NOLINT(cert-env33-c): programs do it. */
  REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == 7);
  MPI_Waitall(2, requests, statuses);
  verify(&statuses[0], mib, 77);
}

static void put_and_get(void) {
  MPI_Win window;
  unsigned char* exposed = incoming + largest / 2;
  MPI_Win_create(exposed, largest / 2, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  for (int size = 4; size <= 4 * mib; size *= 32) {
    fill(outgoing, size, rank, size);
    MPI_Win_fence(0, window);
    MPI_Put(outgoing, size, MPI_BYTE, next, 3, size, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    REQUIRE(holds(exposed + 3, size, previous, size));
    MPI_Get(incoming, size, MPI_BYTE, next, 3, size, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    REQUIRE(holds(incoming, size, rank, size));
    received += size; /* Of the get. A put may be an RDMA write, which its target does not count. */
  }
  MPI_Win_free(&window);
}

static void shared_counter(void) {
  enum { rounds = 20 };
  const int one = 1;
  int counters[2] = {0, 0};
  int sum = 0;
  MPI_Win window;
  MPI_Win_create(counters, sizeof counters, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  for (int round = 0; round < rounds; ++round) {
    int ticket = -1;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Fetch_and_op(&one, &ticket, MPI_INT, 0, 0, MPI_SUM, window);
    MPI_Accumulate(&rank, 1, MPI_INT, 0, 1, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_unlock(0, window);
    sum += ticket;
  }
  MPI_Win_free(&window);

  const int tickets = rounds * ranks;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  REQUIRE(sum == tickets * (tickets - 1) / 2);
  REQUIRE(rank != 0 || (counters[0] == tickets && counters[1] == rounds * ranks * (ranks - 1) / 2));
}

/* A rank ends while its last messages, more than ofi_rxm keeps receives for, wait for a busy peer. */
static void messages_before_finalize(void) {
  enum { messages = 200, size = 8, busy_microseconds = 300000 };
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) usleep(busy_microseconds);
  for (int message = 0; message < messages; ++message) {
    if (rank == 0) {
      fill(outgoing, size, rank, message);
      MPI_Send(outgoing, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    }
    if (rank == 1) receive(0, 0, size, message);
  }
}

static void lose_a_rank(void) {
  const int victim = ranks - 1;
  MPI_Request request;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Isend(outgoing, largest, MPI_BYTE, next, 0, MPI_COMM_WORLD, &request);
  if (rank == victim) {
    fprintf(stderr, "killed\n");
    raise(SIGKILL);
  }
  MPI_Recv(incoming, largest, MPI_BYTE, victim, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  next = (rank + 1) % ranks;
  previous = (rank + ranks - 1) % ranks;
  REQUIRE(argc >= 2 && ranks >= 2 && ranks <= 64);

  char report[4096];
  snprintf(report, sizeof report, "%s/%d", argv[1], rank);
  REQUIRE(freopen(report, "a", stderr) != NULL);
  setbuf(stderr, NULL);
  fprintf(stderr, "process = %d\n", getpid());
  outgoing = calloc(largest, 1);
  incoming = calloc(largest + 1, 1);
  REQUIRE(outgoing != NULL && incoming != NULL);

  if (argc > 2) lose_a_rank();
  every_size();
  unexpected_messages();
  child_process();
  ordering();
  collectives();
  put_and_get();
  shared_counter();
  messages_before_finalize();

  MPI_Finalize();
  fprintf(stderr, "passed, and received = %lld\n", received);
  return 0;
}
