package partition

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/symbolmap"
)

func TestEachFunctionComesOnceWithAnyThreads(t *testing.T) {
	trace := rapid.Custom(func(t *rapid.T) symbolmap.Trace {
		return symbolmap.Trace{Weight: rapid.Uint64().Draw(t, "weight"), Functions: rapid.SliceOfN(rapid.Uint64Range(0, 200), 0, 150).Draw(t, "calls")}
	})
	maptest.Check(t, func(t *rapid.T) {
		traces := rapid.SliceOfN(trace, 0, 8).Draw(t, "traces")
		var want []uint64
		for _, trace := range traces {
			want = append(want, trace.Functions...)
		}
		slices.Sort(want)
		one, err := OrderTraces(t.Context(), 1, traces)
		if err != nil || !slices.Equal(slices.Sorted(slices.Values(one)), slices.Compact(want)) {
			t.Fatalf("got %v, %v", one, err)
		}
		if three, _ := OrderTraces(t.Context(), 3, traces); !slices.Equal(one, three) {
			t.Fatalf("one thread gives %v, and three give %v", one, three)
		}
	})
}

// Each run uses two of eight features, a page of functions each, and takes turns between them.
func TestFeaturesAreGathered(t *testing.T) {
	const features, runs = 8, 30
	random := rand.New(rand.NewPCG(1, 2))
	traces := make([]symbolmap.Trace, runs)
	for i := range traces {
		used := random.Perm(features)
		for f := range 2 * functionsInPage {
			traces[i].Functions = append(traces[i].Functions, symbolmap.GUID(fmt.Sprint("f", used[f%2], "_", f/2)))
		}
	}
	order, err := OrderTraces(t.Context(), 2, traces)
	// At best, the first call has touched one page, and every other two.
	// In the order of first calls, a run walks through all eight pages.
	const best, unsorted = runs * (2*2*functionsInPage - 1), runs * 2 * functionsInPage * (features + 1) / 2
	if area := Area(order, traces); err != nil || area < best || area > (best+unsorted)/2 {
		t.Errorf("area %d, at best %d and unsorted %d; %v", area, best, unsorted, err)
	}
}

func TestHeavyTraceWins(t *testing.T) {
	light, heavy := symbolmap.Trace{Weight: 1}, symbolmap.Trace{Weight: 1000}
	all := symbolmap.Trace{Weight: 1}
	for i := range uint64(2 * functionsInPage) {
		all.Functions = append(all.Functions, i)
	}
	for i := range uint64(functionsInPage) {
		light.Functions, heavy.Functions = append(light.Functions, i), append(heavy.Functions, 2*i)
	}
	order, _ := OrderTraces(t.Context(), 1, []symbolmap.Trace{all, light, light, light, heavy})
	if area := Area(order, []symbolmap.Trace{heavy}); area != functionsInPage {
		t.Errorf("the heavy trace leaves its page: area %d of %v", area, order)
	}
}

func TestOrderNamesFunctions(t *testing.T) {
	m := maptest.Instrumented(symbolmap.IRLevel|symbolmap.Temporal,
		&symbolmap.Function{Name: "main", Counts: []uint64{1}}, &symbolmap.Function{Name: "a.c;f", Counts: []uint64{1}}, &symbolmap.Function{Name: "idle", Counts: []uint64{0}})
	m.Counters.AddTrace(symbolmap.Trace{Weight: 1, Functions: []uint64{symbolmap.GUID("main"), 7, symbolmap.GUID("a.c;f")}})
	if names, nameless, err := Order(t.Context(), 1, &m.Counters); err != nil || nameless != 1 || !slices.Equal(names, []string{"main", "a.c;f"}) {
		t.Errorf("got %q, %d, %v", names, nameless, err)
	}
}
