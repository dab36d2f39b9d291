package outline

import (
	"slices"
	"testing"

	"github.com/profconv/profconv/symbolmap"
)

func BenchmarkSite(b *testing.B) {
	f := &Function{}
	for offset := range uint32(64) {
		f.Sites = append(f.Sites, Site{At: symbolmap.Position{Offset: offset}})
	}
	b.Run("own", func(b *testing.B) {
		for b.Loop() {
			for i := range f.Sites {
				f.search(f.Sites[i].At)
			}
		}
	})
	b.Run("slices", func(b *testing.B) {
		for b.Loop() {
			for i := range f.Sites {
				_, _ = slices.BinarySearchFunc(f.Sites, f.Sites[i].At, func(s Site, at symbolmap.Position) int { return s.At.Compare(at) })
			}
		}
	})
}

// The functions are as small as most, and come back to each line a few times.
func BenchmarkDraftSite(b *testing.B) {
	const functions, lines, visits = 10_000, 8, 4
	run := func(site func(*draft, *Function, symbolmap.Position) *Site) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				d := &draft{sites: map[siteKey]int{}}
				for range functions {
					f := &Function{Sites: make([]Site, 0, lines)}
					for i := range uint32(lines * visits) {
						site(d, f, symbolmap.Position{Offset: i % lines})
					}
				}
			}
		}
	}
	b.Run("own", run((*draft).site))
	b.Run("map", run(func(d *draft, f *Function, at symbolmap.Position) *Site {
		i, found := d.sites[siteKey{f, at}]
		if !found {
			i, d.sites[siteKey{f, at}], f.Sites = len(f.Sites), len(f.Sites), append(f.Sites, Site{At: at})
		}
		return &f.Sites[i]
	}))
}
