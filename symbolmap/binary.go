package symbolmap

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
)

// BinaryID says which file a set of offsets belongs to.
type BinaryID struct {
	// Path is the file's name where it ran. With no path and no build id, it is whichever binary the user gives.
	Path string
	// BuildID is in lower-case hexadecimal, or empty if it is not known.
	BuildID string
	Origin  Origin
}

func compareBinaryIDs(a, b BinaryID) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.BuildID, b.BuildID), cmp.Compare(a.Origin, b.Origin))
}

func (id BinaryID) validate() error {
	if !validBuildID(id.BuildID) {
		return fmt.Errorf("the build id %q of %q is not in lower-case hexadecimal", id.BuildID, id.Path)
	}
	if id.Origin > KernelStext {
		return fmt.Errorf("the offsets in %q have the unknown origin %d", id.Path, id.Origin)
	}
	return nil
}

func validBuildID(id string) bool {
	return len(id)%2 == 0 && strings.Trim(id, "0123456789abcdef") == ""
}

// Origin is the place that offsets count from.
type Origin uint8

// The origins of offsets. Use FileStart wherever the input allows it.
const (
	FileStart   Origin = iota // the first byte of the file
	AddressZero               // offsets are the addresses that the linker gave
	CodePage                  // the first page of the executable segment, as in llvm-profgen
	KernelText                // the symbol _text, which makes offsets independent of KASLR
	KernelStext               // the symbol _stext
)

// Binary holds what was recorded in one executable or library.
type Binary struct {
	id                              BinaryID
	index                           int
	addressCounts, ranges, branches pairCounts
	mispredicted, notTaken          pairCounts
}

func (b *Binary) tables() [5]*pairCounts {
	return [...]*pairCounts{&b.addressCounts, &b.ranges, &b.branches, &b.mispredicted, &b.notTaken}
}

// Range is code that ran straight through, from the first byte of one instruction to that of another.
type Range struct{ First, Last uint64 }

// Branch is a taken branch that lands in a binary.
type Branch struct{ From, To uint64 }

// External is the From of a branch that comes from outside the binary.
const External uint64 = math.MaxUint64

// FallThrough is the To of a mispredicted branch that was not taken.
const FallThrough uint64 = math.MaxUint64

// ID returns the binary's identity.
func (b *Binary) ID() BinaryID { return b.id }

// AddHit adds n to an address count: the samples at an instruction.
func (b *Binary) AddHit(offset, n uint64) { b.addressCounts.add(offset, 0, n) }

// AddRange counts n executions of a range, which must not run backwards.
func (b *Binary) AddRange(r Range, n uint64) { b.ranges.add(r.First, r.Last, n) }

// AddBranch counts a branch taken n times.
func (b *Binary) AddBranch(branch Branch, n uint64) { b.branches.add(branch.From, branch.To, n) }

// AddMispredicted says that n executions of a branch were mispredicted.
// They are also counted by [Binary.AddBranch], or with a To of [FallThrough] by [Binary.AddNotTaken].
func (b *Binary) AddMispredicted(branch Branch, n uint64) {
	b.mispredicted.add(branch.From, branch.To, n)
}

// AddNotTaken counts a conditional branch that fell through n times, where the hardware samples those, as Arm SPE does.
func (b *Binary) AddNotTaken(offset, n uint64) { b.notTaken.add(offset, 0, n) }

// Mispredicted yields the branches that were mispredicted and how often, by source, then target.
// After scaling, rounding may leave a count one above that of its branch.
func (b *Binary) Mispredicted() iter.Seq2[Branch, uint64] {
	return pairsAs(&b.mispredicted, func(from, to uint64) Branch { return Branch{from, to} })
}

// NotTaken yields the branches that fell through and how often, by offset.
func (b *Binary) NotTaken() iter.Seq2[uint64, uint64] {
	return pairsAs(&b.notTaken, func(offset, _ uint64) uint64 { return offset })
}

// Hits yields the address counts by offset.
func (b *Binary) Hits() iter.Seq2[uint64, uint64] {
	return pairsAs(&b.addressCounts, func(offset, _ uint64) uint64 { return offset })
}

// Ranges yields the ranges and their counts, in order.
func (b *Binary) Ranges() iter.Seq2[Range, uint64] {
	return pairsAs(&b.ranges, func(first, last uint64) Range { return Range{first, last} })
}

// Branches yields the branches and their counts, by source, then target.
func (b *Binary) Branches() iter.Seq2[Branch, uint64] {
	return pairsAs(&b.branches, func(from, to uint64) Branch { return Branch{from, to} })
}

// Totals returns the sums of the address counts, of the ranges and of the taken branches.
func (b *Binary) Totals() (hits, ranges, branches uint64) {
	return b.addressCounts.total(), b.ranges.total(), b.branches.total()
}

type pairCount struct{ a, b, n uint64 }

func comparePairs(x, y pairCount) int {
	if x.a != y.a {
		return cmp.Compare(x.a, y.a)
	}
	return cmp.Compare(x.b, y.b)
}

func addPairs(x *pairCount, y pairCount) { x.n = Add(x.n, y.n) }

// pairCounts sorts what was appended whenever that outgrows the sorted part, so its size follows the distinct keys.
type pairCounts struct{ sorted, appended []pairCount }

func (p *pairCounts) add(a, b, n uint64) {
	item := pairCount{a, b, n}
	if last := len(p.sorted) - 1; last < 0 || p.sorted[last].a < a || p.sorted[last].a == a && p.sorted[last].b < b {
		p.sorted = appendDoubling(p.sorted, item)
		return
	} else if end := &p.sorted[last]; end.a == a && end.b == b {
		addPairs(end, item)
		return
	}
	p.appended = appendDoubling(p.appended, item)
	if len(p.appended) > max(len(p.sorted), 1<<18) {
		p.compact()
	}
}

// appendDoubling doubles a full slice. append grows a long one by only a quarter, which copies it five times over.
func appendDoubling[T any](items []T, item T) []T {
	if len(items) == cap(items) {
		items = append(make([]T, 0, 2*len(items)+1), items...)
	}
	return append(items, item)
}

func (p *pairCounts) compact() {
	switch {
	case len(p.appended) == 0:
		return
	case len(p.appended) < len(p.sorted)/16: // too few to copy the rest for
		p.sorted = mergeSorted(p.sorted, sortAndCombine(p.appended, comparePairs, addPairs), comparePairs, addPairs)
	default:
		room := make([]pairCount, len(p.sorted)+len(p.appended))
		sortPairs(p.appended, room)
		p.sorted = mergePairs(room, p.sorted, p.appended)
	}
	p.appended = nil
}

func (p *pairCounts) merge(other *pairCounts) {
	other.compact()
	p.sorted = mergeSorted(p.sorted, other.sorted, comparePairs, addPairs)
}

func (p *pairCounts) scale(scale func(uint64) uint64) {
	p.compact()
	for i := range p.sorted {
		p.sorted[i].n = scale(p.sorted[i].n)
	}
	p.sorted = slices.DeleteFunc(p.sorted, func(item pairCount) bool { return item.n == 0 })
}

func (p *pairCounts) total() (sum uint64) {
	p.compact()
	for _, item := range p.sorted {
		sum = Add(sum, item.n)
	}
	return sum
}

func pairsAs[K any](p *pairCounts, key func(a, b uint64) K) iter.Seq2[K, uint64] {
	return func(yield func(K, uint64) bool) {
		p.compact()
		for _, item := range p.sorted {
			if !yield(key(item.a, item.b), item.n) {
				return
			}
		}
	}
}
