package symbolmap

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// BinaryID says which file a set of offsets belongs to.
type BinaryID struct {
	// Path is the file's name where it ran. With no path and no build id, it is whichever binary the user gives.
	Path string
	// BuildID is in lower-case hexadecimal, or empty if it is not known.
	BuildID string
	Origin  Origin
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
	id                     BinaryID
	index                  int
	hits, ranges, branches pairCounts
}

// Range is code that ran straight through, from the first byte of one instruction to that of another.
type Range struct{ First, Last uint64 }

// Branch is a taken branch that lands in a binary.
type Branch struct{ From, To uint64 }

// External is the From of a branch that comes from outside the binary.
const External uint64 = math.MaxUint64

// ID returns the binary's identity.
func (b *Binary) ID() BinaryID { return b.id }

// AddHit counts n samples at an instruction.
func (b *Binary) AddHit(offset, n uint64) { b.hits.add(offset, 0, n) }

// AddRange counts n executions of a range, which must not run backwards.
func (b *Binary) AddRange(r Range, n uint64) { b.ranges.add(r.First, r.Last, n) }

// AddBranch counts a branch taken n times.
func (b *Binary) AddBranch(branch Branch, n uint64) { b.branches.add(branch.From, branch.To, n) }

// Hits yields the samples by offset.
func (b *Binary) Hits() iter.Seq2[uint64, uint64] {
	return pairsAs(&b.hits, func(offset, _ uint64) uint64 { return offset })
}

// Ranges yields the ranges and their counts, in order.
func (b *Binary) Ranges() iter.Seq2[Range, uint64] {
	return pairsAs(&b.ranges, func(first, last uint64) Range { return Range{first, last} })
}

// Branches yields the branches and their counts, by source, then target.
func (b *Binary) Branches() iter.Seq2[Branch, uint64] {
	return pairsAs(&b.branches, func(from, to uint64) Branch { return Branch{from, to} })
}

// Totals returns the sums of the counts of hits, ranges and branches.
func (b *Binary) Totals() (hits, ranges, branches uint64) {
	return b.hits.total(), b.ranges.total(), b.branches.total()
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
	if last := len(p.sorted) - 1; last < 0 || comparePairs(p.sorted[last], item) < 0 {
		p.sorted = append(p.sorted, item)
		return
	}
	if len(p.appended) == cap(p.appended) {
		// append grows a long slice by only a quarter, which copies it five times over.
		p.appended = slices.Grow(p.appended, len(p.appended))
	}
	p.appended = append(p.appended, item)
	if len(p.appended) > max(len(p.sorted), 1<<18) {
		p.compact()
	}
}

func (p *pairCounts) compact() {
	if len(p.appended) > 0 {
		room := make([]pairCount, len(p.sorted)+len(p.appended))
		sortPairs(p.appended, room)
		p.sorted, p.appended = mergePairs(room, p.sorted, p.appended), nil
	}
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
