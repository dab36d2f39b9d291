package symbolmap

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

// HeapAddress is a frame of a raw heap profile: a place inside a call instruction.
type HeapAddress struct {
	Binary BinaryID
	Offset uint64
}

func (a HeapAddress) compare(b HeapAddress) int {
	if a.Binary != b.Binary {
		return compareBinaryIDs(a.Binary, b.Binary)
	}
	return cmp.Compare(a.Offset, b.Offset)
}

func (a HeapAddress) validate() error { return a.Binary.validate() }

// HeapSite is an allocation context or a call site.
type HeapSite struct {
	// Stack is not empty. That of a call site is one inline chain.
	Stack StackID
	// Owner is zero for a site of every function in the innermost inline chain, as all are that a program makes.
	// An input that files a site under another function gives that function's [GUID].
	Owner uint64
}

func compareHeapSites(a, b HeapSite) int {
	if a.Stack != b.Stack {
		return cmp.Compare(a.Stack, b.Stack)
	}
	return cmp.Compare(a.Owner, b.Owner)
}

// Allocations holds statistics by allocation context. F is [HeapFrame] or [HeapAddress].
//
// Frames and stacks are known by number, so that a symbolizer or a writer handles each once, however many
// contexts share it. Merging, scaling, renaming and settling change the numbers. [Map.Settle] drops what no site uses,
// numbers the frames in their order, and numbers the stacks depth first from the outermost callers.
type Allocations[F heapFrame[F]] struct {
	tree stackTree[F]
	// A context is a row of stacks, owners and stats. Rows do not move when they are sorted: order lists them.
	stacks []StackID
	owners []uint64 // zero beyond its end
	stats  HeapTable
	order  []uint32
	// rows is made when a context is added by itself, and dropped when rows change in bulk.
	rows   map[HeapSite]uint32
	sorted bool
	// distinct is how many contexts there were when they were last sorted.
	distinct int
}

// Len returns the number of allocation contexts. Between a merge and [Map.Settle], one may be there several times.
func (a *Allocations[F]) Len() int { return len(a.stacks) }

func (a *Allocations[F]) row(i int) int {
	if a.sorted {
		return int(a.order[i])
	}
	return i
}

func (a *Allocations[F]) site(row int) HeapSite {
	if row < len(a.owners) {
		return HeapSite{a.stacks[row], a.owners[row]}
	}
	return HeapSite{Stack: a.stacks[row]}
}

func (a *Allocations[F]) appendSite(site HeapSite) {
	if site.Owner != 0 {
		a.owners = append(append(a.owners, make([]uint64, len(a.stacks)-len(a.owners))...), site.Owner)
	}
	a.stacks, a.sorted = append(a.stacks, site.Stack), false
}

// Site returns the context that [Allocations.All] yields as the i-th, from 0.
func (a *Allocations[F]) Site(i int) HeapSite { return a.site(a.row(i)) }

// Get returns one statistic of the i-th context, and whether it is known. For a few fields it is faster than All.
func (a *Allocations[F]) Get(i int, field HeapField) (uint64, bool) {
	row := a.row(i)
	return a.stats.value(row, field), a.stats.known[row]&(1<<field) != 0
}

// HasHistograms reports whether any context has one.
func (a *Allocations[F]) HasHistograms() bool { return len(a.stats.histograms) > 0 }

// Add merges statistics into those of a context. It keeps no reference to them.
func (a *Allocations[F]) Add(site HeapSite, stats *HeapStats) {
	if a.rows == nil {
		a.rows = make(map[HeapSite]uint32, a.Len())
		for row := range a.stacks {
			a.rows[a.site(row)] = uint32(row)
		}
	}
	row, found := a.rows[site]
	if !found {
		a.rows[site] = uint32(a.Len())
		a.appendSite(site)
		a.stats.Append(stats)
		return
	}
	var sum HeapStats
	a.stats.load(int(row), &sum)
	sum.Add(stats)
	a.stats.store(int(row), &sum)
}

// AddTable adds a context with no owner for each row of a table, which has the stack of the same index.
// It takes over the storage of both.
func (a *Allocations[F]) AddTable(stacks []StackID, table *HeapTable) {
	if a.rows, a.sorted = nil, false; a.empty() {
		a.stacks, a.stats = stacks, *table
		return
	}
	a.stacks = append(a.stacks, stacks...)
	a.stats.appendAll(table)
}

// All yields the contexts and their statistics, which must not be changed and are valid until the next.
// In a settled map they come by stack, then owner.
func (a *Allocations[F]) All() iter.Seq2[HeapSite, *HeapStats] {
	return func(yield func(HeapSite, *HeapStats) bool) {
		var stats HeapStats
		for i := range a.stacks {
			row := a.row(i)
			if a.stats.load(row, &stats); !yield(a.site(row), &stats) {
				return
			}
		}
	}
}

// Delete removes the contexts for which drop returns true.
func (a *Allocations[F]) Delete(drop func(HeapSite, *HeapStats) bool) {
	var stats HeapStats
	a.keepIf(func(row int) bool {
		a.stats.load(row, &stats)
		return !drop(a.site(row), &stats)
	})
}

func (a *Allocations[F]) keepIf(keep func(row int) bool) {
	rows := make([]uint32, 0, a.Len())
	for row := range a.stacks {
		if keep(row) {
			rows = append(rows, uint32(row))
		}
	}
	if len(rows) < a.Len() {
		a.stacks, a.owners, a.rows, a.sorted = pick(a.stacks, rows), pick(a.owners, rows), nil, false
		a.stats.keep(rows)
	}
}

// pick moves the elements at rising indexes to the front, and zeroes the rest. Indexes beyond the end are left out.
func pick[S ~[]T, T any](list S, indexes []uint32) S {
	n, _ := slices.BinarySearch(indexes, uint32(len(list)))
	for i, index := range indexes[:n] {
		list[i] = list[index]
	}
	clear(list[n:])
	return list[:n]
}

// graft copies the contexts of other beside these, and returns what that adds to the numbers of its stacks.
func (a *Allocations[F]) graft(other *Allocations[F]) StackID {
	shift := a.tree.graft(&other.tree)
	for row := range other.stacks {
		site := other.site(row)
		a.appendSite(HeapSite{site.Stack + shift, site.Owner})
	}
	a.stats.appendAll(&other.stats)
	a.rows, a.sorted = nil, false
	return shift
}

// crowded reports whether repeats may fill half the rows. Sorting only then keeps a series of merges linear.
func (a *Allocations[F]) crowded() bool { return a.Len() >= 2*a.distinct }

// sort keeps the other stacks too, and gives them their new numbers.
func (a *Allocations[F]) sort(others []StackID) {
	a.tree.sort(a.stacks, others)
	a.sortRows()
}

// sortRows adds up the rows of one context.
func (a *Allocations[F]) sortRows() {
	starts := make([]uint32, len(a.tree.nodes)+1)
	if a.orderRows(starts); a.distinct < a.Len() {
		var repeats [][2]uint32
		gone, first := make([]bool, a.Len()), a.order[0]
		for _, row := range a.order[1:] {
			if gone[row] = a.site(int(first)) == a.site(int(row)); gone[row] {
				repeats = append(repeats, [2]uint32{first, row})
			} else {
				first = row
			}
		}
		a.stats.addRows(repeats)
		a.keepIf(func(row int) bool { return !gone[row] })
		clear(starts)
		a.orderRows(starts)
	}
	a.rows, a.sorted = nil, true
}

// orderRows is a counting sort. It takes a zero for each stack, and counts the distinct ones.
func (a *Allocations[F]) orderRows(starts []uint32) {
	for _, stack := range a.stacks {
		starts[stack]++
	}
	var sum, distinct uint32
	for stack, n := range starts {
		starts[stack], sum, distinct = sum, sum+n, distinct+min(n, 1)
	}
	a.order, a.distinct = slices.Grow(a.order[:0], a.Len())[:a.Len()], int(distinct)
	for row, stack := range a.stacks {
		a.order[starts[stack]] = uint32(row)
		starts[stack]++
	}
	if len(a.owners) > 0 {
		slices.SortFunc(a.order, func(x, y uint32) int { return compareHeapSites(a.site(int(x)), a.site(int(y))) })
	}
}

func (a *Allocations[F]) empty() bool { return a.Len() == 0 }

func (a *Allocations[F]) mixes(*Map) error { return nil }

// merge serves the heap addresses; Heap has its own.
func (a *Allocations[F]) merge(m *Map) {
	switch other := any(&m.HeapAddresses).(*Allocations[F]); {
	case a.empty():
		*a = *other
	case !other.empty():
		if a.graft(other); a.crowded() {
			a.sort(nil)
		}
	}
}

// scale first adds up what merges have left, as the rounding would differ.
func (a *Allocations[F]) scale(scale func(uint64) uint64) {
	a.finalize(Choice{}, nil)
	a.scaleRows(scale)
}

func (a *Allocations[F]) scaleRows(scale func(uint64) uint64) {
	var stats HeapStats
	a.keepIf(func(row int) bool {
		a.stats.load(row, &stats)
		kept := stats.Scale(scale)
		a.stats.store(row, &stats)
		return kept
	})
}

func (a *Allocations[F]) finalize(Choice, *Losses) {
	if a.empty() {
		*a = Allocations[F]{}
	} else if !a.sorted {
		a.sort(nil)
	}
}

func (a *Allocations[F]) validate() error {
	if a.Len() != len(a.stats.known) {
		return fmt.Errorf("there are %d allocation contexts, but statistics of %d", a.Len(), len(a.stats.known))
	}
	for _, stack := range a.stacks {
		if err := a.tree.validateSite(stack); err != nil {
			return err
		}
	}
	return a.tree.validate()
}

func (a *Allocations[F]) weight() (sum uint64) {
	for row := range a.stacks {
		sum = Add(sum, a.stats.value(row, AllocCount))
	}
	return sum
}

func (a *Allocations[F]) renameFunctions(func(string) string) {}

func (a *Allocations[F]) deleteFunctions(func(string) bool) {}
