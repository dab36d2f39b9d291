/* Needs no library, so it builds for every architecture and for Windows. */
#define NOINLINE __attribute__((noinline))

volatile unsigned sink;

static unsigned mix(unsigned a, unsigned b) { return (a ^ b) * 2654435761u + (a >> 7); }

NOINLINE void up(unsigned x) { sink += mix(x, 1); }
NOINLINE void down(unsigned x) { sink -= x; }
NOINLINE void tail(unsigned x) { up(x + 1); }
void (*volatile step)(unsigned);

NOINLINE unsigned depth(unsigned n) {
  unsigned below = n > 1 ? depth(n - 1) : 0;
  sink = below;
  return below + 1;
}

NOINLINE void choose(unsigned x) {
  switch (x & 7) {
  case 0: sink += 3; break;
  case 1: sink ^= mix(x, sink); break;
  case 2: sink = depth(3); break;
  case 3: sink <<= 1; break;
  case 4: sink |= 64; break;
  case 5: sink -= 9; break;
  default: sink = ~sink;
  }
  sink++;
}

#ifdef EARLY
/* On 32-bit Arm the return is conditional, and so is the call. */
NOINLINE void early(unsigned x) {
  if (x & 3)
    return;
  for (unsigned i = 0; i < x; i += 400)
    sink += i;
  if (x & 4)
    down(x);
  sink++;
}
#else
#define early(x)
#endif

void _start(void) {
  for (unsigned i = 0; i < 400; i++) {
    step = i & 3 ? up : down;
    step(i);
    if ((i & 15) == 0)
      tail(i);
    choose(i);
    early(i);
  }
#if defined __x86_64__
  __asm__ volatile("mov $60, %eax; xor %edi, %edi; syscall");
#elif defined __i386__
  __asm__ volatile("mov $1, %eax; xor %ebx, %ebx; int $0x80");
#elif defined __arm__
  __asm__ volatile("mov r7, #1; mov r0, #0; svc 0");
#elif defined __riscv
  __asm__ volatile("li a7, 93; li a0, 0; ecall");
#endif
}
