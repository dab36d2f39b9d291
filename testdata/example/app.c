/* A small stack machine: inlining, recursion, tail calls, indirect calls, an unrolled loop and cold code. */
#include <stdio.h>
#include <stdlib.h>

#include "work.h"

static unsigned fibonacci(unsigned n) {
  if (n < 2)
    return n;
  return fibonacci(n - 1) * 3 + fibonacci(n - 2) % 1021;
}

__attribute__((noinline)) static unsigned square(unsigned x) { return mix(x, x); }

__attribute__((noinline)) static unsigned halve(unsigned x) {
  if (x % 16 == 0)
    return digest(x);
  return x / 2;
}

__attribute__((noinline, cold)) static void overflow(unsigned x) {
  fprintf(stderr, "rare value %u\n", x);
}

static int compare(const void *a, const void *b) {
  unsigned x = *(const unsigned *)a, y = *(const unsigned *)b;
  return (x > y) - (x < y);
}

static unsigned (*volatile operations[])(unsigned) = {square, square, square, halve};

__attribute__((noinline)) unsigned step(unsigned state, unsigned *table) {
  switch (state >> 7 & 7) {
  case 0:
    return state + fibonacci(state % 9);
  case 1:
  case 2:
    return state ^ operations[state >> 3 & 3](state);
  case 3:
    table[state % TABLE_SIZE] = state;
    return mix(state, 17);
  case 4:
    return state + sum(table, TABLE_SIZE - state % 5);
  case 5:
    if (state % 64 == 1)
      qsort(table, TABLE_SIZE, sizeof *table, compare);
    return state + 1;
  default:
    if (state == 0xdeadbeef) {
      overflow(state);
      exit(1);
    }
    return mix(state, state >> 9);
  }
}

int main(int argc, char **argv) {
  unsigned table[TABLE_SIZE] = {0}, state = 1;
  long rounds = argc > 1 ? atol(argv[1]) : 40000;
  for (long i = 0; i < rounds; i++)
    state = step(state * 1664525 + 1013904223, table);
  printf("%u\n", state);
  return 0;
}
