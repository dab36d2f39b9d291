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

// Hit is an address count: the number of samples at an instruction.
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

// Boundary says that Count holds for each address from Start up to the next boundary.
type Boundary struct{ Start, Count uint64 }

// DisjointRanges is the number of executions at every address. The first boundary is at zero, and the last has a count of zero.
type DisjointRanges []Boundary

// Sum adds up overlapping ranges.
func Sum(ranges []Range) DisjointRanges {
	starts, byFirst := ranges, func(a, b Range) int { return cmp.Compare(a.First, b.First) }
	if !slices.IsSortedFunc(starts, byFirst) {
		starts = slices.Clone(ranges)
		slices.SortFunc(starts, byFirst)
	}
	// The ends wait behind the boundaries, which never catch up with them.
	room := make(DisjointRanges, 2*len(ranges)+1)
	boundaries, ends := room[:1], room[len(ranges)+1:]
	for i, r := range ranges {
		ends[i] = Boundary{r.Last + 1, r.Count}
	}
	sortEnds(ends)
	// The sum has 128 bits, so that it comes down rightly after it has saturated.
	var high, low, carry uint64
	for len(ends) > 0 {
		var at uint64
		if len(starts) > 0 && starts[0].First <= ends[0].Start {
			low, carry = bits.Add64(low, starts[0].Count, 0)
			at, high, starts = starts[0].First, high+carry, starts[1:]
		} else {
			low, carry = bits.Sub64(low, ends[0].Count, 0)
			at, high, ends = ends[0].Start, high-carry, ends[1:]
		}
		boundary := Boundary{at, low}
		if high > 0 {
			boundary.Count = math.MaxUint64
		}
		if last := len(boundaries) - 1; boundaries[last].Start == at {
			boundaries[last] = boundary
		} else {
			boundaries = append(boundaries, boundary)
		}
	}
	return boundaries
}

// sortEnds uses that ranges are short, so that their ends are nearly in the order of their starts: see BenchmarkSortEnds.
func sortEnds(ends []Boundary) {
	const movesForEach = 16
	moves := 0
	for i, end := range ends {
		if moves > movesForEach*(i+movesForEach) {
			slices.SortFunc(ends, func(a, b Boundary) int { return cmp.Compare(a.Start, b.Start) })
			return
		}
		for ; i > 0 && ends[i-1].Start > end.Start; i-- {
			ends[i] = ends[i-1]
			moves++
		}
		ends[i] = end
	}
}

// From returns the boundaries from the one that holds at an address.
func (d DisjointRanges) From(address uint64) DisjointRanges {
	return d[sort.Search(len(d), func(i int) bool { return d[i].Start > address })-1:]
}

// Advance returns d.From(address) for an address that is near, and not before the first boundary.
func (d DisjointRanges) Advance(address uint64) DisjointRanges {
	for len(d) > 1 && d[1].Start <= address {
		d = d[1:]
	}
	return d
}

// Between returns the boundaries that hold from start up to end, for quicker searches among them.
func (d DisjointRanges) Between(start, end uint64) DisjointRanges {
	d = d.From(start)
	return d[:len(d)-len(d.From(end))+1]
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
