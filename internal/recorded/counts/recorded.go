package counts

import (
	"iter"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// Recorded is what a recording says about one program. It has address counts, or else ranges and branches.
type Recorded struct {
	Hits     []Hit
	Ranges   []Range
	Branches []Branch
	// Tallies is filled by [Recorded.Validate].
	Tallies struct{ Hits, Ranges, Branches Tally }
	// KeptMisfits counts the ranges that the code rules out, and that stay after [Recorded.Trust].
	KeptMisfits uint64

	// notTaken counts the conditional branches that fell through, where lone branches include those.
	notTaken map[uint64]uint64
	program  *program.Program
	kind     Kind
	trusted  bool
	far      farCounts
	// kernel says that the program patches its own code.
	kernel bool
	// addressers turn the offsets of each recorded name of the program into addresses.
	addressers map[*symbolmap.Binary]*objfile.Addresser
}

// addressOf takes a nil addresser for another binary.
func addressOf(a *objfile.Addresser, offset uint64) uint64 {
	if a != nil {
		if address, found := a.Address(offset); found {
			return address
		}
	}
	return External
}

// Gather turns the offsets of binaries that are all p into addresses, and marks their code as wanted.
func Gather(p *program.Program, binaries []*symbolmap.Binary, kind Kind) (*Recorded, error) {
	r := &Recorded{program: p, kind: kind, notTaken: map[uint64]uint64{}, addressers: map[*symbolmap.Binary]*objfile.Addresser{}}
	r.kernel = p.Code.Relocatable || p.Code.Has(".altinstructions")
	for _, b := range binaries {
		r.kernel = r.kernel || b.ID().Origin == symbolmap.KernelText || b.ID().Origin == symbolmap.KernelStext
		var err error
		if r.addressers[b], err = p.Code.Addresser(b.ID().Origin, p.SymbolFile()); err != nil {
			return nil, err
		}
		a := r.addressers[b]
		want := func(offset uint64) uint64 {
			address := addressOf(a, offset)
			p.Want(address)
			return address
		}
		if !kind.HasBranches() {
			for offset, n := range b.Hits() {
				if r.isFar(b, offset) {
					r.far.hits = symbolmap.Add(r.far.hits, n)
				} else {
					r.Hits = append(r.Hits, Hit{want(offset), n})
				}
			}
			continue
		}
		r.gatherBranches(b)
		if kind == LoneBranches {
			for offset, n := range b.NotTaken() {
				address := want(offset)
				r.notTaken[address] = symbolmap.Add(r.notTaken[address], n)
			}
		}
	}
	return r, nil
}

func (r *Recorded) gatherBranches(b *symbolmap.Binary) {
	a, ranges, branches := r.addressers[b], r.program.NewWishes(), r.program.NewWishes()
	b.Totals() // sorts what is not settled, so that two goroutines may read it
	parallel.Do(func() {
		r.Ranges = list.Grow(r.Ranges, length(b.Ranges()))
		for code, n := range b.Ranges() {
			if r.isFar(b, code.First) && r.isFar(b, code.Last) {
				r.far.ranges = symbolmap.Add(r.far.ranges, n)
			} else {
				r.Ranges = append(r.Ranges, Range{ranges.Want(addressOf(a, code.First)), ranges.Want(addressOf(a, code.Last)), n})
			}
		}
	}, func() {
		all, earlier := list.Grow(r.Branches, length(b.Branches())), len(r.Branches)
		for branch, n := range b.Branches() {
			if from := branches.Want(addressOf(a, branch.From)); r.isFar(b, branch.To) {
				r.far.branches = symbolmap.Add(r.far.branches, n)
			} else {
				all = append(all, Branch{from, addressOf(a, branch.To), n})
			}
		}
		// Sources come in order, and targets in between would cost each of them a search.
		for _, branch := range all[earlier:] {
			branches.Want(branch.To)
		}
		r.Branches = all
	})
	ranges.Grant()
	branches.Grant()
}

func length[K any](items iter.Seq2[K, uint64]) (n int) {
	for range items {
		n++
	}
	return n
}
