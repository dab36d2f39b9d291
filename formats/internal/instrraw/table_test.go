package instrraw

import (
	"math/rand/v2"
	"testing"
)

// BenchmarkSiteSums adds up the values of a fleet's runs, beside a Go map for each site.
func BenchmarkSiteSums(b *testing.B) {
	const sites, valuesPerRun, runs = 100_000, 3, 16
	random := rand.New(rand.NewPCG(1, 2))
	fleet := make([][]siteValue, runs)
	for run := range fleet {
		fleet[run] = make([]siteValue, sites*valuesPerRun)
		for i := range fleet[run] {
			v := &fleet[run][i]
			v.site, v.Value.Value, v.Count = i/valuesPerRun, 64*random.Uint64N(20), 1
		}
	}
	b.Run("table", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			l := &layout{sites: sites}
			l.addValues(nil) // the first run is kept as it is
			for _, values := range fleet {
				l.addValues(values)
			}
		}
	})
	b.Run("map", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			sums := make([]map[uint64]uint64, sites)
			for i := range sums {
				sums[i] = map[uint64]uint64{}
			}
			for _, values := range fleet {
				for _, v := range values {
					sums[v.site][v.Value.Value] += v.Count
				}
			}
		}
	})
}
