#include <stdint.h>
#include <string.h>

#include "check.h"

static uint64_t word_of(int sender, int message, int offset) {
  uint64_t word = (uint64_t)sender << 52 | (uint64_t)message << 28 | (uint64_t)(offset + 1);
  word = (word ^ word >> 32) * 0x9e3779b97f4a7c15U;
  return word ^ word >> 32;
}

void fill(unsigned char* bytes, int size, int sender, int message) {
  int offset = 0;
  for (; offset + 8 <= size; offset += 8) {
    const uint64_t word = word_of(sender, message, offset);
    memcpy(bytes + offset, &word, 8);
  }
  const uint64_t rest = word_of(sender, message, offset);
  memcpy(bytes + offset, &rest, (size_t)(size - offset));
}

int holds(const unsigned char* bytes, int size, int sender, int message) {
  int offset = 0;
  for (; offset + 8 <= size; offset += 8) {
    uint64_t word = 0;
    memcpy(&word, bytes + offset, 8);
    if (word != word_of(sender, message, offset)) return 0;
  }
  const uint64_t rest = word_of(sender, message, offset);
  return memcmp(bytes + offset, &rest, (size_t)(size - offset)) == 0;
}
