package overlap

import (
	"errors"
	"slices"

	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/parallel"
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

// CompareCounters compares the functions of two settled profiles that were counted before inlining, or those that were counted after it.
func CompareCounters(base, test *symbolmap.Counters, afterInlining bool) (*Counters, error) {
	if (base.Kind^test.Kind)&symbolmap.IRLevel != 0 {
		return nil, errors.New("one is a front-end profile and the other an IR profile; compare profiles of builds with the same options")
	}
	chosen := func(f *symbolmap.Function) bool {
		return afterInlining == (base.Kind&symbolmap.IRLevel != 0 && instrprof.AfterInlining(f))
	}
	var c counterComparison
	parallel.Do(func() { c.base = chooseSide(base, chosen) }, func() { c.test = chooseSide(test, chosen) })
	c.Base, c.Test = c.base.sums, c.test.sums
	switch {
	case c.Base.Counters == 0:
		return nil, ErrZeroBase
	case c.Test.Counters == 0:
		return nil, ErrZeroTest
	}
	c.Details = make([]CounterFunction, 0, len(c.test.functions))
	var gone []CounterFunction
	for base, test := c.base.functions, c.test.functions; len(base)+len(test) > 0; {
		var inBase, inTest []*symbolmap.Function
		if len(base) == 0 || len(test) > 0 && test[0].Name <= base[0].Name {
			inTest, inBase = leading(test, test[0].Name), leading(base, test[0].Name)
		} else {
			inBase = leading(base, base[0].Name)
		}
		base, test = base[len(inBase):], test[len(inTest):]
		var unmatched Measures
		others := inTest
		for _, f := range inBase {
			if others = fromHash(others, f.Hash); counterpart(others, f) != nil {
				continue
			}
			unmatched.add(sums(f))
			if c.compareHeat(counts(f), nil); len(inTest) == 0 {
				gone = append(gone, CounterFunction{Name: f.Name, Hash: f.Hash, Presence: InBase, Base: sums(f)})
			}
		}
		others = inBase
		for _, f := range inTest {
			others = fromHash(others, f.Hash)
			c.compare(f, counterpart(others, f), len(inBase) > 0, unmatched)
		}
	}
	c.Functions.BaseOnly, c.Details = uint64(len(gone)), append(c.Details, gone...)
	return &c.Counters, nil
}

// side is the chosen functions of one profile.
type side struct {
	functions []*symbolmap.Function
	sums      Measures
	hot       uint64
}

func chooseSide(c *symbolmap.Counters, chosen func(*symbolmap.Function) bool) side {
	s := side{functions: make([]*symbolmap.Function, 0, c.Len()), hot: instrprof.Summarize(c, []uint64{summary.HotCutoff}, chosen).Entries[0].MinCount}
	for f := range c.Functions() {
		if chosen(f) {
			s.functions = append(s.functions, f)
			s.sums.add(sums(f))
		}
	}
	return s
}

// leading returns the functions at the start of a list that have a name.
func leading(functions []*symbolmap.Function, name string) []*symbolmap.Function {
	n := 0
	for n < len(functions) && functions[n].Name == name {
		n++
	}
	return functions[:n]
}

// fromHash skips the namesakes with a lower hash.
func fromHash(namesakes []*symbolmap.Function, hash uint64) []*symbolmap.Function {
	for len(namesakes) > 0 && namesakes[0].Hash < hash {
		namesakes = namesakes[1:]
	}
	return namesakes
}

// counterpart returns the namesake of f with its hash and layout, or nil. Those with its hash come first.
func counterpart(namesakes []*symbolmap.Function, f *symbolmap.Function) *symbolmap.Function {
	for i := 0; i < len(namesakes) && namesakes[i].Hash == f.Hash; i++ {
		same := len(namesakes[i].Counts) == len(f.Counts)
		for kind, sites := range f.Sites {
			same = same && len(sites) == len(namesakes[i].Sites[kind])
		}
		if same {
			return namesakes[i]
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
	// places finds a value of a site of the base in unmatched, which has what is left of its two shares.
	places    map[uint64]int
	unmatched [][2]float64
}

// compare takes a function, its counterpart in the base or nil, and the sums of the namesakes there that have none.
func (c *counterComparison) compare(test, base *symbolmap.Function, hasNamesakes bool, unmatched Measures) {
	f := CounterFunction{Name: test.Name, Hash: test.Hash, Test: sums(test), Counters: len(test.Counts), TestMax: slices.Max(counts(test))}
	switch {
	case base != nil:
		c.Functions.Both++
		f.Base = sums(base)
		scores := c.score(base, test, [2]Measures{f.Base, c.Base}, [2]Measures{f.Test, c.Test})
		if f.Overlap = scores[0]; f.Test.Counters > 0 {
			common := scores[1]
			f.Common = common.Counters
			c.Overlap.add(common)
		}
		c.compareHeat(counts(base), counts(test))
	case !hasNamesakes:
		f.Presence = InTest
		c.Functions.TestOnly++
		c.TestOnly.add(f.Test.shareOf(c.Test))
	case f.Test.Counters == 0: // LLVM does not look at the hash of what never ran
		c.Functions.Both++
		f.Base = unmatched
	default:
		f.Presence, f.Base = Mismatched, unmatched
		c.MismatchedFunctions++
		c.Mismatched.add(f.Test.shareOf(c.Test))
	}
	if base == nil {
		c.compareHeat(nil, counts(test))
	}
	c.Details = append(c.Details, f)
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

// score adds the smaller share of each count of two functions with one layout. It takes shares of two sums at once.
func (c *counterComparison) score(base, test *symbolmap.Function, baseSums, testSums [2]Measures) (m [2]Measures) {
	baseCounts := counts(base)
	for i, n := range counts(test) {
		for of := range m {
			m[of].Counters += min(Share(float64(baseCounts[i]), baseSums[of].Counters), Share(float64(n), testSums[of].Counters))
		}
	}
	for kind, sites := range test.Sites {
		for i, site := range sites {
			if len(site) == 0 || len(base.Sites[kind][i]) == 0 {
				continue
			}
			c.index(base.Sites[kind][i], [2]float64{baseSums[0].Values[kind], baseSums[1].Values[kind]})
			for _, value := range site {
				at, found := c.places[value.Value]
				for of := 0; found && of < len(m); of++ {
					common := min(c.unmatched[at][of], Share(float64(value.Count), testSums[of].Values[kind]))
					c.unmatched[at][of] -= common
					m[of].Values[kind] += common
				}
			}
		}
	}
	return m
}

func (c *counterComparison) index(site symbolmap.Site, sums [2]float64) {
	// Clearing costs as much as the largest site that the map has held.
	if c.places == nil || len(c.places) > instrprof.MaxValues {
		c.places = map[uint64]int{}
	}
	clear(c.places)
	c.unmatched = c.unmatched[:0]
	for _, value := range site {
		at, found := c.places[value.Value]
		if !found {
			at, c.unmatched = len(c.unmatched), append(c.unmatched, [2]float64{})
			c.places[value.Value] = at
		}
		for of, sum := range sums {
			c.unmatched[at][of] += Share(float64(value.Count), sum)
		}
	}
}
