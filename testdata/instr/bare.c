// A program for any target that needs no library. It is never run: the tests supply its counters.
int __llvm_profile_runtime;

int pick(int x) { return x > 0 ? x : -x; }

int start(void) { return pick(3); }

// The Windows runtime finds the counters between two bytes like these.
#ifdef MARKERS
__attribute__((section(".lprfc$A"), used)) char before_counters = 1;
__attribute__((section(".lprfc$Z"), used)) char after_counters = 1;
#endif
