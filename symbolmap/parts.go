package symbolmap

import (
	"iter"
	"strings"
)

// Parts is a set of the parts of a map.
type Parts uint8

// The parts of a map.
const (
	SamplesPart Parts = 1 << iota
	CountersPart
	AddressesPart
	HeapPart
	HeapAddressesPart
)

// part is what a [Map] asks of each of its parts. The other map stands for its part of the same kind.
type part interface {
	empty() bool
	mixes(other *Map) error
	merge(other *Map)
	scale(scale func(uint64) uint64)
	finalize(choice Choice, losses *Losses)
	validate() error
	weight() uint64
	renameFunctions(rename func(name string) string)
	deleteFunctions(drop func(name string) bool)
}

// partTable is the one list of parts.
var partTable = [...]struct {
	bit  Parts
	name string
	// symbolized is the part that its addresses become, or itself if it has function names.
	symbolized Parts
	of         func(*Map) part
}{
	{SamplesPart, "samples", SamplesPart, func(m *Map) part { return &m.Samples }},
	{CountersPart, "counters", CountersPart, func(m *Map) part { return &m.Counters }},
	{AddressesPart, "addresses", SamplesPart, func(m *Map) part { return &m.Addresses }},
	{HeapPart, "heap allocations", HeapPart, func(m *Map) part { return &m.Heap }},
	{HeapAddressesPart, "heap addresses", HeapPart, func(m *Map) part { return &m.HeapAddresses }},
}

// AllParts returns every part that this release knows.
func AllParts() Parts { return 1<<len(partTable) - 1 }

// Each yields the parts of the set one by one.
func (p Parts) Each() iter.Seq[Parts] {
	return func(yield func(Parts) bool) {
		for _, row := range partTable {
			if p&row.bit != 0 && !yield(row.bit) {
				return
			}
		}
	}
}

// Symbolized returns the parts that a map with these parts has once all its addresses are symbolized.
func (p Parts) Symbolized() Parts {
	var symbolized Parts
	for _, row := range partTable {
		if p&row.bit != 0 {
			symbolized |= row.symbolized
		}
	}
	return symbolized
}

// Unsymbolized returns those of the parts that hold addresses, and no function names.
func (p Parts) Unsymbolized() Parts { return p &^ p.Symbolized() }

// String lists the parts in words.
func (p Parts) String() string {
	var names []string
	for _, row := range partTable {
		if p&row.bit != 0 {
			names = append(names, row.name)
		}
	}
	if names == nil {
		return "nothing"
	}
	return strings.Join(names, " and ")
}

func (m *Map) parts() iter.Seq2[Parts, part] {
	return func(yield func(Parts, part) bool) {
		for _, row := range partTable {
			if !yield(row.bit, row.of(m)) {
				return
			}
		}
	}
}
