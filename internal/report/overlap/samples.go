package overlap

import (
	"errors"
	"math"

	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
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
	c := comparison{baseHot: hotCount(base), testHot: hotCount(test)}
	c.Base, c.Test = SumOfCounts(base), SumOfCounts(test)
	switch {
	case c.Base == 0:
		return nil, ErrZeroBase
	case c.Test == 0:
		return nil, ErrZeroTest
	}
	for root := range test.Roots() {
		c.compareRoots(root, base.Find(root.Name(), root.Callers...), root.Symbol)
	}
	for root := range base.Roots() {
		if test.Find(root.Name(), root.Callers...) == nil {
			c.compareRoots(root, root.Symbol, nil)
		}
	}
	if math.Abs(c.Similarity-1) < epsilon {
		c.Similarity = 1
	}
	return &c.Samples, nil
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
	if s == nil {
		return m
	}
	for symbol := range s.Tree() {
		for _, n := range symbol.Counts() {
			m.sum, m.max = symbolmap.Add(m.sum, n), max(m.max, n)
			if n >= hotCount {
				m.hot++
			}
		}
	}
	return m
}

type comparison struct {
	Samples
	baseHot, testHot uint64

	// The function being compared, and the distance between its two distributions, from 0 to 2.
	function SampleFunction
	distance float64
}

func (c *comparison) compareRoots(root symbolmap.Root, base, test *symbolmap.Symbol) {
	inBase, inTest := measure(base, c.baseHot), measure(test, c.testHot)
	c.Functions.Add(base != nil, test != nil, 1)
	c.HotFunctions.Add(base != nil && inBase.max >= c.baseHot, test != nil && inTest.max >= c.testHot, 1)
	c.function = SampleFunction{Callers: root.Callers, Name: root.Name(), Sums: Sums{Base: inBase.sum, Test: inTest.sum}, TestMax: inTest.max}
	c.distance = 0
	c.compareSymbols(base, test)
	switch f := &c.function; {
	case test == nil:
		f.Presence = InBase
	case base == nil:
		f.Presence = InTest
	default:
		baseShare, testShare := Share(f.Base, c.Base), Share(f.Test, c.Test)
		if within := 1 - c.distance/2; within >= epsilon {
			f.Similarity = within * (1 - math.Abs(baseShare-testShare))
		}
		c.Similarity += f.Similarity * (baseShare + testShare) / 2
	}
	c.add(c.function.Sums)
	c.Details = append(c.Details, c.function)
}

// compareSymbols takes a symbol that only one profile has as a single block, as LLVM does.
func (c *comparison) compareSymbols(base, test *symbolmap.Symbol) {
	if base == nil || test == nil {
		inBase, inTest := measure(base, c.baseHot), measure(test, c.testHot)
		c.compareBlocks(inBase.sum, inTest.sum, inBase.hot+inTest.hot, false)
		return
	}
	for at, n := range base.Counts() {
		other, found := test.Count(at)
		c.compareBlocks(n, other, 1, found)
	}
	for at, n := range test.Counts() {
		if _, found := base.Count(at); !found {
			c.compareBlocks(0, n, 1, false)
		}
	}
	for at, inlined := range base.Inlined() {
		c.compareSymbols(inlined, test.FindInlined(at, inlined.Name()))
	}
	for at, inlined := range test.Inlined() {
		if base.FindInlined(at, inlined.Name()) == nil {
			c.compareSymbols(nil, inlined)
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
	c.HotBlocks.Add(base >= c.baseHot, test >= c.testHot, blocks)
}
