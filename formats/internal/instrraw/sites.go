package instrraw

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// siteValue is a value at one of a layout's sites, which are numbered through.
type siteValue struct {
	site int
	symbolmap.Value
}

// siteSums adds up the values of all runs of one binary. They can outweigh the counters by far,
// so the goroutines share them and take turns on stripes of sites.
type siteSums struct {
	start sync.Once
	// first is the first run. If it stays alone it keeps its order, as in LLVM.
	first []siteValue
	// tables hold each count plus one, as zero marks an empty slot.
	tables []table
	locks  []sync.Mutex
}

const stripeSize = 128

func (s *siteSums) addRun(sites int, values []siteValue) {
	s.start.Do(func() {
		s.first, values = slices.Clone(values), nil
		s.tables, s.locks = make([]table, sites), make([]sync.Mutex, sites/stripeSize+1)
	})
	for len(values) > 0 {
		stripe, end := values[0].site/stripeSize, 1
		for end < len(values) && values[end].site/stripeSize == stripe {
			end++
		}
		s.addToStripe(stripe, values[:end])
		values = values[end:]
	}
}

// addToStripe returns a number only so that the compiler keeps its first pass.
func (s *siteSums) addToStripe(stripe int, values []siteValue) (touched uint64) {
	s.locks[stripe].Lock()
	defer s.locks[stripe].Unlock()
	// Loads that nothing waits for overlap, so this pass takes the cache misses of the next all at once.
	for _, v := range values {
		if t := &s.tables[v.site]; len(t.slots) > 0 {
			touched += t.slots[t.home(v.Value.Value)].Count
		}
	}
	for _, v := range values {
		t := &s.tables[v.site]
		t.reserve(1)
		slot := t.find(v.Value.Value)
		if slot.Count == 0 {
			*slot = symbolmap.Value{Value: v.Value.Value, Count: 1}
			t.used++
		}
		slot.Count = symbolmap.Add(slot.Count, v.Count)
	}
	return touched
}

// finishSites returns the sites after some number of runs.
func (l *layout) finishSites(ctx context.Context, threads int, runs uint64) ([]symbolmap.Site, error) {
	s := &l.values
	var kinds []symbolmap.ValueKind
	for _, sites := range l.valued {
		for kind, n := range sites {
			for range n {
				kinds = append(kinds, symbolmap.ValueKind(kind))
			}
		}
	}
	resolve := func(i int, site symbolmap.Site) {
		if kinds[i] == symbolmap.CallTargets {
			l.callees.resolveLate(site)
		}
	}
	sites := make([]symbolmap.Site, l.sites)
	if runs == 1 {
		for _, v := range s.first {
			sites[v.site] = append(sites[v.site], v.Value)
		}
		for i, site := range sites {
			resolve(i, site)
		}
		return sites, nil
	}
	s.addRun(l.sites, s.first)
	scratch := make([]symbolmap.Site, threads)
	return sites, parallel.For(ctx, threads, len(s.locks), func(worker, stripe int) error {
		for i := stripe * stripeSize; i < min(len(sites), (stripe+1)*stripeSize); i++ {
			values := appendSums(scratch[worker][:0], &s.tables[i])
			resolve(i, values)
			sites[i], scratch[worker] = s.tables[i].slots[:len(values)], values
			sortByValue(sites[i], values)
			sites[i] = combineNeighbours(sites[i])
		}
		return nil
	})
}

func appendSums(site symbolmap.Site, t *table) symbolmap.Site {
	for _, slot := range t.slots {
		if slot.Count == math.MaxUint64 {
			site = append(site, slot)
		} else if slot.Count != 0 {
			site = append(site, symbolmap.Value{Value: slot.Value, Count: slot.Count - 1})
		}
	}
	return site
}

// combineNeighbours sums the addresses that turned out to have one GUID, as all unknown ones do.
func combineNeighbours(sorted symbolmap.Site) symbolmap.Site {
	site := sorted[:0]
	for _, v := range sorted {
		if last := len(site) - 1; last >= 0 && site[last].Value == v.Value {
			site[last].Count = symbolmap.Add(site[last].Count, v.Count)
		} else {
			site = append(site, v)
		}
	}
	return site
}

// sortByValue deals values out by their highest byte first, which leaves little to sort among GUIDs.
func sortByValue(into, values symbolmap.Site) {
	byValue := func(a, b symbolmap.Value) int { return cmp.Compare(a.Value, b.Value) }
	if len(values) < 32 {
		copy(into, values)
		slices.SortFunc(into, byValue)
		return
	}
	var next [257]int
	for _, v := range values {
		next[v.Value>>56+1]++
	}
	for i := range 256 {
		next[i+1] += next[i]
	}
	for _, v := range values {
		into[next[v.Value>>56]] = v
		next[v.Value>>56]++
	}
	start := 0
	for _, end := range next[:256] {
		if end-start > 1 {
			slices.SortFunc(into[start:end], byValue)
		}
		start = end
	}
}
