/* The comments give each line's offset from the start of its function. */
volatile int sink;

static inline __attribute__((always_inline)) int twice(int n) {
  sink = n;                          /* 1 */
  return 2 * n;
}

__attribute__((noinline)) int work(int n) {
  int sum = sink;                    /* 1 */
  for (int i = 0; i < n; i++) {      /* 2 */
    if (i % 16 == 0)                 /* 3 */
      sum += twice(i);               /* 4 */
    else
      sum ^= sink;                   /* 6 */
  }
  return sum;                        /* 8 */
}

int main(void) {
  for (int i = 0; i < 2000; i++)
    sink = work(160);
  return 0;
}
