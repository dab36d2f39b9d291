package symbolmap

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Addresses is a recording reduced to counts of places in binaries. It needs no binary to make or merge.
type Addresses struct {
	binaries []*Binary // by Binary.index
	byID     map[BinaryID]*Binary
	events   []Event // sorted
	// stacks starts with sortedStacks distinct ones in order.
	stacks       []stackCount
	sortedStacks int
	// longAddresses says that a key may have one, and so does not sort as plain bytes.
	longAddresses bool
	period        uint64
	// apart holds the other versions by periodKind.
	apart map[string]*Addresses
}

// Event is what a recording sampled.
type Event struct {
	Name string
	// Samples is the number of sample records. Weights do not change it.
	Samples uint64
	// Branches says that the samples carry branch stacks.
	Branches bool
	// Counted says that the addresses come from this event. Other events are only listed.
	Counted bool
	// Unit is what its periods measure, such as "nanoseconds" or "events". It is empty if they are not known.
	Unit string
	// Periods is the sum of the periods of the sample records, or zero. Weights do not change it.
	Periods uint64
	// LoneBranches says that, in one of its recordings at least, many branch stacks had only one entry, as with Arm SPE.
	LoneBranches bool
}

func compareEvents(a, b Event) int {
	rank := func(e Event) (n int) {
		if !e.Counted {
			n += 2
		}
		if !e.Branches {
			n++
		}
		return n
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.Name, b.Name))
}

// AddEvent records an event, or adds its samples and periods to an equal one.
func (a *Addresses) AddEvent(event Event) {
	if i, found := slices.BinarySearchFunc(a.events, event, compareEvents); found {
		known := &a.events[i]
		known.Samples, known.Periods = Add(known.Samples, event.Samples), Add(known.Periods, event.Periods)
		known.Unit, known.LoneBranches = max(known.Unit, event.Unit), known.LoneBranches || event.LoneBranches
	} else {
		a.events = slices.Insert(a.events, i, event)
	}
}

// Events yields the events, the counted ones first.
func (a *Addresses) Events() iter.Seq[Event] { return slices.Values(a.events) }

// Binary returns the counts of a binary, and creates them if there are none.
func (a *Addresses) Binary(id BinaryID) *Binary {
	b := a.byID[id]
	if b == nil {
		if a.byID == nil {
			a.byID = map[BinaryID]*Binary{}
		}
		b = &Binary{id: id, index: len(a.binaries)}
		a.byID[id] = b
		a.binaries = append(a.binaries, b)
	}
	return b
}

// Binaries yields the binaries by path, then build id. Some may have no counts.
func (a *Addresses) Binaries() iter.Seq[*Binary] {
	sorted := slices.Clone(a.binaries)
	sortBinaries(sorted)
	return slices.Values(sorted)
}

func sortBinaries(binaries []*Binary) {
	sortByWords(binaries, func(b *Binary, n int) (uint64, bool) { return wordOf(b.id.Path, n) },
		func(x, y *Binary) int { return compareBinaryIDs(x.id, y.id) })
}

func (a *Addresses) empty() bool { return len(a.binaries)+len(a.events)+len(a.stacks) == 0 }

func (a *Addresses) mixes(m *Map) error {
	for ours := range a.Versions() {
		for theirs := range m.Addresses.Versions() {
			if err := ours.mixesVersion(theirs); err != nil {
				return err
			}
		}
	}
	return nil
}

// mixesVersion allows branch stacks of different events: they count the same branches, whatever triggered them.
func (a *Addresses) mixesVersion(other *Addresses) error {
	for _, ours := range a.events {
		for _, theirs := range other.events {
			switch {
			case !ours.Counted || !theirs.Counted:
			case ours.Branches != theirs.Branches:
				return errors.New("one recording has branch stacks and the other has none; convert them separately")
			case !ours.Branches && ours.BaseName() != theirs.BaseName():
				return fmt.Errorf("one recording counts %s and the other %s, which cannot be added; convert them separately", ours.Name, theirs.Name)
			}
		}
	}
	return nil
}

func (a *Addresses) merge(m *Map) {
	if a.empty() {
		*a = m.Addresses
	} else if !m.Addresses.empty() {
		for _, version := range m.Addresses.takeVersions() {
			a.mergeVersion(version)
		}
	}
}

// add adds the counts of other as they are, whatever its period.
func (a *Addresses) add(other *Addresses) {
	for _, event := range other.events {
		a.AddEvent(event)
	}
	for _, theirs := range other.binaries {
		for i, table := range a.Binary(theirs.id).tables() {
			table.merge(theirs.tables()[i])
		}
	}
	a.addStacks(other)
}

// tables yields every table of counts of every binary.
func (a *Addresses) tables() iter.Seq[*pairCounts] {
	return func(yield func(*pairCounts) bool) {
		for _, b := range a.binaries {
			for _, table := range b.tables() {
				if !yield(table) {
					return
				}
			}
		}
	}
}

func (a *Addresses) scale(scale func(uint64) uint64) {
	for version := range a.Versions() {
		for table := range version.tables() {
			table.scale(scale)
		}
		version.scaleStacks(scale)
	}
}

func (a *Addresses) scaleStacks(scale func(uint64) uint64) {
	a.compactStacks()
	for i := range a.stacks {
		a.stacks[i].n = scale(a.stacks[i].n)
	}
	a.stacks = slices.DeleteFunc(a.stacks, func(counted stackCount) bool { return counted.n == 0 })
	a.sortedStacks = len(a.stacks)
}

func (a *Addresses) finalize(choice Choice, losses *Losses) {
	if !choice.KeepAll {
		a.Normalize()
	}
	for i, version := range a.takeVersions() {
		version.compactStacks()
		for table := range version.tables() {
			table.compact()
		}
		mean := version.MeanPeriod()
		if mean == 0 {
			version.period = 0
		}
		losses.Undecided = losses.Undecided || i > 0 || mean != version.period
		if i == 0 {
			*a = *version
		} else {
			a.mergeVersion(version)
		}
	}
}

func (a *Addresses) validate() error {
	for version := range a.Versions() {
		for _, b := range version.binaries {
			if err := b.id.validate(); err != nil {
				return err
			}
			for r := range b.Ranges() {
				if r.First > r.Last {
					return fmt.Errorf("the range %#x-%#x in %q runs backwards", r.First, r.Last, b.id.Path)
				}
			}
		}
	}
	return nil
}

func (a *Addresses) weight() (sum uint64) {
	for version := range a.Versions() {
		var addressCounts, ranges uint64
		for _, b := range version.binaries {
			addressCounts, ranges = Add(addressCounts, b.addressCounts.total()), Add(ranges, b.ranges.total())
		}
		weight := cmp.Or(ranges, addressCounts)
		if mean := version.MeanPeriod(); mean != 0 {
			weight = carryingRatio(version.period, mean)(weight)
		}
		sum = Add(sum, weight)
	}
	return sum
}

func (a *Addresses) renameFunctions(func(string) string) {}

func (a *Addresses) deleteFunctions(func(string) bool) {}
