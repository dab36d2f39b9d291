// A release of a program. new.c is the next one.
volatile unsigned long sink;

static inline void note(unsigned long n) {
  if (n % 3 == 0)
    sink += n;
  sink ^= 5;
}

__attribute__((noinline)) void scramble(unsigned long n) {
  for (unsigned long i = 0; i < n % 8; i++)
    sink = sink * 31 + i;
  if (n % 64 == 0)
    sink >>= 3;
}

__attribute__((noinline)) void retired(void) { sink = 0; }

__attribute__((noinline)) void classify(unsigned long n) {
  if (n % 100 == 0)
    sink += 7;
  if (n % 100 != 1)
    note(n);
  if (n % 100 == 2)
    sink *= 3;
  if (n % 100 != 3)
    note(n + 1);
}

int main(int argc, char **argv) {
  retired();
  for (unsigned long n = 0; n < 20000; n++) {
    classify(n);
    scramble(n + argc);
  }
  return 0;
}
