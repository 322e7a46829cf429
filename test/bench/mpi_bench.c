/* Times messages between two MPI ranks, and prints the microseconds for one.
 *
 *   mpi_bench latency|stream BYTES MESSAGES
 *
 * latency is half the round trip of MPI_Send and MPI_Recv. stream keeps a window of MPI_Isend in flight from
 * one buffer to one other, as the OSU benchmark does. A ping-pong's messages carry their numbers; of a
 * stream, the last one is compared. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { window = 64 };

static int rank, bytes;
static char *outgoing, *incoming;

static void require(int holds, const char* failure) {
  if (holds) return;
  fprintf(stderr, "mpi_bench: %s\n", failure);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Both return how many messages they have timed. */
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

int main(int argc, char** argv) {
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  require(argc == 4 && ranks == 2, "usage: mpirun -n 2 mpi_bench latency|stream BYTES MESSAGES");
  long (*const pattern)(long) = strcmp(argv[1], "latency") == 0 ? ping_pong : stream;
  bytes = (int)strtol(argv[2], NULL, 10);
  const long messages = strtol(argv[3], NULL, 10);
  require(bytes >= (int)sizeof(long) && messages > 0,
          "a message has at least 8 bytes, and there is at least one");

  outgoing = malloc((size_t)bytes);
  incoming = calloc((size_t)bytes, 1);
  require(outgoing != NULL && incoming != NULL, "out of memory");
  for (int offset = 0; offset < bytes; ++offset) outgoing[offset] = (char)(offset % 251);

  pattern(messages / 10 + 1);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  const long timed = pattern(messages);
  const double seconds = MPI_Wtime() - start;

  require(rank == 0 || memcmp(incoming, outgoing, (size_t)bytes) == 0, "the last message has a wrong byte");
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("%.4f us a message\n", seconds * 1e6 / (double)timed);
  MPI_Finalize();
  return 0;
}
