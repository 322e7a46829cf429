#include "check.h"

void check_collectives(void) {
  for (int size = 8; size <= largest / 64; size *= 32) {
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
