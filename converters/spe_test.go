package converters_test

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/testing/spetest"
	"github.com/profconv/profconv/internal/testing/testenv"
)

// tracedExample builds the example for AArch64, and runs it for so many rounds.
func tracedExample(t *testing.T, rounds int) (dir string, load func(branchesOnly bool) *spetest.Run) {
	t.Helper()
	slow(t)
	dir = testenv.Sources(t)
	testenv.Shell(t, dir, "clang-22 --target=aarch64-linux-gnu -fuse-ld=lld -ffunction-sections -Wl,--build-id,--emit-relocs"+example+lines, "clang-22", "ld.lld-22", "qemu-aarch64")
	testenv.RecordBranches(t, dir, fmt.Sprint("./app ", rounds), "--exact", "exact")
	return dir, func(branchesOnly bool) *spetest.Run {
		run, err := spetest.LoadRun(filepath.Join(dir, "app"), filepath.Join(dir, "exact"), branchesOnly)
		if err != nil {
			t.Fatal(err)
		}
		return run
	}
}

func writeTrace(t *testing.T, dir string, r spetest.Recording, processes ...spetest.Process) {
	t.Helper()
	r.Turn, r.Buffer = 300, 2000
	if err := r.Write(filepath.Join(dir, "perf.data"), processes...); err != nil {
		t.Fatal(err)
	}
}

// With a record of every operation the blocks follow exactly, so llvm-profgen on the recorder's own ranges is the oracle.
func TestWholeSPETraceGivesTheExactCounts(t *testing.T) {
	dir, load := tracedExample(t, 1000)
	want := profgen(t, dir, "app", "--unsymbolized-profile=exact", "--format=text")
	for branchesOnly, recording := range map[bool]spetest.Recording{true: {Switches: true}, false: {Version2: true}} {
		run := load(branchesOnly)
		writeTrace(t, dir, recording, spetest.Process{Run: run, Operations: run.All()})
		sameText(t, want, convertIn(t, dir, "sample-text", nil, "app"))
	}
	run := load(true)
	writeTrace(t, dir, spetest.Recording{}, spetest.Process{Run: run, Operations: run.Draw(3000)})
	saveAt(t, convertIn(t, dir, "sample-text", nil, "app"), dir, "sampled.out")
	overlap := testenv.Run(t, dir, "llvm-profdata-22", "overlap", "--sample", "peer.out", "sampled.out")
	if !regexp.MustCompile(`profile similarity: 9[5-9]\.`).Match(overlap) {
		t.Errorf("a sample of the branches is less than 95%% similar:\n%s", overlap)
	}

	writeTrace(t, dir, spetest.Recording{}, spetest.Process{Run: run, Operations: run.All()})
	step := regexp.MustCompile(`(?m)^0*([0-9a-f]+) T step$`).FindSubmatch(testenv.Run(t, dir, "llvm-nm-22", "app"))
	if call := regexp.MustCompile(`(?m)^B \w+ ` + string(step[1]) + ` 1000 0$`); !call.Match(convertIn(t, dir, "bolt", nil, "app")) {
		t.Error("BOLT's profile lacks the 1000 calls of step")
	}
	if graph := convertIn(t, dir, "call-graph-order", nil, "app"); !bytes.Contains(graph, []byte("main step 1000\n")) {
		t.Errorf("the call graph lacks the 1000 calls of step:\n%s", graph)
	}
}

// Two processes have their programs at one address, under different names.
func TestSPEDecodingEqualsPerfs(t *testing.T) {
	dir, load := tracedExample(t, 200)
	testenv.Shell(t, dir, "cp app twin", "perf")
	app := load(false)
	twin, err := spetest.LoadRun(filepath.Join(dir, "twin"), filepath.Join(dir, "exact"), true)
	if err != nil {
		t.Fatal(err)
	}
	for _, switches := range []bool{false, true} {
		writeTrace(t, dir, spetest.Recording{Switches: switches}, spetest.Process{Run: app, Operations: app.Draw(5000)}, spetest.Process{Run: twin, Operations: twin.Draw(3000)})
		want := map[string]uint64{}
		var record []string
		for line := range strings.Lines(string(testenv.Run(t, dir, "perf", "report", "-D"))) {
			if !strings.HasPrefix(line, ".  0") || len(line) < 62 {
				continue
			}
			if record = append(record, strings.Fields(line[62:])...); !strings.Contains(line, " TS ") {
				continue
			}
			text := " " + strings.Join(record, " ") + " "
			for key, holds := range map[string]bool{
				"retired":      true,
				"taken":        strings.Contains(text, " B ") && !strings.Contains(text, "NOT-TAKEN"),
				"not taken":    strings.Contains(text, "NOT-TAKEN"),
				"mispredicted": strings.Contains(text, "MISPRED"),
			} {
				if holds && strings.Contains(text, "RETIRED") {
					want[key]++
				}
			}
			record = nil
		}
		// perf script keeps what never retired, so it only bounds each program's share.
		script := string(testenv.Run(t, dir, "perf", "script", "--itrace=i1i", "-F", "ip,dso"))

		result, err := converters.Run(t.Context(), converters.Job{Plugins: formats.Builtin(), Inputs: []converters.Input{{Path: filepath.Join(dir, "perf.data")}}, To: "symbolmap", Output: filepath.Join(dir, "out")})
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]uint64{}
		for b := range result.Map.Addresses.Binaries() {
			hits, _, taken := b.Totals()
			got["retired"], got["taken"] = got["retired"]+hits, got["taken"]+taken
			for _, n := range b.NotTaken() {
				got["not taken"] += n
			}
			for _, n := range b.Mispredicted() {
				got["mispredicted"] += n
			}
			if theirs := uint64(strings.Count(script, "("+b.ID().Path+")")); hits > theirs || hits+theirs/10+20 < theirs {
				t.Errorf("%s has %d retired samples, and in perf script %d in all", b.ID().Path, hits, theirs)
			}
		}
		if !maps.Equal(got, want) || strings.Count(script, "\n") != 8000 {
			t.Errorf("with switches %t: got %v, and perf %v in %d records", switches, got, want, strings.Count(script, "\n"))
		}
	}
}
