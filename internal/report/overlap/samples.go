package overlap

import (
	"context"
	"errors"
	"math"
	"runtime"

	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// epsilon is the rounding error that LLVM forgives near 0 and 1.
const epsilon = 0.000005

// Samples compares two sample profiles.
type Samples struct {
	Similarity float64
	Sums
	Functions, HotFunctions, HotBlocks Sets
	// Details has the roots of the test profile, then those that only the base has, each in order.
	Details []SampleFunction
}

// Sums are sums of counts, those of inlined symbols included.
type Sums struct {
	Base, Test uint64
	// Common and Union add the smaller and the larger count of each position.
	Common, Union uint64
	// BaseOnly and TestOnly add the counts at positions that the other profile lacks.
	BaseOnly, TestOnly uint64
}

func (s *Sums) add(other Sums) {
	s.Common, s.Union = symbolmap.Add(s.Common, other.Common), symbolmap.Add(s.Union, other.Union)
	s.BaseOnly, s.TestOnly = symbolmap.Add(s.BaseOnly, other.BaseOnly), symbolmap.Add(s.TestOnly, other.TestOnly)
}

// SampleFunction compares the two versions of a root.
type SampleFunction struct {
	Callers []symbolmap.Frame
	Name    string
	Presence
	// Similarity is that of the counts within the function, less the change of its share of the profile.
	Similarity float64
	Sums
	// TestMax is its largest count in the test profile.
	TestMax uint64
}

// CompareSamples compares two settled profiles. If one has hashed names, it gets those that the other knows.
func CompareSamples(base, test *symbolmap.Samples) (*Samples, error) {
	switch {
	case base.Probes != test.Probes:
		return nil, errors.New("one profile is probe-based and the other line-based; compare profiles of builds that agree on -fpseudo-probe-for-profiling")
	case base.Contexts != test.Contexts:
		return nil, errors.New("one profile has calling contexts and the other has none; add --step flatten to compare them by function")
	}
	learnNames(base, test)
	learnNames(test, base)
	var (
		baseHot, testHot uint64
		pairs            []pair
	)
	parallel.Do(func() { baseHot = hotCount(base) }, func() { testHot = hotCount(test) }, func() { pairs = pairRoots(base, test) })
	const rootsInChunk = 256
	all := &Samples{Details: make([]SampleFunction, len(pairs))}
	parts := make([]comparison, (len(pairs)+rootsInChunk-1)/rootsInChunk)
	err := parallel.Chunks(context.Background(), runtime.GOMAXPROCS(0), len(pairs), rootsInChunk, func(_, start, end int) error {
		c := comparison{baseHot: baseHot, testHot: testHot}
		for i := start; i < end; i++ {
			c.compareRoots(pairs[i])
			all.Details[i] = c.function
		}
		parts[start/rootsInChunk] = c
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, c := range parts {
		all.Functions.join(c.functions)
		all.HotFunctions.join(c.hotFunctions)
		all.HotBlocks.join(c.hotBlocks)
	}
	if err := all.sumUp(); err != nil {
		return nil, err
	}
	return all, nil
}

// pair is the two versions of a root, of which one may be nil.
type pair struct {
	symbolmap.Root
	base, test *symbolmap.Symbol
}

func pairRoots(base, test *symbolmap.Samples) []pair {
	pairs, matched := make([]pair, 0, test.Len()), 0
	for root := range test.Roots() {
		other := base.Find(root.Name(), root.Callers...)
		if pairs = append(pairs, pair{root, other, root.Symbol}); other != nil {
			matched++
		}
	}
	for root := range base.Roots() {
		if matched < base.Len() && test.Find(root.Name(), root.Callers...) == nil {
			pairs = append(pairs, pair{root, root.Symbol, nil})
		}
	}
	return pairs
}

// sumUp weighs the functions by their shares. It goes in their order, so that the rounding is always the same.
func (s *Samples) sumUp() error {
	for _, f := range s.Details {
		s.Base, s.Test = symbolmap.Add(s.Base, f.Base), symbolmap.Add(s.Test, f.Test)
		s.add(f.Sums)
	}
	switch {
	case s.Base == 0:
		return ErrZeroBase
	case s.Test == 0:
		return ErrZeroTest
	}
	for i := range s.Details {
		f := &s.Details[i]
		baseShare, testShare := Share(f.Base, s.Base), Share(f.Test, s.Test)
		f.Similarity *= 1 - math.Abs(baseShare-testShare)
		s.Similarity += f.Similarity * (baseShare + testShare) / 2
	}
	if math.Abs(s.Similarity-1) < epsilon {
		s.Similarity = 1
	}
	return nil
}

// SumOfCounts adds the counts of all positions, which is what shares are taken of.
func SumOfCounts(s *symbolmap.Samples) (sum uint64) {
	for root := range s.Roots() {
		sum = symbolmap.Add(sum, measure(root.Symbol, 0).sum)
	}
	return sum
}

func hotCount(s *symbolmap.Samples) uint64 {
	return sampleprof.Summarize(s, []uint64{summary.HotCutoff}).Entries[0].MinCount
}

func learnNames(s, other *symbolmap.Samples) {
	hashed := false
	for root := range s.Roots() {
		hashed = hashed || symbolmap.IsGUID(root.Name())
	}
	if !hashed {
		return
	}
	known := map[uint64]string{}
	for root := range other.Roots() {
		for _, caller := range root.Callers {
			known[symbolmap.GUID(caller.Name)] = caller.Name
		}
		for symbol := range root.Tree() {
			known[symbolmap.GUID(symbol.Name())] = symbol.Name()
		}
	}
	s.Rename(func(name string) string {
		if learned, found := known[symbolmap.GUID(name)]; found && symbolmap.IsGUID(name) {
			return learned
		}
		return name
	})
}

// measures describe the counts of an inline tree.
type measures struct{ sum, max, hot uint64 }

func measure(s *symbolmap.Symbol, hotCount uint64) (m measures) {
	if s != nil {
		m.add(s, hotCount)
	}
	return m
}

func (m *measures) add(s *symbolmap.Symbol, hotCount uint64) {
	for _, n := range s.Counts() {
		m.sum, m.max = symbolmap.Add(m.sum, n), max(m.max, n)
		if n >= hotCount {
			m.hot++
		}
	}
	for _, callee := range s.Inlined() {
		m.add(callee, hotCount)
	}
}

type comparison struct {
	functions, hotFunctions, hotBlocks Sets
	baseHot, testHot                   uint64
	// counts are those of a symbol of the test profile.
	counts []block

	// The function being compared, and the distance between its two distributions, from 0 to 2.
	function SampleFunction
	distance float64
}

type block struct {
	at      symbolmap.Position
	n       uint64
	matched bool
}

// compareRoots gives the function the similarity of the counts within it.
func (c *comparison) compareRoots(root pair) {
	base, test := root.base, root.test
	inBase, inTest := measure(base, c.baseHot), measure(test, c.testHot)
	c.functions.Add(base != nil, test != nil, 1)
	c.hotFunctions.Add(base != nil && inBase.max >= c.baseHot, test != nil && inTest.max >= c.testHot, 1)
	c.function = SampleFunction{Callers: root.Callers, Name: root.Name(), Sums: Sums{Base: inBase.sum, Test: inTest.sum}, TestMax: inTest.max}
	c.distance = 0
	c.compareSymbols(base, test)
	switch f := &c.function; {
	case test == nil:
		f.Presence = InBase
	case base == nil:
		f.Presence = InTest
	case 1-c.distance/2 >= epsilon:
		f.Similarity = 1 - c.distance/2
	}
}

// compareSymbols takes a symbol that only one profile has as a single block, as LLVM does.
func (c *comparison) compareSymbols(base, test *symbolmap.Symbol) {
	if base == nil || test == nil {
		inBase, inTest := measure(base, c.baseHot), measure(test, c.testHot)
		c.compareBlocks(inBase.sum, inTest.sum, inBase.hot+inTest.hot, false)
		return
	}
	c.compareCounts(base, test)
	_, _, unmatched := test.Len()
	for at, inlined := range base.Inlined() {
		other := test.FindInlined(at, inlined.Name())
		if c.compareSymbols(inlined, other); other != nil {
			unmatched--
		}
	}
	for at, inlined := range test.Inlined() {
		if unmatched > 0 && base.FindInlined(at, inlined.Name()) == nil {
			c.compareSymbols(nil, inlined)
		}
	}
}

func (c *comparison) compareCounts(base, test *symbolmap.Symbol) {
	c.counts = c.counts[:0]
	for at, n := range test.Counts() {
		c.counts = append(c.counts, block{at: at, n: n})
	}
	rest := c.counts
	for at, n := range base.Counts() {
		for len(rest) > 0 && rest[0].at != at && rest[0].at.Compare(at) < 0 {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0].at == at {
			c.compareBlocks(n, rest[0].n, 1, true)
			rest[0].matched, rest = true, rest[1:]
		} else {
			c.compareBlocks(n, 0, 1, false)
		}
	}
	for _, b := range c.counts {
		if !b.matched {
			c.compareBlocks(0, b.n, 1, false)
		}
	}
}

func (c *comparison) compareBlocks(base, test, blocks uint64, inBoth bool) {
	sums := Sums{Common: min(base, test), Union: max(base, test)}
	if !inBoth {
		sums.BaseOnly, sums.TestOnly = base, test
	}
	c.function.add(sums)
	c.distance += math.Abs(Share(base, c.function.Base) - Share(test, c.function.Test))
	c.hotBlocks.Add(base >= c.baseHot, test >= c.testHot, blocks)
}
