#define TABLE_SIZE 24

static inline unsigned rotate(unsigned x, int bits) { return x << bits | x >> (32 - bits); }

static inline unsigned mix(unsigned a, unsigned b) {
  if (a & 4)
    a = rotate(a, 5) / (b | 1);
  return a * 31 + rotate(b, 11);
}

unsigned sum(const unsigned *values, unsigned count);
unsigned digest(unsigned x);
unsigned unused(unsigned x);
