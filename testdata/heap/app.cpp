// A program with templates, deep inlining and a library, whose allocations are known by design.
#define INLINE inline __attribute__((always_inline))
#define OUTLINE __attribute__((noinline))

char *pooled(int size);

template <typename T> struct Allocator {
  static INLINE T *allocate(int n) { return new T[n]; }
};

template <typename T, int Depth> struct Nest {
  static INLINE T *get(int n) { return Nest<T, Depth - 1>::get(n); }
};

template <typename T> struct Nest<T, 0> {
  static INLINE T *get(int n) { return Allocator<T>::allocate(n); }
};

template <typename T> OUTLINE T *make(int n) { return Nest<T, 5>::get(n); }

template <typename F> INLINE void repeat(int times, F body) {
#pragma nounroll
  for (int i = 0; i < times; i++) body();
}

OUTLINE void busy() {
  volatile int *block = make<int>(4);
  block[0] = 1;
  delete[] block;
}

// Nothing touches these blocks, so they are cold once they count as long-lived.
int *volatile table;
long *volatile archive;
char *volatile borrowed;

int main(int argc, char **) {
  repeat(3 * argc, [] { busy(); });
  table = make<int>(250);
  archive = make<long>(100);
  borrowed = pooled(40);
  if (argc > 1) borrowed = new char[7];
}
