package symbolmap

import (
	"cmp"
	"iter"
	"slices"
)

// HeapAddress is a frame of a raw heap profile: a place inside a call instruction.
type HeapAddress struct {
	Binary BinaryID
	Offset uint64
}

func (a HeapAddress) compare(b HeapAddress) int {
	return cmp.Or(compareBinaryIDs(a.Binary, b.Binary), cmp.Compare(a.Offset, b.Offset))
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
	return cmp.Or(cmp.Compare(a.Stack, b.Stack), cmp.Compare(a.Owner, b.Owner))
}

// Allocations holds statistics by allocation context. F is [HeapFrame] or [HeapAddress].
//
// Frames and stacks are known by number, so that a symbolizer or a writer handles each once, however many
// contexts share it. Merging, renaming and settling change the numbers. [Map.Settle] drops what no site uses,
// numbers the frames in their order, and numbers the stacks depth first from the outermost callers.
type Allocations[F heapFrame[F]] struct {
	tree  stackTree[F]
	sites []HeapSite
	stats statsTable // by the index of the site
	// rows is made when something is added, and dropped when the sites are sorted.
	rows   map[HeapSite]uint32
	sorted bool
}

// Len returns the number of allocation contexts.
func (a *Allocations[F]) Len() int { return len(a.sites) }

// Grow makes room for that many more contexts, for a reader that knows how many will come.
func (a *Allocations[F]) Grow(contexts int) {
	a.sites, a.tree.nodes = slices.Grow(a.sites, contexts), slices.Grow(a.tree.nodes, contexts)
	a.stats.known = slices.Grow(a.stats.known, contexts)
}

// Add merges statistics into those of a context. It keeps no reference to them.
func (a *Allocations[F]) Add(site HeapSite, stats *HeapStats) {
	if a.rows == nil {
		a.rows, a.sorted = indexOf(a.sites, uint32(0)), false
	}
	var sum HeapStats
	row, found := a.rows[site]
	if found {
		a.stats.load(int(row), &sum)
		sum.Add(stats)
	} else {
		row, a.sites = uint32(len(a.sites)), append(a.sites, site)
		a.rows[site] = row
		sum = *stats
		sum.Histogram = slices.Clone(stats.Histogram)
	}
	a.stats.store(int(row), &sum)
}

// All yields the contexts and their statistics, which must not be changed and are valid until the next.
// In a settled map they come by stack, then owner.
func (a *Allocations[F]) All() iter.Seq2[HeapSite, *HeapStats] {
	return func(yield func(HeapSite, *HeapStats) bool) {
		var stats HeapStats
		for row, site := range a.sites {
			if a.stats.load(row, &stats); !yield(site, &stats) {
				return
			}
		}
	}
}

// Delete removes the contexts for which drop returns true.
func (a *Allocations[F]) Delete(drop func(HeapSite, *HeapStats) bool) {
	a.keepIf(func(row int, stats *HeapStats) bool { return !drop(a.sites[row], stats) })
}

func (a *Allocations[F]) keepIf(keep func(row int, stats *HeapStats) bool) {
	var stats HeapStats
	rows := make([]int, 0, len(a.sites))
	for row := range a.sites {
		if a.stats.load(row, &stats); keep(row, &stats) {
			rows = append(rows, row)
		}
	}
	if len(rows) < len(a.sites) {
		a.keep(rows)
	}
}

// keep leaves the given rows, in that order.
func (a *Allocations[F]) keep(rows []int) {
	sites := make([]HeapSite, len(rows))
	for i, row := range rows {
		sites[i] = a.sites[row]
	}
	a.sites, a.rows, a.sorted = sites, nil, false
	a.stats.keep(rows)
}

// addAll adds the contexts of other with each frame and owner changed, and returns the new stacks by the old.
func (a *Allocations[F]) addAll(other *Allocations[F], frame func(F) F, owner func(uint64) uint64) []StackID {
	stacks := a.graft(&other.tree, frame)
	for site, stats := range other.All() {
		a.Add(HeapSite{stacks[site.Stack], owner(site.Owner)}, stats)
	}
	return stacks
}

func unchanged[T any](value T) T { return value }

// sort keeps the stacks of the other sites too, and returns the new stacks by the old.
func (a *Allocations[F]) sort(others iter.Seq[HeapSite]) []StackID {
	used := make([]bool, 1+len(a.tree.nodes))
	for _, site := range a.sites {
		used[site.Stack] = true
	}
	for site := range others {
		used[site.Stack] = true
	}
	stacks := a.tree.sort(used)
	rows := make([]int, len(a.sites))
	for row := range rows {
		rows[row], a.sites[row].Stack = row, stacks[a.sites[row].Stack]
	}
	slices.SortFunc(rows, func(x, y int) int { return compareHeapSites(a.sites[x], a.sites[y]) })
	a.keep(rows)
	a.sorted = true
	return stacks
}

func (a *Allocations[F]) empty() bool { return len(a.sites) == 0 }

func (a *Allocations[F]) mixes(*Map) error { return nil }

// merge serves the heap addresses; Heap has its own.
func (a *Allocations[F]) merge(m *Map) {
	if other := any(&m.HeapAddresses).(*Allocations[F]); a.empty() {
		*a = *other
	} else {
		a.addAll(other, unchanged, unchanged)
	}
}

func (a *Allocations[F]) scale(scale func(uint64) uint64) {
	a.keepIf(func(row int, stats *HeapStats) bool {
		kept := stats.scale(scale)
		a.stats.store(row, stats)
		return kept
	})
}

func (a *Allocations[F]) finalize(Choice, *Losses) {
	if a.empty() {
		*a = Allocations[F]{}
	} else if !a.sorted {
		a.sort(slices.Values[[]HeapSite](nil))
	}
}

func (a *Allocations[F]) validate() error {
	for _, site := range a.sites {
		if err := a.tree.validateSite(site); err != nil {
			return err
		}
	}
	return a.tree.validate()
}

func (a *Allocations[F]) weight() (sum uint64) {
	for row := range a.sites {
		sum = Add(sum, a.stats.value(row, AllocCount))
	}
	return sum
}

func (a *Allocations[F]) renameFunctions(func(string) string) {}

func (a *Allocations[F]) deleteFunctions(func(string) bool) {}
