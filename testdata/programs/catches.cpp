// One handler runs and one never does.
#include <cstdio>

static volatile unsigned wrong = 1u << 30;

[[gnu::noinline]] static unsigned risky(unsigned x) {
  if (x % 100 == 7)
    throw x;
  return x * 3;
}

int main() {
  unsigned total = 0;
  for (unsigned i = 0; i < 2000; i++) {
    try {
      total += risky(i);
    } catch (unsigned x) {
      total ^= x;
    }
    if (i == wrong) {
      try {
        total += risky(total);
      } catch (...) {
        std::puts("never");
      }
    }
  }
  std::printf("%u\n", total);
}
