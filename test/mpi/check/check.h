#pragma once

#include <mpi.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof(array)[0]))
#define REQUIRE(condition) require(condition, #condition, __func__)

enum { kib = 1024, mib = 1024 * 1024, guard = 0xa5 };

extern int rank, ranks, next, previous;
/* The longest message. Both buffers have that many bytes, and `incoming` one more. */
extern int largest;
extern unsigned char *outgoing, *incoming;
/* The bytes that have come from other ranks, in the messages that are counted. */
extern long long received;

void require(int is_true, const char* condition, const char* step);
void report(const char* name, long long value);

/* The bytes depend on the sender, the message and their place, so nothing stale or misplaced passes. */
void fill(unsigned char* bytes, int size, int sender, int message);
int holds(const unsigned char* bytes, int size, int sender, int message);

void check_messages(void);
void messages_before_finalize(void);
void check_collectives(void);
void check_windows(int with_dynamic);
void check_threads(void);
