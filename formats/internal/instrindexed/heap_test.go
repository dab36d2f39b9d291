package instrindexed

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/symbolmap"
)

func heapFixture(t testing.TB, name string) []byte {
	return testenv.ReadFile(t, testenv.Path("testdata", "heap", name+".profdata"))
}

func TestHeapRoundTrip(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m := maptest.ProfiledHeap().Draw(t, "heap")
		r := plugintest.New(t, Plugin(), "heap-version=4")
		if diff := maptest.Diff(m, r.Decode(t, r.Encode(t, m))); diff != "" {
			t.Fatal(diff)
		}
		var older []*symbolmap.Map
		for _, options := range []string{"heap-version=2", "heap-version=3"} {
			r := plugintest.New(t, Plugin(), options)
			older = append(older, r.Decode(t, r.Encode(t, m)))
		}
		if diff := maptest.Diff(older[0], older[1]); diff != "" || older[0].Heap.Len() != m.Heap.Len() || older[0].Weight() != m.Weight() {
			t.Fatalf("the older versions differ, or have lost contexts: %s", diff)
		}
	})
}

func TestHeapFromTheFuture(t *testing.T) {
	file := slices.Clone(heapFixture(t, "version4"))
	file[memprof.SectionOffset(file)] = 5
	if _, err := plugintest.New(t, Plugin(), "").Read(plugintest.Input("in", file)); err == nil || !strings.Contains(err.Error(), "heap profile has version 5") {
		t.Error(err)
	}
}

func TestDamagedHeaps(t *testing.T) {
	r := plugintest.New(t, Plugin(), "heap-version=2")
	static := heapFixture(t, "static")
	plugintest.SurviveDamage(t, Plugin(), static)
	plugintest.SurviveDamage(t, Plugin(), r.Encode(t, r.Decode(t, static)))
}

func FuzzHeap(f *testing.F) {
	for _, name := range []string{"version0", "version2", "version3", "static"} {
		f.Add(heapFixture(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}
