// One indirect call leads to quick three times as often as to slow, but slow takes most of the time.
#define ROUND(x) (x = (x ^ x >> 7) + 0x9e3779b9u)
#define FOUR_ROUNDS(x) (ROUND(x), ROUND(x), ROUND(x), ROUND(x))

__attribute__((noinline)) unsigned quick(unsigned x) {
  FOUR_ROUNDS(x);
  FOUR_ROUNDS(x);
  return x;
}

__attribute__((noinline)) unsigned slow(unsigned x) {
  for (int i = 0; i < 40; i++)
    FOUR_ROUNDS(x);
  return x;
}

unsigned (*volatile targets[])(unsigned) = {quick, quick, quick, slow};

__attribute__((noinline)) unsigned run(unsigned x) {
  for (unsigned i = 0; i < 1000000; i++) {
    FOUR_ROUNDS(x);
    x = targets[i % 4](x);
    FOUR_ROUNDS(x);
  }
  return x;
}

int main(int argc, char **argv) { return run(argc) == 0; }
