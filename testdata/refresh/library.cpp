// Two releases of a library, chosen with -DRELEASE=10 or 11, whose functions differ only in their names.
#if RELEASE == 10
#define VERSION v10
using Whole = int;
using Count = unsigned;
#else
#define VERSION v11
using Whole = long;
using Count = unsigned long;
#endif

volatile unsigned long sink;

namespace lib {
inline namespace VERSION {

template <class T> __attribute__((noinline)) T fold(T value, unsigned times) {
  for (unsigned i = 0; i < times; i++)
    if (++sink % 3 == 0)
      value += 2;
  return value;
}

struct Meter {
  explicit Meter(unsigned long start) {
    if (start % 5 == 0)
      sink = start;
  }
  __attribute__((noinline)) void add(Count n) {
    if (n % 7 == 0)
      sink += n;
    sink ^= 9;
  }
};

} // namespace VERSION
} // namespace lib

__attribute__((noinline)) static void round_of(unsigned n) {
  lib::Meter meter(n);
  meter.add(n);
  sink += lib::fold<Whole>(n, n % 4);
  sink += lib::fold<double>(n, n % 16);
}

int main() {
  for (unsigned n = 0; n < 5000; n++)
    round_of(n);
}
