/* Each kind of window, under each kind of epoch. */

#include <string.h>

#include "check.h"

/* `start` is the displacement of the next rank's memory. */
struct Window {
  MPI_Win handle;
  unsigned char* memory;
  MPI_Aint start;
};

static int window_size(void) { return largest / 4 + 8; }

/* Each rank finds the previous one's bytes in its own memory, and gets its own back from the next. */
static void put_and_get(const struct Window* window) {
  for (int size = 4; size < window_size(); size *= 32) {
    fill(outgoing, size, rank, size);
    MPI_Win_fence(0, window->handle);
    MPI_Put(outgoing, size, MPI_BYTE, next, window->start + 3, size, MPI_BYTE, window->handle);
    MPI_Win_fence(0, window->handle);
    REQUIRE(holds(window->memory + 3, size, previous, size));
    MPI_Get(incoming, size, MPI_BYTE, next, window->start + 3, size, MPI_BYTE, window->handle);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->handle);
    REQUIRE(holds(incoming, size, rank, size));
  }
}

static MPI_Group group_of(int member) {
  MPI_Group world;
  MPI_Group group;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &member, &group);
  MPI_Group_free(&world);
  return group;
}

static void post_and_start(const struct Window* window) {
  enum { size = 20000 };
  MPI_Group origin = group_of(previous);
  MPI_Group target = group_of(next);
  fill(outgoing, size, rank, 5);
  MPI_Win_post(origin, 0, window->handle);
  MPI_Win_start(target, 0, window->handle);
  MPI_Put(outgoing, size, MPI_BYTE, next, window->start, size, MPI_BYTE, window->handle);
  MPI_Win_complete(window->handle);
  MPI_Win_wait(window->handle);
  REQUIRE(holds(window->memory, size, previous, 5));
  MPI_Group_free(&origin);
  MPI_Group_free(&target);
}

/* All ranks draw tickets from rank 0, add to its sums, and race for one compare-and-swap. */
static void atomics(const struct Window* window) {
  enum { rounds = 10, sums = 1500, counter = 0, winner = 4, first_sum = 8 };
  const int one = 1;
  const int nobody = 0;
  const int self = rank + 1;
  int totals[2] = {0, 0}; /* Of tickets, and of winners. */
  MPI_Aint start = window->start;
  MPI_Bcast(&start, 1, MPI_AINT, ranks - 1, MPI_COMM_WORLD);
  memset(window->memory, 0, first_sum + sums * sizeof(int));
  int* terms = (int*)outgoing;
  for (int index = 0; index < sums; ++index) terms[index] = index;
  MPI_Barrier(MPI_COMM_WORLD);

  for (int round = 0; round < rounds; ++round) {
    int ticket = -1;
    MPI_Win_lock(round % 2 == 0 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, window->handle);
    MPI_Fetch_and_op(&one, &ticket, MPI_INT, 0, start + counter, MPI_SUM, window->handle);
    MPI_Accumulate(terms, sums, MPI_INT, 0, start + first_sum, sums, MPI_INT, MPI_SUM, window->handle);
    MPI_Win_unlock(0, window->handle);
    totals[0] += ticket;
  }
  MPI_Barrier(MPI_COMM_WORLD);

  int old = -1;
  int* found = (int*)incoming;
  MPI_Win_lock_all(0, window->handle);
  MPI_Compare_and_swap(&self, &nobody, &old, MPI_INT, 0, start + winner, window->handle);
  MPI_Get_accumulate(terms, 0, MPI_INT, found, sums, MPI_INT, 0, start + first_sum, sums, MPI_INT, MPI_NO_OP,
                     window->handle);
  MPI_Win_flush(0, window->handle);
  totals[1] = old == nobody;
  for (int index = 0; index < sums; ++index) REQUIRE(found[index] == rounds * ranks * index);
  MPI_Win_unlock_all(window->handle);

  const int tickets = rounds * ranks;
  MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  REQUIRE(totals[0] == tickets * (tickets - 1) / 2 && totals[1] == 1);
}

static void use(const struct Window* window) {
  put_and_get(window);
  post_and_start(window);
  atomics(window);
}

static void created_window(void) {
  struct Window window = {.memory = incoming + largest / 2};
  MPI_Win_create(window.memory, window_size(), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.handle);
  use(&window);
  MPI_Win_free(&window.handle);
}

static void allocated_window(void) {
  struct Window window = {.start = 0};
  MPI_Win_allocate(window_size(), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory, &window.handle);
  use(&window);
  MPI_Win_free(&window.handle);
}

static void dynamic_window(void) {
  struct Window window = {.memory = incoming + largest / 2};
  MPI_Aint own = 0;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.handle);
  MPI_Win_attach(window.handle, window.memory, window_size());
  MPI_Get_address(window.memory, &own);
  MPI_Sendrecv(&own, 1, MPI_AINT, previous, 0, &window.start, 1, MPI_AINT, next, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  use(&window);
  MPI_Win_detach(window.handle, window.memory);
  MPI_Win_free(&window.handle);
}

static void shared_window(void) {
  MPI_Comm node;
  MPI_Win window;
  int place = 0;
  int places = 0;
  int* own = NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &place);
  MPI_Comm_size(node, &places);
  MPI_Win_allocate_shared(sizeof *own, sizeof *own, MPI_INFO_NULL, node, &own, &window);
  *own = 100 + place;
  MPI_Win_fence(0, window);
  for (int other = 0; other < places; ++other) REQUIRE(own[other - place] == 100 + other);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_Comm_free(&node);
  report("ranks on the node", places);
}

void check_windows(int with_dynamic) {
  created_window();
  allocated_window();
  if (with_dynamic) dynamic_window();
  shared_window();
}
