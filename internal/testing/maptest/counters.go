package maptest

import (
	"math"
	"slices"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/symbolmap"
)

// Counters generates maps that hold only counters, of one kind. They are not settled. Names, hashes
// and values come from small sets, so that two maps overlap and now and then disagree in shape.
func Counters(kind symbolmap.CounterKind) *rapid.Generator[*symbolmap.Map] {
	names := rapid.SampledFrom([]string{"main", "f", "g", "_Z3fooi", "a.c;local", "-[Shape scale:by:]", "größe"})
	tables := rapid.SampledFrom([]string{"_ZTV4Base", "_ZTV7Derived"})
	return rapid.Custom(func(t *rapid.T) *symbolmap.Map {
		m := &symbolmap.Map{}
		c := &m.Counters
		c.Kind, c.Version = kind, rapid.SampledFrom([]uint32{0, 7, 12}).Draw(t, "version")
		target := func(kind symbolmap.ValueKind) uint64 {
			name := names
			switch kind {
			case symbolmap.MemOpSizes:
				return rapid.Uint64Range(0, 9).Draw(t, "size")
			case symbolmap.VTables:
				name = tables
			}
			drawn := name.Draw(t, "target")
			c.AddTargetName(kind, drawn)
			return symbolmap.GUID(drawn)
		}
		for range rapid.IntRange(1, 6).Draw(t, "functions") {
			c.Add(drawInstrumented(t, names.Draw(t, "name"), target))
		}
		for _, id := range rapid.SliceOfN(rapid.SampledFrom([]string{"01", "abcdef0123456789", "abcdef012345678900"}), 0, 2).Draw(t, "ids") {
			c.AddBuildID(id)
		}
		if kind&symbolmap.Temporal != 0 {
			c.OmittedTraces = rapid.Uint64Range(0, 2).Draw(t, "omitted")
			for range rapid.IntRange(0, 3).Draw(t, "traces") {
				c.AddTrace(symbolmap.Trace{
					Weight:    rapid.Uint64Range(1, 3).Draw(t, "weight"),
					Functions: []uint64{target(symbolmap.CallTargets), target(symbolmap.CallTargets)},
				})
			}
		}
		return m
	})
}

func drawInstrumented(t *rapid.T, name string, target func(symbolmap.ValueKind) uint64) *symbolmap.Function {
	count := rapid.OneOf(rapid.Uint64Range(0, 1000), rapid.SampledFrom([]uint64{0, 1, math.MaxUint32 + 1, symbolmap.MaxCounter - 1}))
	f := &symbolmap.Function{
		Name:   name,
		Hash:   rapid.SampledFrom([]uint64{0, 24, 1<<60 | 5}).Draw(t, "hash"),
		Counts: rapid.SliceOfN(count, 1, 2).Draw(t, "counts"),
	}
	switch rapid.IntRange(0, 5).Draw(t, "extra") {
	case 2:
		f.Bitmap = rapid.SliceOfN(rapid.Byte(), 1, 2).Draw(t, "bitmap")
	case 3:
		f.Pseudo = rapid.SampledFrom([]symbolmap.Pseudo{symbolmap.PseudoWarm, symbolmap.PseudoHot}).Draw(t, "pseudo")
		clear(f.Counts)
	case 4, 5:
		for kind := range symbolmap.ValueKinds {
			for range rapid.IntRange(0, 2).Draw(t, "sites") {
				var site symbolmap.Site
				seen := map[uint64]bool{}
				for range rapid.IntRange(0, 3).Draw(t, "values") {
					if value := target(kind); !seen[value] {
						seen[value] = true
						site = append(site, symbolmap.Value{Value: value, Count: count.Draw(t, "count")})
					}
				}
				f.Sites[kind] = append(f.Sites[kind], site)
			}
		}
	}
	return f
}

// Instrumented returns a map of some functions, which it takes over.
func Instrumented(kind symbolmap.CounterKind, functions ...*symbolmap.Function) *symbolmap.Map {
	m := &symbolmap.Map{}
	m.Counters.Kind = kind
	for _, f := range functions {
		m.Counters.Add(f)
	}
	return m
}

// DiffCounters returns how two settled profiles differ in what a compiler sees: their kinds, functions and traces.
// The order of values in a site does not count.
func DiffCounters(want, got *symbolmap.Counters) string {
	type content struct {
		Kind      symbolmap.CounterKind
		Functions []*symbolmap.Function
		Traces    []symbolmap.Trace
	}
	of := func(c *symbolmap.Counters) content {
		return content{c.Kind, slices.Collect(c.Functions()), slices.Collect(c.Traces())}
	}
	notSites := func(a, _ any) bool { _, isSite := a.(symbolmap.Site); return !isSite }
	return cmp.Diff(of(want), of(got), cmp.FilterValues(notSites, cmpopts.EquateEmpty()), cmp.Transformer("sums", func(site symbolmap.Site) map[uint64]uint64 {
		sums := map[uint64]uint64{}
		for _, v := range site {
			sums[v.Value] = symbolmap.Add(sums[v.Value], v.Count)
		}
		return sums
	}))
}
