/* Times messages between MPI ranks, and prints the microseconds for one.
 *
 *   mpi_bench latency|stream|all-to-all BYTES MESSAGES
 *
 * latency is half the round trip of MPI_Send and MPI_Recv. stream keeps a window of MPI_Isend in flight from
 * one buffer to one other, as the OSU benchmark does. all-to-all is one MPI_Alltoall among any number of
 * ranks. Messages carry their numbers, and the last one is compared. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { window = 64 };

static int rank, ranks, bytes;
static char *outgoing, *incoming;

static void require(int holds, const char* failure) {
  if (holds) return;
  fprintf(stderr, "mpi_bench: %s\n", failure);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* These return how many messages they have timed. */
static long ping_pong(long messages) {
  for (long number = 0; number < messages; ++number) {
    memcpy(outgoing, &number, sizeof number);
    if (rank == 0) MPI_Send(outgoing, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(incoming, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(outgoing, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    require(memcmp(incoming, &number, sizeof number) == 0, "a message has the wrong number");
  }
  return 2 * messages;
}

static long stream(long messages) {
  MPI_Request requests[window];
  long sent = 0;
  for (; sent < messages; sent += window) {
    memcpy(outgoing, &sent, sizeof sent);
    for (int index = 0; index < window; ++index) {
      if (rank == 0) MPI_Isend(outgoing, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[index]);
      if (rank == 1) MPI_Irecv(incoming, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[index]);
    }
    MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
    if (rank == 0) MPI_Recv(incoming, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(outgoing, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
  }
  return sent;
}

static long all_to_all(long calls) {
  for (long number = 0; number < calls; ++number) {
    for (long peer = 0; peer < ranks; ++peer) memcpy(outgoing + peer * bytes, &number, sizeof number);
    MPI_Alltoall(outgoing, bytes, MPI_BYTE, incoming, bytes, MPI_BYTE, MPI_COMM_WORLD);
    for (long peer = 0; peer < ranks; ++peer)
      require(memcmp(incoming + peer * bytes, &number, sizeof number) == 0, "a message has the wrong number");
  }
  return calls;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  require(argc == 4, "usage: mpi_bench latency|stream|all-to-all BYTES MESSAGES");
  long (*pattern)(long) = all_to_all;
  if (strcmp(argv[1], "latency") == 0) pattern = ping_pong;
  if (strcmp(argv[1], "stream") == 0) pattern = stream;
  require(pattern == all_to_all || ranks == 2, "this pattern is for two ranks");
  bytes = (int)strtol(argv[2], NULL, 10);
  const long messages = strtol(argv[3], NULL, 10);
  require(bytes >= (int)sizeof(long) && messages > 0,
          "a message has at least 8 bytes, and there is at least one");

  const long size = pattern == all_to_all ? (long)ranks * bytes : bytes;
  outgoing = malloc((size_t)size);
  incoming = calloc((size_t)size, 1);
  require(outgoing != NULL && incoming != NULL, "out of memory");
  for (long offset = 0; offset < size; ++offset) outgoing[offset] = (char)(offset % bytes % 251);

  pattern(messages / 10 + 1);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  const long timed = pattern(messages);
  const double seconds = MPI_Wtime() - start;

  require(rank == 0 || memcmp(incoming, outgoing, (size_t)size) == 0, "the last message has a wrong byte");
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("%.4f us a message\n", seconds * 1e6 / (double)timed);
  MPI_Finalize();
  return 0;
}
