package converters_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/symbolmap"
)

// symbolized returns the profile of a recording in a directory, for a compiler if one is named.
func (d desk) symbolized(compiler, binary, recording string) *symbolmap.Samples {
	d.Helper()
	result, _ := d.run(converters.Job{For: compiler, To: "symbolmap", Binaries: []string{d.path(binary)}}, d.path(recording))
	return &result.Map.Samples
}

// exactly builds a program named app and counts all its branches, into the file exact.
func (d desk) exactly(script, arguments string, tools ...string) {
	d.Helper()
	testenv.Shell(d, d.dir, script, tools...)
	testenv.RecordBranches(d, d.dir, "./app "+arguments, "--exact", "exact")
}

// largestOn returns the largest count on a line of a function, which may be nil.
func largestOn(s *symbolmap.Symbol, offset uint32) (largest uint64) {
	if s == nil {
		return 0
	}
	for at, n := range s.Counts() {
		if at.Offset == offset {
			largest = max(largest, n)
		}
	}
	return largest
}

func TestCopiesOfGCC16AddUp(t *testing.T) {
	samples := desk{t, testenv.Path("testdata", "gcc16")}.symbolized("gcc-16", "loops", "loops.exact")
	for name, c := range map[string]struct {
		symbol *symbolmap.Symbol
		offset uint32
		want   uint64
	}{
		"vectorized": {samples.Find("vectorized"), 2, 100 * 1000},
		"unrolled":   {samples.Find("unrolled"), 3, 100 * 10 * 4},
		"inlined":    {samples.Find("inlining").FindInlined(symbolmap.Position{Offset: 2}, "copy"), 1, 100 * 3},
	} {
		if got, _ := c.symbol.Count(symbolmap.Position{Offset: c.offset}); got != c.want {
			t.Errorf("the %s statement ran %d times, want %d", name, got, c.want)
		}
	}
}

const coroutine = `#include <coroutine>
struct Numbers {
  struct promise_type {
    Numbers get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int) { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};
volatile int sink;
__attribute__((noinline)) Numbers count(int n) {
  for (int i = 0; i < n; i++) {
    sink = i;
    co_yield i;
  }
}
int main(int argc, char **) {
  auto handle = count(5000 * argc).handle;
  while (!handle.done()) handle.resume();
  handle.destroy();
}
`

func TestClangFindsTheProfileOfACoroutine(t *testing.T) {
	for name, flags := range map[string]string{"lines": lines, "probes": " -fpseudo-probe-for-profiling"} {
		t.Run(name, func(t *testing.T) {
			slow(t)
			d, compile := desk{t, t.TempDir()}, "clang++-22 -std=c++20 -O2 -g app.cc"+flags
			d.save("app.cc", coroutine)
			d.exactly(compile+" -o app", "", "clang++-22")
			d.run(converters.Job{Binaries: []string{d.path("app")}, To: "sample-extbinary", Output: d.path("app.prof")}, d.path("exact"))
			remarks := testenv.Run(t, d.dir, "sh", "-c", compile+" -fprofile-sample-use=app.prof -Rpass-analysis=sample-profile -S 2>&1")
			if !bytes.Contains(remarks, []byte("app.cc:16:10: remark: Applied 5000 samples")) && !bytes.Contains(remarks, []byte("app.cc:16:12: remark: Applied 5000 samples")) {
				t.Errorf("clang does not give the loop its count:\n%s", remarks)
			}
		})
	}
}

// The twins differ in their lines and in the names of what they inline. Only often runs.
const (
	neverSource = `static unsigned grow(unsigned x) { return x * 5 + 1; }
__attribute__((noinline)) unsigned never(unsigned x) {
  for (int i = 0; i < (x & 15) + 9; i++) x = grow(x);
  return x;
}
`
	oftenSource = `static unsigned advance(unsigned x) { return x * 5 + 1; }
__attribute__((noinline)) unsigned often(unsigned x) {

  for (int i = 0; i < (x & 15) + 9; i++)
    x = advance(x);
  return x;
}
unsigned alias(unsigned) __attribute__((alias("often")));
`
	twinsMain = `unsigned never(unsigned), often(unsigned);
volatile unsigned sink;
int main(int argc, char **argv) {
  if (argc > 5) sink = never(sink);
  for (int i = 0; i < 100; i++) sink = often(sink + i);
}
`
)

// A folded function must get the profile that it has in a build without folding.
func TestFoldedCode(t *testing.T) {
	for _, linker := range []string{"lld", "gold"} {
		for layout, files := range map[string]string{"one unit": "both.c", "two units": "never.c often.c"} {
			t.Run(linker+", "+layout, func(t *testing.T) {
				slow(t)
				d := desk{t, t.TempDir()}
				for name, source := range map[string]string{"never.c": neverSource, "often.c": oftenSource, "both.c": neverSource + oftenSource, "main.c": twinsMain} {
					d.save(name, source)
				}
				compile := fmt.Sprintf("clang-22 -O2 -g -ffunction-sections -fuse-ld=%s %s main.c -o app%s", linker, files, lines)
				d.exactly(compile, "", "clang-22", "ld.lld-22", "ld.gold")
				apart := d.symbolized("", "app", "exact")
				d.exactly(compile+" -Wl,--icf=all", "")
				folded := d.symbolized("", "app", "exact")
				if apart.Find("never") != nil || folded.Find("never") == nil || folded.Find("often") == nil || folded.Find("alias") != nil {
					t.Fatalf("folding does not turn %d profiles into one more, but into %d", apart.Len(), folded.Len())
				}
				var want, got symbolmap.Samples
				want.Root("often").Merge(apart.Find("often"))
				got.Root("often").Merge(folded.Find("often"))
				if diff := maptest.DiffSamples(&want, &got); diff != "" {
					t.Errorf("(-want +got)\n%s", diff)
				}
			})
		}
	}
}

func TestFoldedProbes(t *testing.T) {
	slow(t)
	d := desk{t, t.TempDir()}
	d.save("twins.c", neverSource+oftenSource)
	d.save("main.c", twinsMain)
	d.exactly("clang-22 -O2 -g -fpseudo-probe-for-profiling -ffunction-sections -fuse-ld=lld -Wl,--icf=all twins.c main.c -o app", "", "clang-22", "ld.lld-22")
	if often := d.symbolized("", "app", "exact").Find("often"); often == nil || often.Head != 100 || often.Checksum == 0 {
		t.Errorf("often is called 100 times, and has the profile %+v", often)
	}
}

func TestTypeUnitsInSplitFiles(t *testing.T) {
	slow(t)
	d := desk{t, t.TempDir()}
	d.save("app.cc", "struct A { volatile long v; } a; struct B { A *a; } b;\nint main() {\n  for (int i = 0; i < 1000; i++)\n    a.v = i;\n}\n")
	d.exactly("g++ -O1 -g -gdwarf-5 -gsplit-dwarf -fdebug-types-section app.cc -o app", "", "g++")
	if got := largestOn(d.symbolized("gcc-12", "app", "exact").Find("main"), 2); got != 1000 {
		t.Errorf("the loop ran %d times, want 1000", got)
	}
}

func TestAFutureDWARFIsNotDamaged(t *testing.T) {
	app, d := testenv.Path("testdata", "example", "app"), desk{t, t.TempDir()}
	f, err := elf.Open(app)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for _, section := range []string{".debug_info", ".debug_line"} {
		data := testenv.ReadFile(t, app)
		data[f.Section(section).Offset+4] = 6
		_, _, err := d.try(converters.Job{Binaries: []string{d.save("app", string(data))}}, filepath.Join(filepath.Dir(app), "perf.data"))
		if text := fmt.Sprint(err); !strings.Contains(text, "DWARF version 6 is unsupported") || strings.Contains(text, "damaged") {
			t.Errorf("%s: got %v", section, err)
		}
	}
}

func TestGoHasOnePath(t *testing.T) {
	slow(t)
	d := desk{t, t.TempDir()}
	testenv.Run(t, testenv.Path("testdata", "pprof", "hot"), "env", "GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-o", d.path("app"))
	testenv.NeedRecorder(t)
	for _, recorder := range []string{"--timer 4999 -g", "-c 499"} {
		testenv.Shell(t, d.dir, "GODEBUG=asyncpreemptoff=1 "+testenv.Path("bench", "branchrec", "branchrec")+" "+recorder+" -o perf.data -- ./app 20000")
		convert := func(job converters.Job) string {
			job.Binaries = []string{d.path("app")}
			_, out := d.run(job, d.path("perf.data"))
			return out
		}
		want := convert(converters.Job{For: "go"})
		edges := testenv.Run(t, d.dir, "go", "tool", "preprofile", "-i", d.save("default.pgo", want))
		if !bytes.Contains(edges, []byte("main.step\nmain.mix\n1 ")) {
			t.Errorf("%s: Go does not find the hot call in:\n%s", recorder, edges)
		}
		for _, step := range []string{"filter:drop=^nothing$", "scale:factor=1", "symbolize", "sparse"} {
			if convert(converters.Job{For: "go", Steps: []string{step}}) != want || convert(converters.Job{To: "go-pgo", Steps: []string{step}}) != want {
				t.Errorf("%s: the step %s changes the bytes", recorder, step)
			}
		}
	}
}
