package symbolmap

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Counters is the profile of an instrumented program.
type Counters struct {
	Kind CounterKind
	// Version is the version of LLVM's indexed format that the producing compiler writes, as far as
	// the input tells, or zero. Merging keeps the highest.
	Version uint32
	// OmittedTraces is the number of runs whose traces were left out by sampling.
	OmittedTraces uint64

	// Functions are sorted whenever the appended ones outgrow the rest.
	sorted, appended []*Function
	traces           []repeatedTrace
	buildIDs         stringSet
	targets          [ValueKinds]stringSet
}

// CounterKind says how a program was instrumented. Zero is by the front end, as for coverage.
type CounterKind uint32

// The ways to instrument. Profiles mix if they differ at most in ContextSensitive and Temporal.
const (
	IRLevel          CounterKind = 1 << iota // -fprofile-generate
	ContextSensitive                         // some functions were counted after inlining; their hashes have bit 60
	EntryFirst                               // the first counter is that of the entry block
	LoopEntries                              // the entries of loops are counted
	ByteCoverage                             // a run adds at most 1 to a counter
	EntryOnly                                // only the entries of functions are counted
	Temporal                                 // runs leave traces

	allCounterKinds = Temporal<<1 - 1
)

// String lists the kind's properties in words.
func (k CounterKind) String() string {
	words := []string{"front-end"}
	if k&IRLevel != 0 {
		words = nil
	}
	for i, word := range []string{"IR", "context-sensitive", "entry-first", "loop-entries", "one-byte", "entry-only", "temporal"} {
		if k&(1<<i) != 0 {
			words = append(words, word)
		}
	}
	return strings.Join(words, ", ")
}

// Mixes returns nil if profiles of the two kinds can be merged, and otherwise says why not.
func (k CounterKind) Mixes(other CounterKind) error {
	switch differences := (k ^ other) &^ (ContextSensitive | Temporal); {
	case differences&IRLevel != 0:
		return errors.New("one is a front-end profile (-fprofile-instr-generate) and the other an IR profile (-fprofile-generate); merge each kind on its own")
	case differences != 0:
		return fmt.Errorf("their counters mean different things (%s against %s); merge only profiles of builds with the same options", other, k)
	}
	return nil
}

// Add adds a function and takes over its storage. One of the same name, hash and shape is summed with it.
func (c *Counters) Add(f *Function) {
	if last := len(c.sorted) - 1; last < 0 || compareFunctions(c.sorted[last], f) < 0 {
		c.sorted = appendDoubling(c.sorted, f)
		return
	}
	c.appended = appendDoubling(c.appended, f)
	if len(c.appended) > max(len(c.sorted), 1<<15) {
		c.compact()
	}
}

func (c *Counters) compact() {
	if len(c.appended) > 0 {
		c.sorted = mergeSorted(c.sorted, sortFunctions(c.appended), compareFunctions, addFunctions)
		c.appended = nil
	}
}

// sortFunctions sums those that compare equal.
func sortFunctions(functions []*Function) []*Function {
	sortByWords(functions, wordOfFunction, compareFunctions)
	return combineSorted(functions, compareFunctions, addFunctions)
}

// Functions yields the functions by name, then hash. Their counts may be changed in place, but not their
// names, hashes or shapes. Before [Map.Settle], one name and hash may come in several shapes.
func (c *Counters) Functions() iter.Seq[*Function] {
	c.compact()
	return slices.Values(c.sorted)
}

// Named returns the functions of one name, by hash.
func (c *Counters) Named(name string) []*Function {
	c.compact()
	start, _ := slices.BinarySearchFunc(c.sorted, name, func(f *Function, name string) int { return strings.Compare(f.Name, name) })
	end := start
	for end < len(c.sorted) && c.sorted[end].Name == name {
		end++
	}
	return slices.Clone(c.sorted[start:end])
}

// Len returns the number of functions.
func (c *Counters) Len() int {
	c.compact()
	return len(c.sorted)
}

// Total returns the sum of all counters.
func (c *Counters) Total() (sum uint64) {
	for f := range c.Functions() {
		sum = Add(sum, f.Total())
	}
	return sum
}

// Delete removes the functions for which drop returns true. Calls to them stay, and keep their names.
func (c *Counters) Delete(drop func(*Function) bool) {
	c.compact()
	var dropped []string
	c.sorted = slices.DeleteFunc(c.sorted, func(f *Function) bool {
		if !drop(f) {
			return false
		}
		dropped = append(dropped, f.Name)
		return true
	})
	if dropped == nil {
		return
	}
	mentioned := map[uint64]bool{}
	c.eachGUID(func(guid *uint64) { mentioned[*guid] = true })
	for _, name := range dropped {
		if mentioned[GUID(name)] {
			c.AddTargetName(CallTargets, name)
		}
	}
}

// Rename changes the names of functions and vtables. Values and traces follow, and what gets one name is summed.
func (c *Counters) Rename(rename func(name string) string) {
	moved := map[uint64]uint64{}
	follow := func(name string) string {
		renamed := rename(name)
		if renamed != name {
			moved[GUID(name)] = GUID(renamed)
		}
		return renamed
	}
	for f := range c.Functions() {
		f.Name = follow(f.Name)
	}
	for kind, names := range c.targets {
		c.targets[kind] = nil
		for name := range names {
			c.targets[kind].add(follow(name))
		}
	}
	if len(moved) == 0 {
		return
	}
	c.eachGUID(func(guid *uint64) {
		if to, found := moved[*guid]; found {
			*guid = to
		}
	})
	for _, f := range c.sorted {
		f.combineRepeatedValues()
	}
	c.sorted = sortFunctions(c.sorted)
	c.traces = sortAndCombine(c.traces, compareTraces, addTraces)
}

func (c *Counters) eachGUID(visit func(*uint64)) {
	for _, f := range c.sorted {
		for _, kind := range []ValueKind{CallTargets, VTables} {
			for _, site := range f.Sites[kind] {
				for i := range site {
					visit(&site[i].Value)
				}
			}
		}
	}
	for _, trace := range c.traces {
		for i := range trace.Functions {
			visit(&trace.Functions[i])
		}
	}
}

// AddTargetName records the name of a vtable, or of a called function that may have no counters of its own.
func (c *Counters) AddTargetName(kind ValueKind, name string) { c.targets[kind].add(name) }

// TargetNames returns what [Counters.AddTargetName] recorded, sorted.
func (c *Counters) TargetNames(kind ValueKind) []string { return c.targets[kind].sorted() }

// NamesByGUID returns a new table of all names that are known, to explain values and traces.
func (c *Counters) NamesByGUID() map[uint64]string {
	names := make(map[uint64]string, c.Len())
	for kind := range ValueKinds {
		for _, name := range c.TargetNames(kind) {
			names[GUID(name)] = name
		}
	}
	for f := range c.Functions() {
		names[GUID(f.Name)] = f.Name
	}
	return names
}

// AddBuildID records a binary that was profiled, by its id in lower-case hexadecimal.
func (c *Counters) AddBuildID(id string) { c.buildIDs.add(id) }

// BuildIDs returns the ids of the binaries that were profiled, sorted.
func (c *Counters) BuildIDs() []string { return c.buildIDs.sorted() }

func (c *Counters) empty() bool { return len(c.sorted) == 0 && len(c.traces) == 0 }

func (c *Counters) mixes(m *Map) error {
	other := &m.Counters
	if c.empty() || other.empty() {
		return nil
	}
	return c.Kind.Mixes(other.Kind)
}

func (c *Counters) merge(m *Map) {
	other := &m.Counters
	switch {
	case c.empty() == other.empty():
		c.Kind, c.Version = c.Kind|other.Kind, max(c.Version, other.Version)
	case c.empty():
		c.Kind, c.Version = other.Kind, other.Version
	}
	other.compact()
	if len(other.sorted) < len(c.sorted)/16 {
		for _, f := range other.sorted {
			c.Add(f)
		}
	} else {
		c.sorted = mergeSorted(c.sorted, other.sorted, compareFunctions, addFunctions)
	}
	c.traces = mergeSorted(c.traces, other.traces, compareTraces, addTraces)
	c.OmittedTraces = Add(c.OmittedTraces, other.OmittedTraces)
	c.buildIDs.addAll(other.buildIDs)
	for kind, names := range other.targets {
		c.targets[kind].addAll(names)
	}
}

func (c *Counters) scale(scale func(uint64) uint64) {
	for f := range c.Functions() {
		f.scale(scale)
	}
	for i := range c.traces {
		c.traces[i].Weight = scale(c.traces[i].Weight)
	}
	c.traces = sortAndCombine(c.traces, compareTraces, addTraces)
}

func (c *Counters) weight() uint64 { return c.Total() }

func (c *Counters) renameFunctions(rename func(string) string) { c.Rename(rename) }

func (c *Counters) deleteFunctions(drop func(string) bool) {
	c.Delete(func(f *Function) bool { return drop(f.Name) })
}

func (c *Counters) validate() error {
	if c.Kind&^allCounterKinds != 0 {
		return fmt.Errorf("the kind of counters %#x is unknown", uint32(c.Kind))
	}
	if len(c.traces) > 0 && c.Kind&Temporal == 0 {
		return errors.New("the counters have traces, but are not marked as temporal")
	}
	for f := range c.Functions() {
		if err := f.validate(); err != nil {
			return err
		}
	}
	for kind := range ValueKinds {
		for _, name := range c.TargetNames(kind) {
			if !validName(name) {
				return invalidName(name)
			}
		}
	}
	for _, id := range c.BuildIDs() {
		if id == "" || !validBuildID(id) {
			return fmt.Errorf("the build id %q is not in lower-case hexadecimal", id)
		}
	}
	return nil
}

type stringSet map[string]struct{}

func (s *stringSet) add(text string) {
	if *s == nil {
		*s = stringSet{}
	}
	(*s)[text] = struct{}{}
}

func (s *stringSet) addAll(other stringSet) {
	for text := range other {
		s.add(text)
	}
}

func (s stringSet) sorted() []string { return slices.Sorted(maps.Keys(s)) }
