package overlap_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/report/overlap"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const peerCases = 8

func askPeer(t *testing.T, format string, base, test *symbolmap.Map, flags ...string) string {
	all, dir := formats.Builtin(), t.TempDir()
	writer := plugintest.New(t, all[slices.IndexFunc(all, func(p plugins.Plugin) bool { return p.Name == format })], "")
	for name, m := range map[string]*symbolmap.Map{"a": base, "b": test} {
		if err := os.WriteFile(filepath.Join(dir, name), writer.Encode(t, m), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return string(testenv.Run(t, dir, "llvm-profdata-22", append([]string{"overlap", "a", "b"}, flags...)...))
}

// expectFigures compares the numbers in a text with ours, to half a unit of the last digit printed.
func expectFigures(t *testing.T, text string, ours ...float64) {
	t.Helper()
	theirs := regexp.MustCompile(`(?m)(?:^|\s)(\d+(?:\.(\d+))?)(%?)`).FindAllStringSubmatch(text, -1)
	if len(theirs) != len(ours) {
		t.Fatalf("we have %v for\n%s", ours, text)
	}
	for i, figure := range theirs {
		want, _ := strconv.ParseFloat(figure[1], 64)
		got := ours[i]
		if figure[3] == "%" {
			got *= 100
		}
		if math.Abs(got-want) > 0.5001*math.Pow10(-len(figure[2])) {
			t.Fatalf("figure %d is %v, want %s, in\n%s", i, got, figure[0], text)
		}
	}
}

func sets(s overlap.Sets) []float64 {
	return []float64{s.Overlap(), float64(s.Both), float64(s.BaseOnly), float64(s.TestOnly)}
}

// relatedSamples returns two profiles that have a part in common.
func relatedSamples(t *testing.T, kind maptest.SampleKind, seed int) (pair [2]*symbolmap.Map) {
	for i := range pair {
		pair[i] = maptest.Samples(kind).Example(3 * seed)
		if err := pair[i].Merge(maptest.Samples(kind).Example(3*seed + 1 + i)); err != nil {
			t.Fatal(err)
		}
		pair[i].Scale(func(n uint64) uint64 { return n % uint64(1000+seed*i) })
		pair[i].Settle()
	}
	return pair
}

func TestSamplesAgreeWithLLVM(t *testing.T) {
	for name, kind := range map[string]maptest.SampleKind{"lines": {}, "probes": {Probes: true, Attributes: true}, "contexts": {Contexts: true}} {
		t.Run(name, func(t *testing.T) {
			for seed := range peerCases {
				pair := relatedSamples(t, kind, seed)
				text := askPeer(t, "sample-text", pair[0], pair[1], "--sample", "--value-cutoff=0")
				c, err := overlap.CompareSamples(&pair[0].Samples, &pair[1].Samples)
				if err != nil {
					t.Fatalf("%v; LLVM says\n%s", err, text)
				}
				program, functions, _ := strings.Cut(text, "Function-level details:")
				shares := func(s overlap.Sums) []float64 {
					return []float64{overlap.Share(s.Common, s.Union), overlap.Share(s.BaseOnly, s.Base), overlap.Share(s.TestOnly, s.Test), float64(s.Base), float64(s.Test)}
				}
				expectFigures(t, program, slices.Concat([]float64{c.Similarity}, shares(c.Sums), sets(c.Functions), sets(c.HotFunctions), sets(c.HotBlocks))...)
				for _, f := range c.Details {
					if f.Presence != overlap.InBase {
						row := regexp.MustCompile(`(?m)^([\d.% ]+) ` + regexp.QuoteMeta(names.StyleOf(false).Context(f.Callers, f.Name)) + `$`).FindStringSubmatch(functions)
						if row == nil {
							t.Fatalf("%s is not in\n%s", f.Name, functions)
						}
						expectFigures(t, row[1], append([]float64{overlap.Share(f.Base, c.Base), overlap.Share(f.Test, c.Test), f.Similarity}, shares(f.Sums)...)...)
					}
				}
			}
		})
	}
}

// relatedCounters leaves out pseudo counts and counters after inlining, which LLVM adds to the others.
func relatedCounters(t *testing.T, seed int) (pair [2]*symbolmap.Map) {
	for i := range pair {
		pair[i] = &symbolmap.Map{}
		for _, part := range []int{0, 1, 2 + i} {
			if err := pair[i].Merge(maptest.Counters(symbolmap.IRLevel).Example(4*seed + part)); err != nil {
				t.Fatal(err)
			}
		}
		pair[i].Counters.Version = 12
		pair[i].Counters.Delete(func(f *symbolmap.Function) bool { return f.Pseudo != symbolmap.NotPseudo || f.Hash > 100 })
		pair[i].Scale(func(n uint64) uint64 { return n % uint64(100+seed*i) })
		pair[i].Settle()
	}
	return pair
}

func TestCountersAgreeWithLLVM(t *testing.T) {
	for seed := range peerCases + 4 {
		pair := relatedCounters(t, seed)
		text := askPeer(t, "instr-indexed", pair[0], pair[1])
		c, err := overlap.CompareCounters(&pair[0].Counters, &pair[1].Counters, false)
		if err != nil {
			if strings.Contains(text, "overlap") {
				t.Fatalf("%v; LLVM says\n%s", err, text)
			}
			continue
		}
		var ours []float64
		add := func(both, mismatched, testOnly float64) {
			if ours = append(ours, both); c.MismatchedFunctions > 0 {
				ours = append(ours, mismatched)
			}
			if c.Functions.TestOnly > 0 {
				ours = append(ours, testOnly)
			}
		}
		add(float64(c.Functions.Both), float64(c.MismatchedFunctions), float64(c.Functions.TestOnly))
		add(c.Overlap.Counters, c.Mismatched.Counters, c.TestOnly.Counters)
		ours = append(ours, c.Base.Counters, c.Test.Counters)
		for kind := range symbolmap.ValueKinds {
			if c.Base.Values[kind]+c.Test.Values[kind] > 0 {
				add(c.Overlap.Values[kind], c.Mismatched.Values[kind], c.TestOnly.Values[kind])
				ours = append(ours, c.Base.Values[kind], c.Test.Values[kind])
			}
		}
		expectFigures(t, text, ours...)
	}
}

func TestScaleAndHashedNamesDoNotMatter(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m := maptest.Samples(maptest.SampleKind{Contexts: rapid.Bool().Draw(t, "contexts")}).Draw(t, "samples")
		other := maptest.CloneSamples(&m.Samples)
		other.Scale(func(n uint64) uint64 { return 3 * n })
		maptest.HashNames(&other.Samples)
		c, err := overlap.CompareSamples(&m.Samples, &other.Samples)
		if err != nil {
			t.Skip()
		}
		if got := fmt.Sprint(c.Similarity, c.Functions.Overlap(), c.BaseOnly+c.TestOnly); got != "1 1 0" {
			t.Fatalf("similarity, function overlap and unique samples are %s", got)
		}
	})
}
