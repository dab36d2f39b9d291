package counts

import (
	"iter"
	"slices"

	"github.com/profconv/profconv/internal/binary/program"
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
	addressers map[*symbolmap.Binary]addresser
}

type addresser func(offset uint64) (uint64, bool)

func (a addresser) at(offset uint64) uint64 {
	if a != nil {
		if address, found := a(offset); found {
			return address
		}
	}
	return External
}

// Gather turns the offsets of binaries that are all p into addresses, and marks their code as wanted.
func Gather(p *program.Program, binaries []*symbolmap.Binary, kind Kind) (*Recorded, error) {
	r := &Recorded{program: p, kind: kind, notTaken: map[uint64]uint64{}, addressers: map[*symbolmap.Binary]addresser{}}
	r.kernel = p.Code.Relocatable || p.Code.Has(".altinstructions")
	for _, b := range binaries {
		r.kernel = r.kernel || b.ID().Origin == symbolmap.KernelText || b.ID().Origin == symbolmap.KernelStext
		var err error
		if r.addressers[b], err = p.Code.Addresser(b.ID().Origin, p.SymbolFile()); err != nil {
			return nil, err
		}
		a := r.addressers[b]
		want := func(offset uint64) uint64 {
			address := a.at(offset)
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
		r.Ranges = withRoom(r.Ranges, length(b.Ranges()))
		for code, n := range b.Ranges() {
			if r.isFar(b, code.First) && r.isFar(b, code.Last) {
				r.far.ranges = symbolmap.Add(r.far.ranges, n)
			} else {
				r.Ranges = append(r.Ranges, Range{ranges.Want(a.at(code.First)), ranges.Want(a.at(code.Last)), n})
			}
		}
	}, func() {
		all, earlier := withRoom(r.Branches, length(b.Branches())), len(r.Branches)
		for branch, n := range b.Branches() {
			if from := branches.Want(a.at(branch.From)); r.isFar(b, branch.To) {
				r.far.branches = symbolmap.Add(r.far.branches, n)
			} else {
				all = append(all, Branch{from, a.at(branch.To), n})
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

// withRoom is slices.Grow without the clearing of a first list.
func withRoom[T any](list []T, n int) []T {
	if list == nil {
		return make([]T, 0, n)
	}
	return slices.Grow(list, n)
}

func length[K any](items iter.Seq2[K, uint64]) (n int) {
	for range items {
		n++
	}
	return n
}

// Stacks yields a recording's stacks with addresses of the program. It reuses the slices.
func (r *Recorded) Stacks(recording *symbolmap.Addresses) iter.Seq[Stack] {
	return func(yield func(Stack) bool) {
		var (
			stack  Stack
			recent *symbolmap.Binary
			a      addresser
		)
		address := func(in symbolmap.Address) uint64 {
			if in.Binary != recent {
				recent, a = in.Binary, r.addressers[in.Binary]
			}
			return a.at(in.Offset)
		}
		for recorded, n := range recording.Stacks() {
			stack = Stack{Frames: stack.Frames[:0], Jumps: stack.Jumps[:0], Count: n}
			for _, frame := range recorded.Frames {
				stack.Frames = append(stack.Frames, address(frame))
			}
			for _, jump := range recorded.Jumps {
				stack.Jumps = append(stack.Jumps, Branch{From: address(jump.From), To: address(jump.To)})
			}
			if r.kernel {
				r.followPatchesIn(&stack)
			}
			if !yield(stack) {
				return
			}
		}
	}
}

// DropStacks lets go of the recording. After it, its stacks are all outside the program.
func (r *Recorded) DropStacks() { r.addressers = nil }

// WantStacks marks the code of all call stacks, and returns how many of the branches into the program come with one.
func (r *Recorded) WantStacks(recording *symbolmap.Addresses) (branches uint64) {
	var (
		last   []symbolmap.Address
		recent *symbolmap.Binary
		own    bool
	)
	for stack, n := range recording.Stacks() {
		for i, frame := range stack.Frames {
			// Neighbouring stacks share most of their outer frames.
			if j := i + len(last) - len(stack.Frames); j > 0 && i > 0 && last[j] == frame {
				continue
			}
			if address := r.addressers[frame.Binary].at(frame.Offset); address != External {
				if r.program.Want(address); i > 0 {
					r.program.Want(address - 1) // a call may be the last instruction of its function
				}
			}
		}
		last = append(last[:0], stack.Frames...)
		var jumps uint64
		for _, jump := range stack.Jumps {
			if jump.To.Binary != recent {
				recent, own = jump.To.Binary, r.addressers[jump.To.Binary] != nil
			}
			if own {
				jumps++
			}
		}
		branches = symbolmap.Add(branches, symbolmap.Multiply(jumps, n))
	}
	return branches
}
