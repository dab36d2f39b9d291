/* Two functions with the same code on different lines, which a linker can fold into one. */
#include <stdio.h>

__attribute__((noinline)) unsigned first(unsigned n) {
  unsigned steps = 0;
  while (n > 1) {
    n = n & 1 ? 3 * n + 1 : n / 2;
    steps++;
  }
  return steps;
}

__attribute__((noinline)) unsigned second(unsigned n) {
  unsigned steps = 0;
  while (n > 1) {
    n = n & 1 ? 3 * n + 1 : n / 2;
    steps++;
  }
  return steps;
}

int main(int argc, char **argv) {
  unsigned total = 0;
  for (unsigned i = 1; i < 100; i++)
    total += argc > 9 ? second(i) : first(i);
  printf("%u\n", total);
  return 0;
}
