package instrraw

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/profconv/profconv/formats/internal/instrtext"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func bare(name string) string { return testenv.Path("testdata", "instr", "bare", name) }

// bareFunctions are those of bare.c, with the hashes that llvm-profdata show --debug-info lists.
func bareFunctions() []*symbolmap.Function {
	return []*symbolmap.Function{{Name: "pick", Hash: 0x1835c, Counts: []uint64{7, 5}}, {Name: "start", Hash: 0x18, Counts: []uint64{3}}}
}

func countersOnly(target instrprof.Target, id string, functions []*symbolmap.Function) []byte {
	return runtime{version: 10, target: target, buildID: id, countersOnly: true}.encode(functions...)
}

func TestCorrelationOnEveryKindOfBinary(t *testing.T) {
	for name, target := range map[string]instrprof.Target{
		"i386.binary": targets[1], "i386.debug-info": targets[1],
		"powerpc64.binary": targets[2], "powerpc64.debug-info": targets[2],
		"powerpc.binary": targets[3], "powerpc.debug-info": targets[3],
		"macho.binary": amd64, "macho.dSYM": amd64, "windows.binary": amd64,
	} {
		t.Run(name, func(t *testing.T) {
			run := plugintest.New(t, Plugin(), "")
			run.Binaries = []string{bare(name)}
			wantSame(t, maptest.Instrumented(0, bareFunctions()...), run.Decode(t, countersOnly(target, "", bareFunctions())))
			if warnings := run.Warnings(); warnings != nil {
				t.Errorf("warnings %v", warnings)
			}
		})
	}
}

// The Windows runtime writes from the byte after its marker, so seven bytes of padding come first.
func TestCorrelationSkipsTheMarkerOfWindows(t *testing.T) {
	file := countersOnly(amd64, "", []*symbolmap.Function{{Counts: []uint64{7 << 56, 5 << 56, 3 << 56, 0}}})
	run, want := plugintest.New(t, Plugin(), ""), maptest.Instrumented(0, bareFunctions()...)
	run.Binaries = []string{bare("windows-markers.binary")}
	wantSame(t, want, run.Decode(t, file))

	path := filepath.Join(t.TempDir(), "raw")
	if err := os.WriteFile(path, file, 0o666); err != nil {
		t.Fatal(err)
	}
	text := testenv.Run(t, ".", "llvm-profdata-22", "merge", "--text", "--binary-file", run.Binaries[0], path, "-o", "-")
	wantSame(t, want, plugintest.New(t, instrtext.Plugin(), "").Decode(t, text))
}

func TestBinaryThatDoesNotFitIsRefused(t *testing.T) {
	longer := append(bareFunctions(), &symbolmap.Function{Counts: []uint64{1, 2, 3}})
	for _, test := range []struct {
		binary, options, complaint string
		functions                  []*symbolmap.Function
	}{
		{"macho.binary", "", "it has 24 bytes of counters, and the profile has 48", longer},
		{"windows.binary", "", "it has 24 bytes of counters, and the profile has 48", longer},
		{"powerpc64.binary", "", "another architecture", bareFunctions()},
		{"macho.binary", "correlate=debug-info", "has no debug information about counters", bareFunctions()},
		{"macho.dSYM", "correlate=binary", "has no section __llvm_covdata", bareFunctions()},
	} {
		run := plugintest.New(t, Plugin(), test.options)
		run.Binaries = []string{bare(test.binary)}
		if _, err := run.Read(inputsOf(countersOnly(amd64, "", test.functions))...); err == nil || !strings.Contains(err.Error(), test.complaint) {
			t.Errorf("%s: got %v, want %q", test.binary, err, test.complaint)
		}
	}
}

func TestEachBuildIDIsLookedUpOnce(t *testing.T) {
	var lookUps atomic.Int32
	run := plugintest.New(t, Plugin(), "")
	run.Jobs = 4
	run.Locate = func(_ context.Context, query plugins.BinaryQuery) (plugins.Binary, error) {
		lookUps.Add(1)
		path := bare(map[string]string{"aa": "macho.dSYM", "bb": "powerpc.binary"}[query.BuildID])
		return plugins.Binary{Path: path, DebugPath: path}, nil
	}
	ordinary := runtime{version: 8, target: amd64}.encode(bareFunctions()...)
	file := slices.Concat(countersOnly(amd64, "aa", bareFunctions()), ordinary, countersOnly(targets[3], "bb", bareFunctions()))
	got, err := run.Read(inputsOf(slices.Repeat([][]byte{file}, 10)...)...)
	if err != nil {
		t.Fatal(err)
	}
	want := maptest.Instrumented(0, bareFunctions()...)
	want.Scale(func(n uint64) uint64 { return 30 * n })
	if wantSame(t, want, got); lookUps.Load() != 2 {
		t.Errorf("%d look-ups", lookUps.Load())
	}
}

func TestUncorrelatedNeedsNoBinary(t *testing.T) {
	got := plugintest.New(t, Plugin(), "uncorrelated").Decode(t, countersOnly(amd64, "aa", bareFunctions()))
	if ids := got.Counters.BuildIDs(); !slices.Equal(ids, []string{"aa"}) || got.Counters.Total() != 15 {
		t.Errorf("ids %v, total %d", ids, got.Counters.Total())
	}
}

func surviveBinary(t *testing.T, dir string, binary []byte) {
	run := plugintest.New(t, Plugin(), "")
	run.Binaries = []string{filepath.Join(dir, "binary")}
	if err := os.WriteFile(run.Binaries[0], binary, 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := run.Read(inputsOf(countersOnly(targets[1], "", bareFunctions()))...)
	if errors.Is(err, parallel.ErrInternal) || errors.Is(err, plugintest.ErrInvalid) {
		t.Fatal(err)
	}
}

func TestDamagedBinaryGivesAnError(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"i386.binary", "i386.debug-info"} {
		binary := testenv.ReadFile(t, bare(name))
		for i := range binary {
			mask := byte(1 + random.IntN(255))
			binary[i] ^= mask
			surviveBinary(t, dir, binary)
			binary[i] ^= mask
		}
	}
}

func FuzzCorrelate(f *testing.F) {
	f.Add(testenv.ReadFile(f, bare("i386.binary")))
	f.Add(testenv.ReadFile(f, bare("i386.debug-info")))
	f.Fuzz(func(t *testing.T, binary []byte) { surviveBinary(t, t.TempDir(), binary) })
}
