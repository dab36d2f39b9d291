package instrraw

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/list"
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
	// tables hold what fits in half the size, which is nearly all: small values, and addresses as offsets from base.
	tables  []table[uint32]
	base    uint64
	stripes []stripe
}

const (
	stripeSize = 128
	offsetBit  = 1 << 31
)

type stripe struct {
	sync.Mutex
	// pending are values that wait until there are enough to be worth fetching the stripe's tables, which hold used.
	pending []narrowValue
	used    int
	// wide has what the tables cannot hold, by site.
	wide map[int]map[uint64]uint64
}

type narrowValue struct{ site, key, count uint32 }

func (s *siteSums) value(key uint32) uint64 {
	if key >= offsetBit {
		return s.base + uint64(key-offsetBit)
	}
	return uint64(key)
}

func (s *siteSums) key(value uint64) (key uint32, fits bool) {
	if offset := value - s.base; offset < offsetBit {
		return uint32(offset) | offsetBit, true
	}
	return uint32(value), value < offsetBit
}

func (l *layout) addValues(values []siteValue) {
	s := &l.values
	s.start.Do(func() {
		s.first, values, s.base = slices.Clone(values), nil, l.callees.low
		s.tables, s.stripes = list.Zeros[table[uint32]](l.sites), make([]stripe, l.sites/stripeSize+1)
	})
	for len(values) > 0 {
		number, end := values[0].site/stripeSize, 1
		for limit := (number + 1) * stripeSize; end < len(values) && values[end].site < limit; {
			end++
		}
		s.addToStripe(&s.stripes[number], values[:end])
		values = values[end:]
	}
}

func (s *siteSums) addToStripe(into *stripe, values []siteValue) {
	into.Lock()
	defer into.Unlock()
	for _, v := range values {
		key, fits := s.key(v.Value.Value)
		if !fits || v.Count == 0 || v.Count > math.MaxUint32 {
			into.addWide(v)
			continue
		}
		if len(into.pending) == cap(into.pending) {
			s.flush(into)
			if room := max(into.used/2, 256); cap(into.pending) < room {
				into.pending = make([]narrowValue, 0, 2*room)
			}
		}
		into.pending = append(into.pending, narrowValue{uint32(v.site), key, uint32(v.Count)})
	}
}

// flush returns a number only so that the compiler keeps its first pass.
func (s *siteSums) flush(into *stripe) (touched uint32) {
	// Loads that nothing waits for overlap, so this pass takes the cache misses of the next all at once.
	for _, v := range into.pending {
		if t := &s.tables[v.site]; len(t.slots) > 0 {
			touched += t.slots[t.home(v.key)].value
		}
	}
	for _, v := range into.pending {
		t := &s.tables[v.site]
		if 4*(t.used+1) >= 3*len(t.slots) {
			t.grow(t.used + 1)
		}
		sum := t.find(v.key)
		if v.count > math.MaxUint32-sum.value {
			into.addWide(siteValue{int(v.site), symbolmap.Value{Value: s.value(v.key), Count: uint64(v.count)}})
			continue
		}
		if sum.value == 0 {
			t.used++
			into.used++
		}
		sum.key, sum.value = v.key, sum.value+v.count
	}
	into.pending = into.pending[:0]
	return touched
}

func (s *stripe) addWide(v siteValue) {
	if s.wide == nil {
		s.wide = map[int]map[uint64]uint64{}
	}
	sums := s.wide[v.site]
	if sums == nil {
		sums = map[uint64]uint64{}
		s.wide[v.site] = sums
	}
	sums[v.Value.Value] = symbolmap.Add(sums[v.Value.Value], v.Count)
}

// take appends the sums of a site and forgets them. A value may come twice.
func (s *siteSums) take(values symbolmap.Site, site int) symbolmap.Site {
	for _, sum := range s.tables[site].slots {
		if sum.value != 0 {
			values = append(values, symbolmap.Value{Value: s.value(sum.key), Count: uint64(sum.value)})
		}
	}
	for value, count := range s.stripes[site/stripeSize].wide[site] {
		values = append(values, symbolmap.Value{Value: value, Count: count})
	}
	s.tables[site] = table[uint32]{}
	return values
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
	l.addValues(s.first)
	scratch := make([]symbolmap.Site, threads)
	return sites, parallel.For(ctx, threads, len(s.stripes), func(worker, stripe int) error {
		s.flush(&s.stripes[stripe])
		s.stripes[stripe].pending = nil
		for i := stripe * stripeSize; i < min(len(sites), (stripe+1)*stripeSize); i++ {
			values := s.take(scratch[worker][:0], i)
			resolve(i, values)
			sites[i], scratch[worker] = make(symbolmap.Site, len(values)), values
			sortByValue(sites[i], values)
			sites[i] = combineNeighbours(sites[i])
		}
		return nil
	})
}

// combineNeighbours sums equal values, such as the unknown addresses, which all become 0.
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
