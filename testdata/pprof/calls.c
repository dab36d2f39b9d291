// Each round calls leaf once through the inlined twice, and every fourth round once more.
#include <stdlib.h>

__attribute__((noinline)) unsigned leaf(unsigned x) {
  return x % 1000003 + x / (x >> 20 | 1) * 31;
}

static inline __attribute__((always_inline)) unsigned twice(unsigned x) {
  return 2 * leaf(x ^ 0x5bd1e995);
}

__attribute__((noinline)) unsigned work(unsigned rounds) {
  unsigned sum = 1;
  for (unsigned i = 0; i < rounds; i++) {
    sum += twice(sum);
    if (i % 4 == 0)
      sum ^= leaf(i);
  }
  return sum;
}

int main(int argc, char **argv) {
  return work(atoi(argv[1])) == 1;
}
