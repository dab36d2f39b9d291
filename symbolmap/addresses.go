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

// AddEvent records an event, or adds its samples to an equal one.
func (a *Addresses) AddEvent(event Event) {
	if i, found := slices.BinarySearchFunc(a.events, event, compareEvents); found {
		a.events[i].Samples = Add(a.events[i].Samples, event.Samples)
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
	return slices.Values(slices.SortedFunc(slices.Values(a.binaries), func(x, y *Binary) int {
		return cmp.Or(strings.Compare(x.id.Path, y.id.Path), strings.Compare(x.id.BuildID, y.id.BuildID),
			cmp.Compare(x.id.Origin, y.id.Origin))
	}))
}

func (a *Addresses) empty() bool { return len(a.binaries)+len(a.events)+len(a.stacks) == 0 }

// mixes allows branch stacks of different events: they count the same branches, whatever triggered them.
func (a *Addresses) mixes(other *Addresses) error {
	for _, ours := range a.events {
		for _, theirs := range other.events {
			switch {
			case !ours.Counted || !theirs.Counted:
			case ours.Branches != theirs.Branches:
				return errors.New("one recording has branch stacks and the other has none; convert them separately")
			case !ours.Branches && baseEventName(ours.Name) != baseEventName(theirs.Name):
				return fmt.Errorf("one recording counts %s and the other %s, which cannot be added; convert them separately", ours.Name, theirs.Name)
			}
		}
	}
	return nil
}

// baseEventName drops what says where and how precisely an event is counted, as in cpu_core/cycles/u and cycles:ppp.
func baseEventName(name string) string {
	// The slashes follow a PMU, or in page-faults/period=1/ the name itself.
	if before, rest, found := strings.Cut(name, "/"); strings.HasPrefix(rest, "period=") || strings.HasPrefix(rest, "freq=") {
		name = before
	} else if found {
		name, _, _ = strings.Cut(rest, "/")
		// Terms after a name say how to sample. Without a name they are the event.
		if first, _, _ := strings.Cut(name, ","); !strings.Contains(first, "=") {
			name = first
		}
	}
	if i := strings.LastIndexByte(name, ':'); i >= 0 && strings.Trim(name[i+1:], "ukhIGHpPSDWeb") == "" {
		name = name[:i]
	}
	return strings.TrimPrefix(name, "cpu-")
}

func (a *Addresses) merge(other *Addresses) {
	if a.empty() {
		*a = *other
		return
	}
	for _, event := range other.events {
		a.AddEvent(event)
	}
	for _, theirs := range other.binaries {
		ours := a.Binary(theirs.id)
		ours.hits.merge(&theirs.hits)
		ours.ranges.merge(&theirs.ranges)
		ours.branches.merge(&theirs.branches)
	}
	var stack Stack
	for _, counted := range other.stacks {
		stack.decode(counted.key, other.binaries)
		stack.eachAddress(func(address *Address) {
			if address.Binary != nil {
				address.Binary = a.byID[address.Binary.id]
			}
		})
		a.AddStack(stack, counted.n)
	}
}

func (a *Addresses) scale(scale func(uint64) uint64) {
	for _, b := range a.binaries {
		b.hits.scale(scale)
		b.ranges.scale(scale)
		b.branches.scale(scale)
	}
	a.compactStacks()
	for i := range a.stacks {
		a.stacks[i].n = scale(a.stacks[i].n)
	}
	a.stacks = slices.DeleteFunc(a.stacks, func(counted stackCount) bool { return counted.n == 0 })
	a.sortedStacks = len(a.stacks)
}

func (a *Addresses) settle() {
	a.compactStacks()
	for _, b := range a.binaries {
		b.hits.compact()
		b.ranges.compact()
		b.branches.compact()
	}
}

func (a *Addresses) validate() error {
	for _, b := range a.binaries {
		if id := b.id.BuildID; len(id)%2 != 0 || strings.Trim(id, "0123456789abcdef") != "" {
			return fmt.Errorf("the build id %q of %q is not in lower-case hexadecimal", id, b.id.Path)
		}
		if b.id.Origin > KernelStext {
			return fmt.Errorf("the offsets in %q have the unknown origin %d", b.id.Path, b.id.Origin)
		}
		for r := range b.Ranges() {
			if r.First > r.Last {
				return fmt.Errorf("the range %#x-%#x in %q runs backwards", r.First, r.Last, b.id.Path)
			}
		}
	}
	return nil
}
