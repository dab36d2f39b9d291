// The release after old.c. It does the same work, but lines have moved,
// classify has a new test, scramble is called stir, and retired is gone.
volatile unsigned long sink;

static inline void note(unsigned long n) {
  // One in three.
  if (n % 3 == 0)
    sink += n;
  sink ^= 5;
}

__attribute__((noinline)) void classify(unsigned long n) {
  if (n > 1000000)
    sink = 1;

  if (n % 100 == 0)
    sink += 7;
  if (n % 100 != 1)
    note(n);
  // The rare case.
  if (n % 100 == 2)
    sink *= 3;
  if (n % 100 != 3)
    note(n + 1);
}

__attribute__((noinline)) void stir(unsigned long n) {
  for (unsigned long i = 0; i < n % 8; i++)
    sink = sink * 31 + i;
  if (n % 64 == 0)
    sink >>= 3;
}

int main(int argc, char **argv) {
  // The same work
  // as before.
  for (unsigned long n = 0; n < 20000; n++) {
    classify(n);

    stir(n + argc);
  }
  return 0;
}
