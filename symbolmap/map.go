// Package symbolmap is the model that every reader fills and every writer empties.
//
// A [Map] has three parts, any of which may be empty: [Samples] by source position,
// [Counters] of instrumented functions, and [Addresses] that no binary has explained yet.
// The zero value of each is ready to use. Every iterator yields in a fixed order, so equal
// maps give equal bytes. Counts saturate and never wrap.
//
// A map is not safe for concurrent change. Only after [Map.Settle] may any number of goroutines read it.
package symbolmap

import "strings"

// Map is what one or more programs did.
type Map struct {
	Samples   Samples
	Counters  Counters
	Addresses Addresses
}

// Parts is a set of the parts of a map.
type Parts uint8

// The parts of a map.
const (
	SamplesPart Parts = 1 << iota
	CountersPart
	AddressesPart
)

// String lists the parts in words.
func (p Parts) String() string {
	var names []string
	for i, name := range []string{"samples", "counters", "addresses"} {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	if names == nil {
		return "nothing"
	}
	return strings.Join(names, " and ")
}

// Parts returns the parts that are not empty.
func (m *Map) Parts() Parts {
	var parts Parts
	if m.Samples.Len() > 0 {
		parts |= SamplesPart
	}
	if !m.Counters.empty() {
		parts |= CountersPart
	}
	if !m.Addresses.empty() {
		parts |= AddressesPart
	}
	return parts
}

// Merge adds other to m and takes over its storage, so other must not be used again.
// Kinds of profile that do not mix give an error and leave m as it was.
//
// Merging is associative and commutative. To stay so, it keeps versions of one function that
// cannot be added side by side, out of sight, until [Map.Settle] chooses among them.
func (m *Map) Merge(other *Map) error {
	if err := m.Samples.mixes(&other.Samples); err != nil {
		return err
	}
	if err := m.Counters.mixes(&other.Counters); err != nil {
		return err
	}
	if err := m.Addresses.mixes(&other.Addresses); err != nil {
		return err
	}
	m.Samples.merge(&other.Samples)
	m.Counters.merge(&other.Counters)
	m.Addresses.merge(&other.Addresses)
	return nil
}

// Scale replaces every count, total and head count n by scale(n).
// It leaves alone what is no count of executions, such as bitmaps and the sizes of recordings.
func (m *Map) Scale(scale func(n uint64) uint64) {
	m.Samples.scale(scale)
	m.Counters.scale(scale)
	m.Addresses.scale(scale)
}

// Losses is what [Map.Settle] found to be lost. Names are sorted.
type Losses struct {
	// Checksums names functions that had several CFG checksums. The heaviest version stayed.
	Checksums []string
	// Shapes names instrumented functions that had one hash but different layouts. The heaviest stayed.
	Shapes []string
	// Saturated names functions with a count at the largest value that the model holds.
	Saturated []string
}

// Settle ends a series of changes and merges. Where versions of a function cannot be added it keeps
// the heaviest, and it gives a function known by its GUID the name that the map knows elsewhere.
func (m *Map) Settle() Losses {
	var losses Losses
	m.Samples.settle(&losses)
	m.Counters.settle(&losses)
	m.Addresses.settle()
	losses.Checksums = sortedSet(losses.Checksums)
	losses.Shapes = sortedSet(losses.Shapes)
	losses.Saturated = sortedSet(losses.Saturated)
	return losses
}

// Validate reports the first thing in m that no writer could make sense of.
func (m *Map) Validate() error {
	if err := m.Samples.validate(); err != nil {
		return err
	}
	if err := m.Counters.validate(); err != nil {
		return err
	}
	return m.Addresses.validate()
}
