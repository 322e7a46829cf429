/* An MPI program that checks every byte it moves.
 *
 *   mpi_check FOLDER [brief|static|threads|spawn|flood|kill|stick]
 *
 * It checks messages, collectives and windows; with `brief`, of at most 2 MiB; with `static`, no dynamic
 * window. The other words each name a
 * scenario of their own. Each rank sends its standard error, and so the counters of its endpoints, to
 * FOLDER/RANK, and reports there what it has seen. */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

int rank, ranks, next, previous;
int largest = 16 * mib;
unsigned char *outgoing, *incoming;
long long received;

void require(int is_true, const char* condition, const char* step) {
  if (is_true) return;
  fprintf(stderr, "rank %d failed in %s: %s\n", rank, step, condition);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void report(const char* name, long long value) { fprintf(stderr, "%s = %lld\n", name, value); }

/* Each parent swaps short and long messages with each of two children. */
static void spawn(char** argv, MPI_Comm parents) {
  MPI_Comm others = parents;
  int count = 0;
  if (parents == MPI_COMM_NULL)
    MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others, MPI_ERRCODES_IGNORE);
  MPI_Comm_remote_size(others, &count);
  for (int other = 0; other < count; ++other) {
    for (int size = 4; size <= mib; size *= 512) {
      fill(outgoing, size, rank, other);
      MPI_Sendrecv(outgoing, size, MPI_BYTE, other, 0, incoming, size, MPI_BYTE, other, 0, others,
                   MPI_STATUS_IGNORE);
      REQUIRE(holds(incoming, size, other, rank));
      received += size;
    }
  }
  MPI_Comm_disconnect(&others);
}

static long peak_memory_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

/* Rank 1 takes 20,000 messages only after the last has come. */
static void flood(void) {
  enum { messages = 20000 };
  MPI_Barrier(MPI_COMM_WORLD);
  const long before = peak_memory_kib();
  if (rank == 1) MPI_Probe(0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int message = 0; message < messages; ++message) {
    const int tag = message == messages - 1;
    int value = message;
    if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, tag, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    REQUIRE(value == message);
  }
  report("KiB more", peak_memory_kib() - before);
}

/* The last rank is killed while the others wait for it. */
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

/* Rank 0 sends with a tag that nobody receives, and rank 1 to a rank that makes no more calls. */
static void get_stuck(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 2) pause();
  if (rank == 0) MPI_Send(outgoing, mib, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
  for (int message = 0; message < 1000000; ++message) MPI_Send(outgoing, 4, MPI_BYTE, 2, 0, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  const char* scenario = argc > 2 ? argv[2] : "";
  const int wanted = strcmp(scenario, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = MPI_THREAD_SINGLE;
  MPI_Comm parents;
  MPI_Init_thread(&argc, &argv, wanted, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_get_parent(&parents);
  next = (rank + 1) % ranks;
  previous = (rank + ranks - 1) % ranks;
  REQUIRE(argc >= 2 && ranks >= 2 && ranks <= 64 && provided >= wanted);

  char file[4096];
  snprintf(file, sizeof file, "%s/%s%d", argv[1], parents == MPI_COMM_NULL ? "" : "child", rank);
  REQUIRE(freopen(file, "a", stderr) != NULL);
  setbuf(stderr, NULL);
  report("process", getpid());
  if (strcmp(scenario, "brief") == 0) largest = 2 * mib;
  outgoing = calloc((size_t)largest, 1);
  incoming = calloc((size_t)largest + 1, 1);
  REQUIRE(outgoing != NULL && incoming != NULL);

  if (wanted == MPI_THREAD_MULTIPLE) {
    check_threads();
  } else if (strcmp(scenario, "spawn") == 0) {
    spawn(argv, parents);
  } else if (strcmp(scenario, "flood") == 0) {
    flood();
  } else if (strcmp(scenario, "kill") == 0) {
    lose_a_rank();
  } else if (strcmp(scenario, "stick") == 0) {
    get_stuck();
  } else {
    check_messages();
    check_collectives();
    check_windows(strcmp(scenario, "static") != 0);
    messages_before_finalize();
  }

  MPI_Finalize();
  report("passed, and received", received);
  return 0;
}
