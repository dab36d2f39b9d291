/* The compiler is told the wrong odds in wrong(), and the right ones in rare(), which runs too seldom to be sampled well. */
#include <stdio.h>

static volatile unsigned sink;

__attribute__((noinline)) unsigned never(unsigned x) { return printf("%u\n", x); }

__attribute__((noinline)) unsigned rare(unsigned x) {
#pragma clang loop unroll(full)
  for (unsigned i = 0; i < 24; i++)
    if (__builtin_expect(x == i, 0))
      sink = i;
  return x;
}

__attribute__((noinline)) unsigned wrong(unsigned x) {
  if (__builtin_expect(x == 0x12345, 1))
    return never(x) + 1;
  if (__builtin_expect(x % 32 != 0, 0)) {
    sink = x, sink = x >> 1, sink = x >> 2, sink = x >> 3;
    x = x * 5 + sink;
  }
  sink = x;
  return x + 1;
}

int main(void) {
  unsigned state = 1, total = 0;
  for (unsigned i = 0; i < 200000; i++) {
    state = state * 1664525 + 1013904223;
    total += wrong(state >> 8 | 1 << 24);
    if (i % 128 == 0)
      total += rare(state);
  }
  printf("%u\n", total);
  return 0;
}
