/* Loops that GCC vectorizes and unrolls. The test knows the lines, and how often each runs. */
#define KEEP __attribute__((noinline, noclone))
int in[1024], out[1024];
volatile int cells[4], sink;

KEEP void vectorized(int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * 3 + 1;
}

KEEP void unrolled(int n) {
  for (int round = 0; round < n; round++)
    for (int i = 0; i < 4; i++)
      sink = cells[i] * round;
}

static inline __attribute__((always_inline)) void copy(int i) {
  sink = cells[i];
}

KEEP void inlining(void) {
  for (int i = 0; i < 3; i++)
    copy(i);
}

void _start(void) {
  for (int i = 0; i < 100; i++) {
    vectorized(1000 + cells[0]);
    unrolled(10 + cells[0]);
    inlining();
  }
  __asm__ volatile("syscall" ::"a"(60), "D"(0));
}
