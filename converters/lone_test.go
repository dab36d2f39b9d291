package converters_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/symbolmap"
)

// With every taken branch counted, the blocks follow exactly, so the recorder's own ranges are the oracle.
func TestLoneBranchesGiveTheCountsOfRanges(t *testing.T) {
	dir := testenv.Sources(t)
	testenv.Shell(t, dir, "clang-22 -O2 -g -fdebug-info-for-profiling app.c work.c -o app", "clang-22")
	testenv.RecordBranches(t, dir, "./app", "--exact", "exact")
	exact := testenv.ReadFile(t, filepath.Join(dir, "exact"))
	lines := slices.Collect(bytes.Lines(exact))
	firstBranch := slices.IndexFunc(lines, func(line []byte) bool { return bytes.Contains(line, []byte("->")) })
	saveAt(t, slices.Concat([]byte("0\n"), slices.Concat(lines[firstBranch-1:]...)), dir, "lone")
	convert := func(name string) (*symbolmap.Symbol, []converters.Tally) {
		result, err := converters.Run(t.Context(), converters.Job{
			Plugins: formats.Builtin(), Inputs: []converters.Input{{Path: filepath.Join(dir, name)}}, Binaries: []string{filepath.Join(dir, "app")},
		})
		if err != nil {
			t.Fatal(err)
		}
		return result.Map.Samples.Find("step"), result.Tallies
	}
	branches := func(tallies []converters.Tally) uint64 {
		return tallies[slices.IndexFunc(tallies, func(t converters.Tally) bool { return t.Unit == "branches" })].Total
	}
	want, wantTallies := convert("exact")
	got, gotTallies := convert("lone")
	if want.Total == 0 || got.Total != want.Total || got.Head != want.Head || branches(gotTallies) != branches(wantTallies) {
		t.Errorf("got the total %d, the head %d and %v; want %d, %d and %v", got.Total, got.Head, gotTallies, want.Total, want.Head, wantTallies)
	}
}
