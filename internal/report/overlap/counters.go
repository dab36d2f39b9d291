package overlap

import (
	"errors"
	"slices"

	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/symbolmap"
)

// Measures has a figure for the counters, and one for each kind of value.
type Measures struct {
	Counters float64
	Values   [symbolmap.ValueKinds]float64
}

func (m *Measures) add(other Measures) {
	m.Counters += other.Counters
	for kind, value := range other.Values {
		m.Values[kind] += value
	}
}

func (m Measures) shareOf(whole Measures) Measures {
	m.Counters = Share(m.Counters, whole.Counters)
	for kind := range m.Values {
		m.Values[kind] = Share(m.Values[kind], whole.Values[kind])
	}
	return m
}

// Counters compares two instrumented profiles.
type Counters struct {
	// Base and Test are sums of counts.
	Base, Test Measures
	// Overlap adds, for each count, the smaller of its shares of the two profiles.
	Overlap Measures
	// Mismatched and TestOnly are the shares of the test profile in such functions.
	Mismatched, TestOnly Measures
	// Functions leaves out the mismatched ones.
	Functions               Sets
	MismatchedFunctions     uint64
	HotFunctions, HotBlocks Sets
	// Details has the functions of the test profile, then those whose name only the base has, each in order.
	Details []CounterFunction
}

// CounterFunction compares the two versions of an instrumented function.
type CounterFunction struct {
	Name string
	Hash uint64
	Presence
	// Base and Test are sums of counts. Overlap is by shares of these.
	Base, Test, Overlap Measures
	// Common is what the function adds to the overlap of the profiles' counters.
	Common float64
	// Counters and TestMax are the number of its counters in the test profile, and the largest.
	Counters int
	TestMax  uint64
}

// CompareCounters compares the functions that were counted before inlining, or those that were counted after it.
func CompareCounters(base, test *symbolmap.Counters, afterInlining bool) (*Counters, error) {
	if (base.Kind^test.Kind)&symbolmap.IRLevel != 0 {
		return nil, errors.New("one is a front-end profile and the other an IR profile; compare profiles of builds with the same options")
	}
	chosen := func(f *symbolmap.Function) bool {
		return afterInlining == (base.Kind&symbolmap.IRLevel != 0 && instrprof.AfterInlining(f))
	}
	c := counterComparison{base: chooseSide(base, chosen), test: chooseSide(test, chosen)}
	c.Base, c.Test = c.base.sums, c.test.sums
	switch {
	case c.Base.Counters == 0:
		return nil, ErrZeroBase
	case c.Test.Counters == 0:
		return nil, ErrZeroTest
	}
	for _, f := range c.test.functions {
		c.compare(f)
	}
	for _, f := range c.base.functions {
		if len(c.test.named[f.Name]) == 0 {
			c.Functions.BaseOnly++
			c.Details = append(c.Details, CounterFunction{Name: f.Name, Hash: f.Hash, Presence: InBase, Base: sums(f)})
		}
		if c.test.counterpart(f) == nil {
			c.compareHeat(counts(f), nil)
		}
	}
	return &c.Counters, nil
}

// side is the chosen functions of one profile.
type side struct {
	functions []*symbolmap.Function
	named     map[string][]*symbolmap.Function
	sums      Measures
	hot       uint64
}

func chooseSide(c *symbolmap.Counters, chosen func(*symbolmap.Function) bool) side {
	s := side{named: map[string][]*symbolmap.Function{}, hot: instrprof.Summarize(c, []uint64{summary.HotCutoff}, chosen).Entries[0].MinCount}
	for f := range c.Functions() {
		if chosen(f) {
			s.functions, s.named[f.Name] = append(s.functions, f), append(s.named[f.Name], f)
			s.sums.add(sums(f))
		}
	}
	return s
}

// counterpart returns the function with the name, hash and layout of f, or nil.
func (s side) counterpart(f *symbolmap.Function) *symbolmap.Function {
	for _, other := range s.named[f.Name] {
		same := other.Hash == f.Hash && len(other.Counts) == len(f.Counts)
		for kind, sites := range f.Sites {
			same = same && len(sites) == len(other.Sites[kind])
		}
		if same {
			return other
		}
	}
	return nil
}

// counts takes a function that is only marked hot or warm for one that did not run.
func counts(f *symbolmap.Function) []uint64 {
	if f.Pseudo != symbolmap.NotPseudo {
		return make([]uint64, len(f.Counts))
	}
	return f.Counts
}

func sums(f *symbolmap.Function) Measures {
	m := Measures{Counters: float64(f.Total())}
	for kind, sites := range f.Sites {
		for _, site := range sites {
			for _, value := range site {
				m.Values[kind] += float64(value.Count)
			}
		}
	}
	return m
}

type counterComparison struct {
	Counters
	base, test side
}

func (c *counterComparison) compare(test *symbolmap.Function) {
	f := CounterFunction{Name: test.Name, Hash: test.Hash, Test: sums(test), Counters: len(test.Counts), TestMax: slices.Max(counts(test))}
	base := c.base.counterpart(test)
	switch {
	case base != nil:
		c.Functions.Both++
		f.Base = sums(base)
		f.Overlap = score(base, test, f.Base, f.Test)
		if f.Test.Counters > 0 {
			common := score(base, test, c.Base, c.Test)
			f.Common = common.Counters
			c.Overlap.add(common)
		}
		c.compareHeat(counts(base), counts(test))
	case len(c.base.named[test.Name]) == 0:
		f.Presence = InTest
		c.Functions.TestOnly++
		c.TestOnly.add(f.Test.shareOf(c.Test))
	case f.Test.Counters == 0: // LLVM does not look at the hash of what never ran
		c.Functions.Both++
		f.Base = c.unmatchedBase(test.Name)
	default:
		f.Presence, f.Base = Mismatched, c.unmatchedBase(test.Name)
		c.MismatchedFunctions++
		c.Mismatched.add(f.Test.shareOf(c.Test))
	}
	if base == nil {
		c.compareHeat(nil, counts(test))
	}
	c.Details = append(c.Details, f)
}

func (c *counterComparison) unmatchedBase(name string) (m Measures) {
	for _, f := range c.base.named[name] {
		if c.test.counterpart(f) == nil {
			m.add(sums(f))
		}
	}
	return m
}

// compareHeat applies to counters what LLVM defines only for samples. One of the lists may be nil.
func (c *counterComparison) compareHeat(base, test []uint64) {
	var hotInBase, hotInTest bool
	for i := range max(len(base), len(test)) {
		inBase, inTest := base != nil && base[i] >= max(c.base.hot, 1), test != nil && test[i] >= max(c.test.hot, 1)
		c.HotBlocks.Add(inBase, inTest, 1)
		hotInBase, hotInTest = hotInBase || inBase, hotInTest || inTest
	}
	c.HotFunctions.Add(hotInBase, hotInTest, 1)
}

// score adds the smaller share of each count of two functions with one layout.
func score(base, test *symbolmap.Function, baseSums, testSums Measures) (m Measures) {
	baseCounts := counts(base)
	for i, n := range counts(test) {
		m.Counters += min(Share(float64(baseCounts[i]), baseSums.Counters), Share(float64(n), testSums.Counters))
	}
	for kind, sites := range test.Sites {
		for i, site := range sites {
			unmatched := map[uint64]float64{}
			for _, value := range base.Sites[kind][i] {
				unmatched[value.Value] += Share(float64(value.Count), baseSums.Values[kind])
			}
			for _, value := range site {
				common := min(unmatched[value.Value], Share(float64(value.Count), testSums.Values[kind]))
				unmatched[value.Value] -= common
				m.Values[kind] += common
			}
		}
	}
	return m
}
