#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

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

/* Around each limit: of an inject, of a small and a large buffer, and of a message that does not wait. */
static void every_size(void) {
  const int sizes[] = {0,    1,    7,    8,     9,     255,   256,      257,           488,     489,
                       4096, 8232, 8233, 16383, 16384, 16385, 64 * kib, 128 * kib + 1, mib + 3, largest};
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
  static const int sizes[] = {8, 0, 150, 3000, 24, 9 * kib, 64, 20 * kib, 1, 500};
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

/* How Python programs receive. Open MPI 4 would hang here if a send were synchronous. */
static void matched_probes(void) {
  static const int sizes[] = {0, 4, 3000, 20000, 300 * kib};
  for (int message = 0; message < COUNT(sizes); ++message) {
    MPI_Request request;
    MPI_Message matched;
    MPI_Status status;
    int size = -1;
    fill(outgoing, sizes[message], rank, message);
    MPI_Isend(outgoing, sizes[message], MPI_BYTE, next, message, MPI_COMM_WORLD, &request);
    MPI_Mprobe(previous, message, MPI_COMM_WORLD, &matched, &status);
    MPI_Get_count(&status, MPI_BYTE, &size);
    REQUIRE(size == sizes[message]);
    incoming[size] = guard;
    MPI_Mrecv(incoming, size, MPI_BYTE, &matched, &status);
    verify(&status, size, message);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

static void many_posted_receives(void) {
  enum { messages = 2049 };
  static MPI_Request requests[messages];
  static int values[messages];
  for (int tag = 0; tag < messages; ++tag)
    MPI_Irecv(&values[tag], 1, MPI_INT, previous, tag, MPI_COMM_WORLD, &requests[tag]);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int tag = 0; tag < messages; ++tag) MPI_Send(&tag, 1, MPI_INT, next, tag, MPI_COMM_WORLD);
  for (int tag = 0; tag < messages; ++tag) {
    MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
    REQUIRE(values[tag] == tag);
  }
}

static void cancelled_receive(void) {
  MPI_Request request;
  MPI_Status status;
  int was_cancelled = 0;
  MPI_Irecv(incoming, 8, MPI_BYTE, previous, 9999, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &was_cancelled);
  REQUIRE(was_cancelled);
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

void check_messages(void) {
  every_size();
  unexpected_messages();
  child_process();
  ordering();
  matched_probes();
  many_posted_receives();
  cancelled_receive();
}

/* A rank ends while its last messages, more than it has credits for, wait for a busy peer. */
void messages_before_finalize(void) {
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
