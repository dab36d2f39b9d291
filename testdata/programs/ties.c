/* Calls that are equally hot and equally large, and too many to inline them all. */
static volatile unsigned state;

#define FOUR(x) x x x x

__attribute__((noinline)) void large(void) { FOUR(FOUR(FOUR(state = state * 31 + 7;))) }

__attribute__((noinline)) void rare(void) { FOUR(FOUR(state ^= state >> 3;)) }

__attribute__((noinline)) void turn(int first) {
  if (first) rare();
  FOUR(FOUR(large();))
  state++;
}

int main(void) {
  for (int i = 0; i < 20; i++) turn(i == 0);
  return 0;
}
