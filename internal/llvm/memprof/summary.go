package memprof

import (
	"cmp"

	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Hotness is what clang takes an allocation context for.
type Hotness uint8

// The kinds of context, in the order of a summary.
const (
	Cold Hotness = iota
	NotCold
	Hot
)

// String returns the word in clang's metadata.
func (h Hotness) String() string { return [...]string{"cold", "notcold", "hot"}[h] }

// Thresholds decide on hotness. Densities are in accesses for each byte and second.
type Thresholds struct {
	ColdDensity             float32
	ColdSeconds, HotDensity uint32
	// HotHints is clang's -memprof-use-hot-hints, without which nothing is hot.
	HotHints bool
}

// DefaultThresholds returns those of clang.
func DefaultThresholds() Thresholds {
	return Thresholds{ColdDensity: 0.05, ColdSeconds: 200, HotDensity: 1000}
}

// ThresholdOptions are the options of a writer that stores a summary.
func ThresholdOptions() []plugins.Option {
	const where = "in the summary of a heap profile, "
	return []plugins.Option{
		{Name: "cold-lifetime", Kind: plugins.Integer, Doc: where + "the least mean lifetime of what is cold, in seconds; by default 200"},
		{Name: "cold-density", Kind: plugins.Number, Doc: where + "the accesses for each byte and second that cold stays under; by default 0.05"},
		{Name: "hot-density", Kind: plugins.Integer, Doc: where + "the same that hot exceeds; by default nothing is hot"},
	}
}

// ThresholdsOf applies the options of [ThresholdOptions].
func ThresholdsOf(options plugins.Values) Thresholds {
	t := DefaultThresholds()
	if options.Has("cold-lifetime") {
		t.ColdSeconds = uint32(options.Integer("cold-lifetime"))
	}
	if options.Has("cold-density") {
		t.ColdDensity = float32(options.Number("cold-density"))
	}
	if t.HotHints = options.Has("hot-density"); t.HotHints {
		t.HotDensity = uint32(options.Integer("hot-density"))
	}
	return t
}

// Of judges a context by three of its totals, in LLVM's arithmetic of 32 bits.
func (t Thresholds) Of(count, lifetime, lifetimeAccessDensity uint64) Hotness {
	// The profiler stores densities in hundredths.
	switch density := float32(lifetimeAccessDensity) / float32(count) / 100; {
	case density < t.ColdDensity && float32(lifetime)/float32(count) >= float32(t.ColdSeconds*1000):
		return Cold
	case t.HotHints && density > float32(t.HotDensity):
		return Hot
	}
	return NotCold
}

// OfStats is Of for the statistics of a context.
func (t Thresholds) OfStats(stats *symbolmap.HeapStats) Hotness {
	count, _ := stats.Get(symbolmap.AllocCount)
	lifetime, _ := stats.Get(symbolmap.TotalLifetime)
	density, _ := stats.Get(symbolmap.TotalLifetimeAccessDensity)
	return t.Of(count, lifetime, density)
}

// Summary is LLVM's MemProfSummary.
type Summary struct {
	Contexts, Cold, Hot uint64
	// MaxSize is the largest TotalSize, by [Hotness].
	MaxSize [3]uint64
}

func (s *Summary) words() []*uint64 {
	return []*uint64{&s.Contexts, &s.Cold, &s.Hot, &s.MaxSize[Cold], &s.MaxSize[NotCold], &s.MaxSize[Hot]}
}

// Words returns the summary as version 4 stores it.
func (s Summary) Words() (words []uint64) {
	for _, word := range s.words() {
		words = append(words, *word)
	}
	return words
}

// Summarize counts each stack once, however many records list it.
func (r *Records) Summarize(t Thresholds) (s Summary) {
	// first has each stack's block plus one. Blocks lie in the order of stacks as a rule, and are read faster so.
	first := list.Zeros[uint32](1 + r.Heap.NumStacks())
	for _, record := range r.List {
		for _, a := range record.Allocations {
			first[a.Stack] = cmp.Or(first[a.Stack], a.Block+1)
		}
	}
	for _, block := range first {
		if block == 0 {
			continue
		}
		get := func(field symbolmap.HeapField) uint64 { value, _ := r.Get(int(block-1), field); return value }
		hotness := t.Of(get(symbolmap.AllocCount), get(symbolmap.TotalLifetime), get(symbolmap.TotalLifetimeAccessDensity))
		s.MaxSize[hotness] = max(s.MaxSize[hotness], get(symbolmap.TotalSize))
		s.Contexts++
		switch hotness {
		case Cold:
			s.Cold++
		case Hot:
			s.Hot++
		}
	}
	return s
}
