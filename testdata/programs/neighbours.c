/* Two functions that are inlined on one line, each with its code on another line offset. */
static volatile unsigned state;

static void first(void) { state = 1; }

static void second(void) {
  /* Far from the offset of the code of first. */
  state = 2;
}

int main(void) {
#pragma clang loop unroll(disable)
  for (int i = 0; i < 100000; i++) {
    first(), second();
  }
  return 0;
}
