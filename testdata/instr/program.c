// A program with local functions, indirect calls, copies of many sizes and compound conditions.
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))

static KEEP int twice(int x) { return 2 * x; }
KEEP int square(int x) { return x * x; }
KEEP int negate(int x) { return -x; }
KEEP int never(int x) { return x > 3 ? x : 3; }

// abs is outside the profile.
int (*volatile operations[])(int) = {twice, square, negate, abs, never};

// It has so many statements that the front end hashes it with MD5.
KEEP int classify(int x, int y) {
  int score = 0;
  if (x > 2 && y > 1)
    score++;
  if (x % 2 == 0 || (y % 3 == 0 && x > 5))
    score += 2;
  for (int i = 0; i < x; i++)
    if (i == y)
      break;
  switch (x % 3) {
  case 0:
    return score;
  case 1:
    return score + 1;
  default:
    return score - 1;
  }
}

char from[1024], to[1024];

int main(int argc, char **argv) {
  int rounds = atoi(argv[1]), sum = 0;
  for (int i = 0; i < rounds; i++) {
    sum += operations[i % 4](i);
    sum += classify(i, rounds - i);
    memcpy(to, from, i * i % 700);
  }
  return sum == -argc;
}
