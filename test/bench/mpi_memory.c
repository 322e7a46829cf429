/* Measures the resident memory of MPI's rank 0, shared pages included.
 *
 *   mpi_memory peers|unexpected BYTES MESSAGES
 *
 * peers exchanges that many messages with each other rank in turn, and prints what each of the last half of
 * them has added. unexpected lets all of rank 1's messages arrive before it receives one, and prints the
 * peak. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, ranks, bytes;
static char buffer[1 << 20];

static void require(int holds, const char* failure) {
  if (holds) return;
  fprintf(stderr, "mpi_memory: %s\n", failure);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static double kib_of(const char* field) {
  char line[256];
  double kib = 0;
  FILE* status = fopen("/proc/self/status", "r");
  require(status != NULL, "cannot read /proc/self/status");
  while (fgets(line, sizeof line, status) != NULL) {
    if (strncmp(line, field, strlen(field)) == 0) kib = strtod(line + strlen(field), NULL);
  }
  fclose(status);
  return kib;
}

static void exchange(int peer, long messages) {
  for (long number = 0; number < messages; ++number) {
    if (rank == 0) MPI_Send(buffer, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(buffer, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank != 0) MPI_Send(buffer, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
  }
}

static void peers(long messages) {
  if (rank != 0) {
    exchange(0, messages);
    return;
  }
  const int half = ranks / 2;
  for (int peer = 1; peer < ranks - half; ++peer) exchange(peer, messages);
  const double before = kib_of("VmRSS:");
  for (int peer = ranks - half; peer < ranks; ++peer) exchange(peer, messages);
  printf("%.1f KiB for each peer\n", (kib_of("VmRSS:") - before) / half);
}

static void unexpected(long messages) {
  if (rank == 0) MPI_Probe(1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (long number = 1; number <= messages; ++number) {
    const int tag = number == messages;
    if (rank == 0) MPI_Recv(buffer, bytes, MPI_BYTE, 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(buffer, bytes, MPI_BYTE, 0, tag, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%.1f MiB at most\n", kib_of("VmHWM:") / 1024);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  require(argc == 4 && ranks >= 2,
          "usage, with two ranks or more: mpi_memory peers|unexpected BYTES MESSAGES");
  bytes = (int)strtol(argv[2], NULL, 10);
  require(bytes >= 0 && bytes <= (int)sizeof buffer, "a message has at most 1 MiB");
  (strcmp(argv[1], "peers") == 0 ? peers : unexpected)(strtol(argv[3], NULL, 10));
  MPI_Finalize();
  return 0;
}
