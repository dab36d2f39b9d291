/* A function that calls itself, and is too large for main to inline. */
static volatile unsigned state;

__attribute__((noinline)) void descend(int depth) {
  if (depth > 0) descend(depth - 1);
  if (state & 1) state += depth;
}

int main(void) {
  descend(40);
  return 0;
}
