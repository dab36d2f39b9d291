// Package counts holds what a recording says about one program, by address and no longer by file offset.
package counts

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/profconv/profconv/symbolmap"
)

// External is the address of anything outside the program.
const External uint64 = math.MaxUint64

// Hit is the number of samples at an instruction.
type Hit struct{ Address, Count uint64 }

// Range is code that ran straight through, from one instruction to another, both included.
type Range struct{ First, Last, Count uint64 }

// Branch is a taken branch. From may be [External].
type Branch struct{ From, To, Count uint64 }

// Stack is a sample with a call stack, as in symbolmap.Stack. Its jumps have no count of their own.
type Stack struct {
	Frames []uint64
	Jumps  []Branch
	Count  uint64
}

// Level says that Count holds for each address from Start up to the next level.
type Level struct{ Start, Count uint64 }

// Levels is the number of executions at every address. The first starts at zero, and the last has a count of zero.
type Levels []Level

// Sum adds up overlapping ranges.
func Sum(ranges []Range) Levels {
	starts, ends := make([]Level, len(ranges)), make([]Level, len(ranges))
	for i, r := range ranges {
		starts[i], ends[i] = Level{r.First, r.Count}, Level{r.Last + 1, r.Count}
	}
	byStart := func(a, b Level) int { return cmp.Compare(a.Start, b.Start) }
	slices.SortFunc(starts, byStart)
	slices.SortFunc(ends, byStart)
	levels := append(make(Levels, 0, 2*len(ranges)+1), Level{})
	// The sum has 128 bits, so that it comes down rightly after it has saturated.
	var high, low, carry uint64
	for len(ends) > 0 {
		var at uint64
		if len(starts) > 0 && starts[0].Start <= ends[0].Start {
			low, carry = bits.Add64(low, starts[0].Count, 0)
			at, high, starts = starts[0].Start, high+carry, starts[1:]
		} else {
			low, carry = bits.Sub64(low, ends[0].Count, 0)
			at, high, ends = ends[0].Start, high-carry, ends[1:]
		}
		level := Level{at, low}
		if high > 0 {
			level.Count = math.MaxUint64
		}
		if last := len(levels) - 1; levels[last].Start == at {
			levels[last] = level
		} else {
			levels = append(levels, level)
		}
	}
	return levels
}

// From returns the levels from the one that holds at an address.
func (l Levels) From(address uint64) Levels {
	return l[sort.Search(len(l), func(i int) bool { return l[i].Start > address })-1:]
}

// Advance returns l.From(address) for an address that is near, and not before the first level.
func (l Levels) Advance(address uint64) Levels {
	for len(l) > 1 && l[1].Start <= address {
		l = l[1:]
	}
	return l
}

// Between returns the levels that hold from start up to end, for quicker searches among them.
func (l Levels) Between(start, end uint64) Levels {
	l = l.From(start)
	return l[:len(l)-len(l.From(end))+1]
}

// RaiseToCalls makes each count of s at least the sum of its call targets: the oldest branch
// of a stack is in no range. As in llvm-profgen, inlined symbols and the total stay as they are.
func RaiseToCalls(s *symbolmap.Symbol) {
	var at symbolmap.Position
	var sum uint64
	for target := range s.Targets() {
		if target.At != at {
			at, sum = target.At, 0
		}
		sum = symbolmap.Add(sum, target.Count)
		s.RaiseCount(at, sum)
	}
}
