package converters_test

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// rewrite saves under a new name what edit makes of a recording.
func (d desk) rewrite(from, to string, edit func(old, edited *symbolmap.Addresses)) string {
	d.Helper()
	result, _ := d.run(converters.Job{To: "symbolmap"}, d.path(from))
	var edited symbolmap.Map
	edit(&result.Map.Addresses, &edited.Addresses)
	all := builtin()
	format := all[slices.IndexFunc(all, func(p plugins.Plugin) bool { return p.Name == "symbolmap" })]
	return d.save(to, string(plugintest.New(d, format, "").Encode(d, &edited)))
}

func near(got, want uint64, percent uint64) bool {
	return want > 0 && 100*got <= (100+percent)*want && 100*got >= (100-percent)*want
}

const callers = `#define KEEP __attribute__((noinline))
volatile long sink;
KEEP void shared(int n) {
  for (int i = 0; i < n; i++) sink += i;
}
KEEP void only_right(int n) {
  for (int i = 0; i < n; i++) sink ^= i;
}
KEEP void left(int n) {
  shared(n);
  sink++;
}
KEEP void right(int n) {
  shared(n);
  only_right(n);
  sink--;
}
int main(int argc, char **argv) {
  for (int i = 0; i < 20000; i++) {
    if (argc < 3) left(5);
    if (argc != 2) right(5);
  }
}
`

func buildCallers(t *testing.T) desk {
	slow(t)
	d := desk{t, t.TempDir()}
	d.save("app.c", callers)
	testenv.Shell(t, d.dir, "clang-22 -O1 -g app.c -o app"+lines+frames, "clang-22")
	return d
}

func TestRecordingsOfDifferentPeriods(t *testing.T) {
	d := buildCallers(t)
	testenv.RecordBranches(t, d.dir, "./app left", "-c", "53", "-o", "left.data")
	testenv.RecordBranches(t, d.dir, "./app only right", "-c", "503", "-o", "right.data")
	for options, ratio := range map[string]float64{"perf": 1, "perf:no-periods": 503.0 / 53} {
		result, _ := d.run(converters.Job{From: options, Binaries: []string{d.path("app")}}, d.path("left.data"), d.path("right.data"))
		if left, right := result.Map.Samples.Find("left").Head, result.Map.Samples.Find("right").Head; !near(left, uint64(ratio*float64(right)), 5) {
			t.Errorf("%s: left is called %d times and right %d times, want the ratio %.1f", options, left, right, ratio)
		}
	}
}

func TestSkidInventsNoCall(t *testing.T) {
	d := buildCallers(t)
	testenv.RecordBranches(t, d.dir, "./app", "-g", "-c", "101")
	// Every branch stack is paired with every call stack.
	d.rewrite("perf.data", "skid", func(old, edited *symbolmap.Addresses) {
		var stacks []symbolmap.Stack
		for stack, n := range old.Stacks() {
			if n > 10 { // the program's own
				stacks = append(stacks, symbolmap.Stack{Frames: slices.Clone(stack.Frames), Jumps: slices.Clone(stack.Jumps)})
			}
		}
		if len(stacks) < 5 {
			t.Fatalf("%d stacks are too few to mix", len(stacks))
		}
		for _, branches := range stacks {
			for _, calls := range stacks {
				old.AddStack(symbolmap.Stack{Frames: calls.Frames, Jumps: branches.Jumps}, 1)
			}
		}
		*edited = *old
	})
	contexts := func(name string) []string {
		_, text := d.run(converters.Job{Binaries: []string{d.path("app")}, To: "sample-text", Steps: []string{"symbolize:" + plainOptions}}, d.path(name))
		return regexp.MustCompile(`(?m)^\[.*\]`).FindAllString(text, -1)
	}
	clean := contexts("perf.data")
	for _, context := range contexts("skid") {
		// A context may have lost its outer frames.
		if !slices.ContainsFunc(clean, func(whole string) bool { return whole == context || strings.HasSuffix(whole, " @ "+context[1:]) }) {
			t.Errorf("the program cannot reach %s, only %q", context, clean)
		}
	}
}

func TestLoneBranchesBesideDeeperStacks(t *testing.T) {
	d := buildCallers(t)
	testenv.RecordBranches(t, d.dir, "./app", "--exact", "exact")
	lone := d.rewrite("exact", "lone", func(old, edited *symbolmap.Addresses) {
		edited.AddEvent(symbolmap.Event{Name: "branch", Samples: 1, Branches: true, Counted: true, LoneBranches: true})
		for b := range old.Binaries() {
			for branch, n := range b.Branches() {
				edited.Binary(b.ID()).AddBranch(branch, n)
			}
		}
	})
	result, _ := d.run(converters.Job{Binaries: []string{d.path("app")}}, d.path("exact"), lone)
	for name, want := range map[string]uint64{"shared": 2 * 2 * 20000 * 5, "only_right": 2 * 20000 * 5, "left": 2 * 20000} {
		if got := largestOn(result.Map.Samples.Find(name), 1); got != want {
			t.Errorf("the first line of %s ran %d times, want %d", name, got, want)
		}
	}
}

// kernel is built once as the file is and once as it ran, with each patch in as many bytes.
const kernel = `#ifdef RAN
#define EITHER(file, ran) ran
#else
#define EITHER(file, ran) file
#endif
#define NOP5 ".byte 0x0f, 0x1f, 0x44, 0, 0"
#define KEEP __attribute__((noipa))
__asm__(".section .altinstructions; .byte 0; .text; .globl __fentry__; __fentry__: ret; thunk: jmp *%rax");
volatile long sink;
KEEP void leaf(void) {
  __asm__ volatile(EITHER("call __fentry__", NOP5));
  sink++;
}
KEEP void work(int i) {
  __asm__ volatile(EITHER("call __fentry__", NOP5));
  __asm__ volatile(EITHER(".byte 0xe9; .long 1f - . - 4", NOP5) "; incq sink; 1:");
  void (*target)(void) = leaf;
  __asm__ volatile(EITHER("call thunk", "call *%%rax; nopl (%%rax)") : "+a"(target) : : "memory", "cc");
  if (i & 1)
    sink += i;
}
void _start(void) {
  for (int i = 0; i < 1000; i++)
    work(i);
  __asm__ volatile("syscall" ::"a"(60), "D"(0));
}
`

func TestKernelThatPatchedItself(t *testing.T) {
	slow(t)
	d := desk{t, t.TempDir()}
	d.save("kernel.c", kernel)
	const compile = "gcc -O2 -g -fno-pie -mno-red-zone -nostdlib -static kernel.c"
	d.exactly(compile+" -o vmlinux; "+compile+" -DRAN -o app", "", "gcc")
	profile := func(binary string) []byte {
		_, text := d.run(converters.Job{Binaries: []string{d.path(binary)}, To: "sample-text", Strict: true}, d.path("exact"))
		return []byte(text)
	}
	sameText(t, profile("app"), profile("vmlinux"))
}

// twoEvents returns a stream of perf with so many samples of cycles and of instructions, at an address for each.
func twoEvents(t *testing.T, samples ...int) string {
	const recordAttr, recordMmap, recordSample, fields, user = 64, 1, 9, 1<<16 | 1<<1 | 1<<0, 2
	out := bytes.NewBufferString("PERFILE2\x10\x00\x00\x00\x00\x00\x00\x00")
	record := func(kind uint64, words ...uint64) {
		if err := binary.Write(out, binary.LittleEndian, append([]uint64{kind | user<<32 | uint64(8+8*len(words))<<48}, words...)); err != nil {
			t.Fatal(err)
		}
	}
	for event := range uint64(len(samples)) {
		record(recordAttr, 64<<32, event, 1000, fields, 0, 0, 0, 0, 1+event)
	}
	record(recordMmap, 7, 0x400000, 0x1000, 0, 'a')
	for event, n := range samples {
		for range n {
			record(recordSample, 1+uint64(event), 0x400000+uint64(event), 7)
		}
	}
	return out.String()
}

func TestTheEventOfPerfDataIsChosenOnce(t *testing.T) {
	d := desk{t, t.TempDir()}
	a, b := d.save("a", twoEvents(t, 5, 3)), d.save("b", twoEvents(t, 2, 9))
	for _, paths := range [][]string{{a, b}, {b, a}} {
		result, _ := d.run(converters.Job{To: "symbolmap"}, paths...)
		var got [2]uint64
		for offset, n := range result.Map.Addresses.Binary(symbolmap.BinaryID{Path: "a"}).Hits() {
			got[offset] = n
		}
		if got != [2]uint64{0, 3 + 9} || result.Tallies[0].Total != 5+3+2+9 {
			t.Errorf("%q: %d samples of cycles and instructions count, of %+v", paths, got, result.Tallies)
		}
	}
}
