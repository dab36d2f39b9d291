package instrraw

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/symbolmap"
)

// sum adds up the counters of runs of one binary without looking at its functions. One goroutine uses it at a time.
type sum struct {
	runs   uint64
	counts []uint64
	bitmap []byte
	// bound is at least as large as any count.
	bound uint64
}

func (l *layout) takeSum() *sum {
	l.lock.Lock()
	defer l.lock.Unlock()
	if last := len(l.idle) - 1; last >= 0 {
		s := l.idle[last]
		l.idle = l.idle[:last]
		return s
	}
	return &sum{
		counts: list.Zeros[uint64]((l.counterBytes - l.skew) / l.counterSize()),
		bitmap: make([]byte, l.bitmapBytes),
	}
}

func (l *layout) returnSum(s *sum) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.idle = append(l.idle, s)
}

func (s *sum) addRun(l *layout, p *part, weight uint64) {
	counters := p.counters[l.skew:]
	s.bound = symbolmap.Add(s.bound, symbolmap.Multiply(p.bound, weight))
	switch {
	case l.counterSize() == 1:
		for i, b := range counters {
			if b == 0 { // covered
				s.counts[i] = symbolmap.Add(s.counts[i], weight)
			}
		}
	case weight == 1 && !p.BigEndian && s.bound < math.MaxUint64:
		addWords(s.counts, counters)
	default:
		for i := range s.counts {
			s.counts[i] = symbolmap.Add(s.counts[i], symbolmap.Multiply(p.U64(counters[8*i:]), weight))
		}
	}
	s.addBitmap(p.bitmap)
	s.runs++
}

// addWords is the inner loop of a merge: four counters a turn, whose sums must not overflow.
func addWords(counts []uint64, words []byte) {
	add := func(count *uint64, word []byte) { *count += binary.LittleEndian.Uint64(word) }
	for ; len(counts) >= 4 && len(words) >= 32; counts, words = counts[4:], words[32:] {
		add(&counts[0], words)
		add(&counts[1], words[8:])
		add(&counts[2], words[16:])
		add(&counts[3], words[24:])
	}
	for i := range counts {
		add(&counts[i], words[8*i:])
	}
}

func (s *sum) addBitmap(bitmap []byte) {
	for i, b := range bitmap {
		s.bitmap[i] |= b
	}
}

func (s *sum) addSum(other *sum) {
	for i, n := range other.counts {
		s.counts[i] = symbolmap.Add(s.counts[i], n)
	}
	s.addBitmap(other.bitmap)
	s.runs, s.bound = s.runs+other.runs, symbolmap.Add(s.bound, other.bound)
}

// unclaimed counts the counters that were reached but belong to no record. One-byte counters
// cannot tell, as the padding between them looks covered.
func (l *layout) unclaimed(s *sum) (n uint64) {
	if l.counterSize() == 1 {
		return 0
	}
	claimed := make([]bool, len(s.counts))
	for _, r := range l.records {
		for i := range uint64(r.NumCounters) {
			claimed[r.Counters/8+i] = true
		}
	}
	for i, count := range s.counts {
		if count != 0 && !claimed[i] {
			n++
		}
	}
	return n
}

func (l *layout) addBuildIDs(c *symbolmap.Counters) {
	for _, id := range l.buildIDs {
		c.AddBuildID(id)
	}
}

// toMap cuts a sum and the sites into functions.
func (l *layout) toMap(s *sum, sites []symbolmap.Site) *symbolmap.Map {
	m := &symbolmap.Map{}
	c := &m.Counters
	c.Kind, c.Version = l.kind, l.producer()
	functions := list.Zeros[symbolmap.Function](len(l.records))
	counts := make([]uint64, 0, len(s.counts))
	for i, r := range l.records {
		f, first, start := &functions[i], int(r.Counters)/l.counterSize(), len(counts)
		for _, n := range s.counts[first+l.timestampSlots() : first+int(r.NumCounters)] {
			counts = append(counts, min(n, symbolmap.MaxCounter))
		}
		f.Name, f.Hash, f.Counts = r.Name, r.Hash, slices.Clip(counts[start:])
		if r.BitmapBytes > 0 {
			f.Bitmap = slices.Clone(s.bitmap[r.Bitmap:][:r.BitmapBytes])
		}
		for kind, n := range r.Sites {
			if n > 0 {
				f.Sites[kind], sites = sites[:n:n], sites[n:]
			}
		}
		c.Add(f)
	}
	l.addBuildIDs(c)
	for _, name := range l.vtableNames {
		c.AddTargetName(symbolmap.VTables, name)
	}
	instrprof.InferVersion(c)
	return m
}
