package symbolmap_test

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/symbolmap"
)

func TestCountersMergeInAnyOrder(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		seeds := rapid.SliceOfN(rapid.Int(), 3, 3).Draw(t, "seeds")
		part := func(i int) *symbolmap.Map {
			return maptest.Counters(symbolmap.IRLevel | symbolmap.Temporal).Example(seeds[i])
		}
		merge := func(a, b *symbolmap.Map) *symbolmap.Map {
			if err := a.Merge(b); err != nil {
				t.Fatal(err)
			}
			return a
		}
		want, got := merge(merge(part(0), part(1)), part(2)), merge(part(2), merge(part(1), merge(&symbolmap.Map{}, part(0))))
		other := merge(part(1), merge(part(2), part(0)))
		lost := want.Settle()
		for _, m := range []*symbolmap.Map{got, other} {
			if losses := m.Settle(); !slices.Equal(losses.Shapes, lost.Shapes) || !slices.Equal(losses.Saturated, lost.Saturated) {
				t.Fatalf("losses %v, want %v", losses, lost)
			}
			if diff := maptest.Diff(want, m); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func TestFunctionsOfOneNameAndHashSettle(t *testing.T) {
	type counts = []uint64
	type function = symbolmap.Function
	value := func(size, n uint64) symbolmap.Value { return symbolmap.Value{Value: size, Count: n} }
	sites := func(values ...symbolmap.Value) [symbolmap.ValueKinds][]symbolmap.Site {
		return [symbolmap.ValueKinds][]symbolmap.Site{symbolmap.MemOpSizes: {values}}
	}
	for name, test := range map[string]struct {
		a, b, want        function
		shapes, saturated bool
	}{
		"sum": {
			a:    function{Counts: counts{1, 2}, Bitmap: []byte{1}, Sites: sites(value(8, 1), value(2, 5))},
			b:    function{Counts: counts{10, 20}, Bitmap: []byte{5}, Sites: sites(value(8, 3))},
			want: function{Counts: counts{11, 22}, Bitmap: []byte{5}, Sites: sites(value(2, 5), value(8, 4))},
		},
		"without values or bitmap": {
			a:    function{Counts: counts{9}},
			b:    function{Counts: counts{1}, Bitmap: []byte{2}, Sites: sites(value(8, 1))},
			want: function{Counts: counts{10}, Bitmap: []byte{2}, Sites: sites(value(8, 1))},
		},
		"other counters": {a: function{Counts: counts{1, 2}}, b: function{Counts: counts{4}}, want: function{Counts: counts{4}}, shapes: true},
		"other bitmap": {
			a: function{Counts: counts{1}, Bitmap: []byte{1, 1}}, b: function{Counts: counts{4}, Bitmap: []byte{2}},
			want: function{Counts: counts{5}, Bitmap: []byte{2}}, shapes: true,
		},
		"overflow": {a: function{Counts: counts{symbolmap.MaxCounter - 1}}, b: function{Counts: counts{2}}, want: function{Counts: counts{math.MaxUint64 - 2}}, saturated: true},
		"hot wins": {
			a: function{Counts: counts{0}, Pseudo: symbolmap.PseudoWarm}, b: function{Counts: counts{0}, Pseudo: symbolmap.PseudoHot},
			want: function{Counts: counts{0}, Pseudo: symbolmap.PseudoHot},
		},
		"real counts win": {a: function{Counts: counts{0}, Pseudo: symbolmap.PseudoHot}, b: function{Counts: counts{0}}, want: function{Counts: counts{0}}, shapes: true},
	} {
		m := maptest.Instrumented(0, &test.a, &test.b)
		losses := m.Settle()
		if diff := maptest.Diff(maptest.Instrumented(0, &test.want), m); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if (losses.Shapes != nil) != test.shapes || (losses.Saturated != nil) != test.saturated {
			t.Errorf("%s: losses %+v", name, losses)
		}
	}
}

func TestKindsOfCountersMix(t *testing.T) {
	for other, complaint := range map[symbolmap.CounterKind]string{
		symbolmap.IRLevel | symbolmap.ContextSensitive | symbolmap.Temporal: "",
		0:                                        "front-end",
		symbolmap.IRLevel | symbolmap.EntryFirst: "IR, entry-first against IR",
		symbolmap.IRLevel | symbolmap.ByteCoverage: "one-byte",
		symbolmap.IRLevel | symbolmap.LoopEntries:  "loop-entries",
	} {
		m := maptest.Instrumented(symbolmap.IRLevel, &symbolmap.Function{Name: "f", Counts: []uint64{1}})
		err := m.Merge(maptest.Instrumented(other, &symbolmap.Function{Name: "f", Counts: []uint64{2}}))
		switch {
		case complaint == "" && (err != nil || m.Counters.Kind != other || m.Counters.Total() != 3):
			t.Errorf("%s: %v, kind %s", other, err, m.Counters.Kind)
		case complaint != "" && (err == nil || !strings.Contains(err.Error(), complaint) || m.Counters.Total() != 1):
			t.Errorf("%s: %v", other, err)
		}
	}
}

func indirectCaller(callees ...string) *symbolmap.Function {
	var site symbolmap.Site
	for _, name := range callees {
		site = append(site, symbolmap.Value{Value: symbolmap.GUID(name), Count: 1})
	}
	return &symbolmap.Function{Name: "main", Counts: []uint64{1}, Sites: [symbolmap.ValueKinds][]symbolmap.Site{symbolmap.CallTargets: {site}}}
}

func TestValuesAndTracesFollowRenamedFunctions(t *testing.T) {
	m := maptest.Instrumented(symbolmap.Temporal, indirectCaller("a", "b"), &symbolmap.Function{Name: "a", Counts: []uint64{2}}, &symbolmap.Function{Name: "b", Counts: []uint64{3}})
	m.Counters.AddTrace(symbolmap.Trace{Weight: 1, Functions: []uint64{symbolmap.GUID("main"), symbolmap.GUID("b")}})
	m.Counters.Rename(strings.NewReplacer("main", "main", "a", "z", "b", "z").Replace)
	want := maptest.Instrumented(symbolmap.Temporal, indirectCaller("z", "z"), &symbolmap.Function{Name: "z", Counts: []uint64{5}})
	want.Counters.AddTrace(symbolmap.Trace{Weight: 1, Functions: []uint64{symbolmap.GUID("main"), symbolmap.GUID("z")}})
	if diff := maptest.DiffCounters(&want.Counters, &m.Counters); diff != "" {
		t.Error(diff)
	}
}

func TestDeletedFunctionKeepsItsNameAsATarget(t *testing.T) {
	m := maptest.Instrumented(0, indirectCaller("a"), &symbolmap.Function{Name: "a", Counts: []uint64{2}}, &symbolmap.Function{Name: "b", Counts: []uint64{3}})
	m.Counters.Delete(func(f *symbolmap.Function) bool { return f.Name != "main" })
	if names := m.Counters.NamesByGUID(); m.Counters.Len() != 1 || len(names) != 2 || names[symbolmap.GUID("a")] != "a" {
		t.Errorf("%d functions, names %v", m.Counters.Len(), names)
	}
}

func TestHeaviestIsAStableSort(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		var site symbolmap.Site
		for i, n := range rapid.SliceOfN(rapid.Uint64(), rapid.IntRange(0, 60).Draw(t, "least"), 100).Draw(t, "counts") {
			site = append(site, symbolmap.Value{Value: uint64(i), Count: n})
		}
		want := slices.Clone(site)
		slices.SortStableFunc(want, func(a, b symbolmap.Value) int { return cmp.Compare(b.Count, a.Count) })
		if got := site.AppendHeaviest(symbolmap.Site{{Value: 7, Count: 7}}); !slices.Equal(got[1:], want) || got[0] != (symbolmap.Value{Value: 7, Count: 7}) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
