/* Several threads of each rank send, receive and put at once. */

#include <pthread.h>

#include "check.h"

enum { threads = 3, rounds = 12, share = 64 * kib };

static MPI_Win window;
static unsigned char exposed[threads][share];

static void* work(void* argument) {
  static const int sizes[] = {8, 700, 12000, share};
  const int thread = *(const int*)argument;
  unsigned char* sent = outgoing + (long)thread * share;
  unsigned char* taken = incoming + (long)thread * share;
  for (int round = 0; round < rounds; ++round) {
    const int size = sizes[round % COUNT(sizes)];
    const int message = thread * rounds + round;
    fill(sent, size, rank, message);
    MPI_Sendrecv(sent, size, MPI_BYTE, next, thread, taken, size, MPI_BYTE, previous, thread, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    REQUIRE(holds(taken, size, previous, message));
    MPI_Put(sent, size, MPI_BYTE, next, (MPI_Aint)thread * share, size, MPI_BYTE, window);
    MPI_Win_flush(next, window);
  }
  return NULL;
}

void check_threads(void) {
  pthread_t workers[threads];
  int numbers[threads];
  MPI_Win_create(exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  for (int thread = 0; thread < threads; ++thread) {
    numbers[thread] = thread;
    REQUIRE(pthread_create(&workers[thread], NULL, work, &numbers[thread]) == 0);
  }
  for (int thread = 0; thread < threads; ++thread) pthread_join(workers[thread], NULL);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  for (int thread = 0; thread < threads; ++thread)
    REQUIRE(holds(exposed[thread], share, previous, thread * rounds + rounds - 1));
}
