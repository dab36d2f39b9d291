package steps

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// apply runs a step as a job does, and checks that it reports and leaves a valid map.
func apply(t plugintest.T, m *symbolmap.Map, spec string) error {
	t.Helper()
	name, options, _ := strings.Cut(spec, ":")
	all := Plugins()
	step := all[slices.IndexFunc(all, func(p plugins.Plugin) bool { return p.Name == name })]
	env, noted := plugintest.New(t, step, options).Env, false
	env.Report = func(m plugins.Message) { noted = noted || m.Kind == plugins.NoteMessage }
	if err := step.Transform(context.Background(), &env, m); err != nil {
		return err
	}
	if err := m.Validate(); err != nil || !noted {
		t.Fatalf("%s: validity: %v; reported what it did: %t", spec, err, noted)
	}
	m.Settle()
	return nil
}

func mustApply(t plugintest.T, m *symbolmap.Map, spec string) {
	t.Helper()
	if err := apply(t, m, spec); err != nil {
		t.Fatalf("%s: %v", spec, err)
	}
}

func drawSamples(t *rapid.T, huge bool) *symbolmap.Map {
	kind := maptest.SampleKind{
		Probes: rapid.Bool().Draw(t, "probes"), Contexts: rapid.Bool().Draw(t, "contexts"),
		Attributes: rapid.Bool().Draw(t, "attributes"), Extras: true, Huge: huge,
	}
	m := maptest.Samples(kind).Draw(t, "samples")
	m.Settle()
	return m
}

func drawProfile(t *rapid.T) *symbolmap.Map {
	if rapid.IntRange(0, 2).Draw(t, "part") > 0 {
		return drawSamples(t, rapid.Bool().Draw(t, "huge"))
	}
	m := maptest.Counters(symbolmap.IRLevel|symbolmap.Temporal).Draw(t, "counters")
	m.Settle()
	return m
}

func cloneFunctions(m *symbolmap.Map) (functions []*symbolmap.Function) {
	for f := range m.Counters.Functions() {
		functions = append(functions, f.Clone())
	}
	return functions
}

func TestRepeatingAStepChangesNothing(t *testing.T) {
	for _, spec := range []string{
		"filter:keep=foo|^bar|local", "filter:drop=bar,inlined", "trim:below=500", "trim:size=700", "flatten", "flatten:depth=1", "flatten:depth=2",
		"max-targets:n=1", "strip-suffixes", "strip-suffixes:uniq,specialized", "fold-discriminators", "sparse",
	} {
		t.Run(spec, func(t *testing.T) {
			applied := 0
			maptest.Check(t, func(t *rapid.T) {
				m := drawProfile(t)
				if apply(t, m, spec) != nil {
					return
				}
				applied++
				samples, functions := maptest.CloneSamples(&m.Samples), cloneFunctions(m)
				mustApply(t, m, spec)
				if diff := maptest.DiffSamples(&samples.Samples, &m.Samples) + cmp.Diff(functions, cloneFunctions(m)); diff != "" {
					t.Fatal(diff)
				}
			})
			if applied < 10 && !testing.Short() { // which draws a fifth as many
				t.Errorf("the step took only %d profiles", applied)
			}
		})
	}
}

func allCounts(m *symbolmap.Map) (counts []uint64) {
	for root := range m.Samples.Roots() {
		for s := range root.Tree() {
			counts = append(counts, s.Total, s.Head)
			for _, n := range s.Counts() {
				counts = append(counts, n)
			}
			for target := range s.Targets() {
				counts = append(counts, target.Count)
			}
		}
	}
	for f := range m.Counters.Functions() {
		counts = append(counts, f.Counts...)
	}
	return counts
}

func TestScaleKeepsWhatRan(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m := drawProfile(t)
		before := allCounts(m)
		mustApply(t, m, "scale:factor="+rapid.SampledFrom([]string{"1e-300", "1e-25", "0.001", "1", "2.5", "1e300"}).Draw(t, "factor"))
		for i, n := range allCounts(m) {
			if (n == 0) != (before[i] == 0) {
				t.Fatalf("%d became %d", before[i], n)
			}
		}
	})
}

func TestScaleReachesTheTotal(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m := drawSamples(t, false)
		if m.Weight() == 0 {
			t.Skip()
		}
		want, slack := rapid.Uint64Range(1, 1<<50).Draw(t, "total"), uint64(m.Samples.Len())
		mustApply(t, m, fmt.Sprint("scale:total=", want))
		if got := m.Weight(); got > want+slack || got+slack < want {
			t.Fatalf("the total is %d, want %d", got, want)
		}
	})
}

func TestFactorsAreDecimal(t *testing.T) {
	for _, c := range []struct {
		factor  float64
		n, want uint64
	}{{0.3, 5, 2}, {0.1, 1e19, 1e18}, {1e-19, 1e19, 1}, {1.5e-19, 1e19, 2}, {1e19, 1, 1e19}, {1e30, 1, 1<<64 - 1}, {1e-30, 1e19, 1}} {
		if got := weight.Ratio(fraction(c.factor))(c.n); got != c.want {
			t.Errorf("%g times %d is %d, want %d", c.factor, c.n, got, c.want)
		}
	}
}

func TestPercentileKeepsJustEnough(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m := drawSamples(t, false)
		percent, before := rapid.Uint64Range(1, 100).Draw(t, "percent"), m.Weight()
		mustApply(t, m, fmt.Sprint("trim:percentile=", percent))
		after, least, lightest := m.Weight(), before, uint64(0)
		for root := range m.Samples.Roots() {
			if root.Total < least {
				least, lightest = root.Total, 0
			}
			if root.Total == least {
				lightest += least
			}
		}
		if 100*after < percent*before || before > 0 && 100*(after-lightest) >= percent*before {
			t.Fatalf("%d%% of %d leaves %d, of which the lightest have %d", percent, before, after, lightest)
		}
	})
}

func TestFlattenLeavesNothingDeeper(t *testing.T) {
	var depthOf func(*symbolmap.Symbol) int
	depthOf = func(s *symbolmap.Symbol) (depth int) {
		for _, callee := range s.Inlined() {
			depth = max(depth, 1+depthOf(callee))
		}
		return depth
	}
	sumOfCounts := func(m *symbolmap.Map) (sum uint64) {
		for root := range m.Samples.Roots() {
			for s := range root.Tree() {
				for _, n := range s.Counts() {
					sum += n
				}
				for target := range s.Targets() {
					sum -= target.Count // a new call adds to both
				}
			}
		}
		return sum
	}
	maptest.Check(t, func(t *rapid.T) {
		m, depth := drawSamples(t, false), rapid.IntRange(0, 3).Draw(t, "depth")
		before := sumOfCounts(m)
		mustApply(t, m, fmt.Sprint("flatten:depth=", depth))
		for root := range m.Samples.Roots() {
			if len(root.Callers) > depth || depthOf(root.Symbol) > depth {
				t.Fatalf("%s has %d callers and %d levels", root.Name(), len(root.Callers), depthOf(root.Symbol))
			}
		}
		if after := sumOfCounts(m); after != before {
			t.Fatalf("counts less calls went from %d to %d", before, after)
		}
	})
}

func TestRenamingBackRestoresTheProfile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "swap")
	if err := os.WriteFile(path, []byte("main bar\nbar main\nf g\ng f\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	maptest.Check(t, func(t *rapid.T) {
		m := drawProfile(t)
		samples, functions := maptest.CloneSamples(&m.Samples), cloneFunctions(m)
		mustApply(t, m, "rename:file="+path)
		if (samples.Samples.Find("main") == nil) != (m.Samples.Find("bar") == nil) {
			t.Fatal("main did not become bar")
		}
		mustApply(t, m, "rename:file="+path)
		if diff := maptest.DiffSamples(&samples.Samples, &m.Samples) + cmp.Diff(functions, cloneFunctions(m)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestStripName(t *testing.T) {
	strips := map[string]bool{"llvm": true, "part": true, "cold": true, "__uniq": false, "isra": false}
	for name, want := range map[string]string{
		"f.llvm.123": "f", "f.part.0.cold": "f", "f.cold.2": "f", "f.__uniq.7.llvm.8": "f.__uniq.7", "f.part.0.isra.1.cold": "f.isra.1",
		"f.llvm.x": "f.llvm.x", "f.llvm.": "f.llvm.", "f.part": "f.part", ".cold": ".cold", ".llvm.1": ".llvm.1", "f.1": "f.1",
		"a.part.1.c;f": "a.part.1.c;f", "a.c;f.llvm.1": "a.c;f", "main.func1.2": "main.func1.2", "f.colder": "f.colder",
	} {
		if got := stripName(name, strips); got != want {
			t.Errorf("%s became %s, want %s", name, got, want)
		}
	}
}

func FuzzRenames(f *testing.F) {
	f.Add([]byte("# comment\na b\r\nmain.f[a b]\tmain.g\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		table, _ := readRenames(bytes.NewReader(data))
		for from, to := range table {
			if from == "" || to == "" || strings.Contains(from+to, "\x00") {
				t.Fatalf("%q is renamed to %q", from, to)
			}
		}
	})
}
