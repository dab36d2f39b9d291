package compat

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

// newStackDesk has stacks.txt, the text of a recording with call stacks.
func newStackDesk(t *testing.T) desk {
	t.Helper()
	d := newDesk(t)
	testenv.Need(t, "perf", llvmProfgen, profdata)
	d.run(testenv.Path("bench", "branchrec", "stack-script") + " example/stacks.data >stacks.txt")
	return d
}

const (
	probesApp = "$TOOL --binary=example/app-probes --format=text "
	toText    = " -o out >/dev/null; cat out"
	unpruned  = " --csspgo-preinliner=0 --gen-cs-nested-profile=0 --csprof-merge-cold-context=0"
)

func TestPreinlinerSettingsAgree(t *testing.T) {
	t.Parallel()
	d := newStackDesk(t)
	outputs := map[string]bool{}
	for _, flags := range []string{
		"--sample-profile-hot-inline-threshold=0 --csspgo-preinliner-multiplier-for-previous-inlining=30",
		"--profile-summary-cold-count=100000000 --sample-profile-cold-inline-threshold=40",
		"--csspgo-replay-preinline --mark-all-context-preinlined --gen-cs-nested-profile=0",
		"--use-context-cost-for-preinliner=0 --sample-profile-inline-growth-limit=2 --sample-profile-inline-limit-min=5 --sample-profile-inline-limit-max=20",
		"--csspgo-preinliner=0 --gen-cs-nested-profile=0 --profile-summary-hot-count=5000 --max-search-depth=0",
	} {
		outputs[d.agree(llvmProfgen, probesApp+"--perfscript=stacks.txt "+flags+toText).stdout] = true
	}
	if len(outputs) < 4 {
		t.Errorf("the settings give only %d different profiles", len(outputs))
	}
	d.run("TOOL=ours/llvm-profgen; " + probesApp + "--perfscript=stacks.txt -o contexts" + unpruned)
	d.agree(llvmProfgen, probesApp+"--llvm-sample-profile=contexts"+toText)
	got := d.agree(llvmProfgen, probesApp+"--llvm-sample-profile=contexts -o out --show-density --profile-density-cutoff-hot=900000 --profile-density-threshold=1e9")
	d.expect(got.stdout, "account for 90.00%")
	d.expect(got.stderr, "[low-density]")
}

func TestUnsymbolizedContextsAgree(t *testing.T) {
	t.Parallel()
	d := newStackDesk(t)
	const ours = "TOOL=ours/llvm-profgen; " + probesApp
	d.expect(d.agree(llvmProfgen, probesApp+"--perfscript=stacks.txt --skip-symbolization"+toText).stdout, " @ 0x")
	// The peer cannot read this form, so the way round it must end where the peer's direct way does.
	want := d.run("TOOL=" + llvmProfgen + "; " + probesApp + "--perfscript=stacks.txt" + toText)
	for _, base := range []string{"", " --use-first-loadable-segment-as-base"} {
		if got := d.run(ours + "--perfscript=stacks.txt --skip-symbolization -o groups" + base + "; " + probesApp + "--up=groups" + base + toText); got != want {
			t.Errorf("with%s the profile is\n%swant\n%s", base, got, want)
		}
	}
}

const callerSource = `volatile long sink;

static inline __attribute__((always_inline)) void bump(long n) {
  sink += n;
}

__attribute__((noinline)) void leaf(long n) {
  for (int i = 0; i < 3; i++)
    sink ^= n;
}

int main(void) {
  for (long n = 0; n < 3000; n++) {
    bump(n);
    leaf(n);
  }
}
`

func TestUnsymbolizedContextsByLineAgree(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, "clang-22", "perf", "objcopy", llvmProfgen)
	d.write("caller.c", callerSource)
	d.run("clang-22 -O1 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -no-pie -Wl,--build-id=none caller.c -o app")
	testenv.RecordBranches(t, d.dir, "./app", "-g")
	d.run(testenv.Path("bench", "branchrec", "stack-script") + " perf.data >stacks.txt")
	const app = "$TOOL --binary=app --format=text "
	groups := d.agree(llvmProfgen, app+"--perfscript=stacks.txt --skip-symbolization"+toText).stdout
	d.expect(groups, "[main:2 @ bump]\n", "[main:3 @ leaf]\n")
	d.write("groups", groups)
	d.agree(llvmProfgen, app+"--up=groups"+unpruned+toText)
	want := d.agree(llvmProfgen, app+"--up=groups"+toText).stdout

	// Neither a name nor a build id ties these files to the recording, or to each other.
	d.run("objcopy --strip-debug app renamed; objcopy --only-keep-debug app symbols")
	const renamed = "$TOOL --binary=renamed --debug-binary=symbols --format=text "
	d.expect(d.agree(llvmProfgen, renamed+"--perfscript=stacks.txt"+toText).stderr, "is taken for the debug file", "nothing that was recorded has the name")
	if got := d.run("TOOL=ours/llvm-profgen; " + renamed + "--up=groups" + toText); got != want {
		t.Errorf("with a debug file the profile is\n%swant\n%s", got, want)
	}
	if got := d.try("ours/profconv convert --binary renamed --binary symbols stacks.txt -o out"); got.status != 1 {
		t.Errorf("convert takes a binary of another name: %+v", got)
	}
}

func TestUnsymbolizedRangesAreTakenAsGiven(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("none", "0\n0\n")
	const app = "$TOOL --binary=example/app --format=text "
	d.expect(d.agree(llvmProfgen, app+"--up=none --fill-zero-for-all-funcs"+toText).stdout, "main:0:0\n")
	// One range that spans all the code joins those of the recording.
	number, lists, _ := strings.Cut(d.run("ours/llvm-profgen --binary=example/app --pd=example/perf.data --skip-symbolization"+toText), "\n")
	n, err := strconv.Atoi(number)
	d.check(err)
	d.write("some", fmt.Sprintf("%d\n1-fffff:3\n%s", n+1, lists))
	d.agree(llvmProfgen, app+"--up=some"+toText)
	d.write("all", "1\n1-fffff:3\n0\n")
	if got := d.try("TOOL=ours/llvm-profgen; " + app + "--up=all -o out"); got.status != 1 {
		t.Errorf("ranges of which none fits are taken: %+v", got)
	}
}

const virtualSource = `struct Shape { virtual int sides() { return 0; } };
struct Square : Shape { int sides() override { return 4; } };
static inline __attribute__((always_inline)) int ask(Shape *s) {
  return s->sides();
}
extern "C" __attribute__((noinline)) int count(Shape *s) {
  return ask(s);
}
int main() {
  Shape shape;
  Square square;
  return count(&shape) + count(&square);
}
`

func TestDataAccessesAgree(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, "clang++-22", llvmProfgen)
	d.write("virtual.cpp", virtualSource)
	d.run("clang++-22 -O1 -g -fno-pic -no-pie virtual.cpp -o app")
	f, err := elf.Open(filepath.Join(d.dir, "app"))
	d.check(err)
	defer f.Close()
	symbols, err := f.Symbols()
	d.check(err)
	at := map[string]uint64{}
	for _, s := range symbols {
		at[s.Name] = s.Value
	}
	var mappings, accesses strings.Builder
	for _, s := range f.Progs {
		if protection := map[bool]string{true: "r-xp", false: "r--p"}[s.Flags&elf.PF_X != 0]; s.Type == elf.PT_LOAD {
			skip := s.Vaddr % 0x1000
			fmt.Fprintf(&mappings, "0 0x10 [0x88]: PERF_RECORD_MMAP2 7/7: [%#x(%#x) @ %#x 08:01 5 0]: %s /bin/app\n", s.Vaddr-skip, s.Filesz+skip, s.Off-skip, protection)
		}
	}
	for _, access := range []struct {
		pid    int
		vtable string
	}{{7, "_ZTV5Shape"}, {7, "_ZTV6Square"}, {7, "_ZTV6Square"}, {8, "_ZTV5Shape"}, {7, "main"}} {
		fmt.Fprintf(&accesses, "1 0x20 [0x60]: PERF_RECORD_SAMPLE(IP, 0x4002): %d/7: %#x period: 9 addr: %#x\n", access.pid, at["count"], at[access.vtable]+16)
	}
	d.write("accesses", mappings.String()+accesses.String())
	// The samples name no process, as in the text that llvm-profgen asks perf for.
	d.write("script", fmt.Sprintf("PERF_RECORD_MMAP2 7/7: [0x401000(0x1000) @ 0x1000 08:01 5 0]: r-xp /bin/app\n%16x %#x/%#x/P/-/-/0 0x7f00/%#x/P/-/-/0\n",
		at["count"], at["count"], at["count"], at["count"]))
	got := d.agree(llvmProfgen, "$TOOL --binary=app --perfscript=script --data-access-perftrace=accesses --pid=7 --format=text"+toText)
	d.expect(got.stdout, "vtables _ZTV5Shape:1 _ZTV6Square:2")
}

func TestMergeCornersAgree(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("nothing", "")
	d.write("junk", "f\n1\n2\n3\nx\n")
	for _, line := range []string{
		"merge nothing /dev/null -o out; " + profdata + " show out", "merge junk nothing --failure-mode=warn -o out; " + profdata + " show out",
		"merge --sample --text --split-layout sample/line.txt",
	} {
		d.agree(profdata, "$TOOL "+line)
	}
	d.write("shapes", "f\n1\n2\n3\n4\n\nf\n1\n1\n3\n")
	heap := testenv.Path("testdata", "heap")
	for line, words := range map[string]string{
		"merge junk --failure-mode=all -o out":   "",
		"merge shapes -o out":                    "shapes: f: function basic block count change detected (counter mismatch)",
		"merge missing -o out":                   "missing: No such file or directory",
		"merge --weighted-input=0,junk -o out":   "input weight must be a positive integer",
		"merge --gcc instr/ir-22.profraw -o out": "unknown format is specified",
		fmt.Sprintf("merge -o out --profiled-binary '%[1]s/app-22' '%[1]s/one-22.memprofraw' '%[1]s/one-19.memprofraw'", heap): "No matching executable segments",
	} {
		peer, ours := d.both(profdata, "$TOOL "+line)
		if d.expect(ours.stderr, words); peer.status != ours.status {
			t.Errorf("%q ends with %d, and in the peer with %d", line, ours.status, peer.status)
		}
	}
}
