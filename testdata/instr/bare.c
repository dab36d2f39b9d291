// A program for any target that needs no library. It is never run: the tests supply its counters.
int __llvm_profile_runtime;

int pick(int x) { return x > 0 ? x : -x; }

int start(void) { return pick(3); }
