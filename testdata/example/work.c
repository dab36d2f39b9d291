#include "work.h"

unsigned sum(const unsigned *values, unsigned count) {
  unsigned total = 0;
  for (unsigned i = 0; i < count; i++)
    total += values[i] ^ i;
  return total;
}

unsigned unused(unsigned x) { return mix(x, 3) + mix(5, x); }

unsigned digest(unsigned x) {
  unsigned hash = 0;
  for (; x; x >>= 4)
    hash = mix(hash, x & 15);
  return hash;
}
