package counts

import (
	"iter"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// stacksInRun is as many as are worth a goroutine's while.
const stacksInRun = 256

// placer turns places in a recording into addresses of the program.
type placer struct {
	*Recorded
	// own is the last binary that was the program, and other the last that was not.
	own, other *symbolmap.Binary
	addresser  objfile.Addresser
}

func (p *placer) address(in symbolmap.Address) uint64 {
	if address, found := p.addresser.InFirstSegment(in.Offset); found && in.Binary == p.own {
		return address
	}
	return p.rareAddress(in)
}

func (p *placer) rareAddress(in symbolmap.Address) uint64 {
	if !p.owns(in.Binary) {
		return External
	}
	return addressOf(&p.addresser, in.Offset)
}

func (p *placer) owns(b *symbolmap.Binary) bool {
	if b == nil || b == p.other || b == p.own {
		return b != nil && b == p.own
	}
	if a := p.addressers[b]; a != nil {
		p.own, p.addresser = b, *a
	} else {
		p.other = b
	}
	return b == p.own
}

// Stacks yields a recording's stacks with addresses of the program. It reuses the slices.
func (r *Recorded) Stacks(recording *symbolmap.Addresses) iter.Seq[Stack] {
	return r.placed(recording.Stacks())
}

// StackRuns is [Recorded.Stacks] in runs, which several goroutines may take at once.
func (r *Recorded) StackRuns(recording *symbolmap.Addresses) (runs []iter.Seq[Stack]) {
	for start, n := 0, recording.NumStacks(); start < n; start += stacksInRun {
		runs = append(runs, r.placed(recording.StacksBetween(start, min(start+stacksInRun, n))))
	}
	return runs
}

func (r *Recorded) placed(stacks iter.Seq2[symbolmap.Stack, uint64]) iter.Seq[Stack] {
	return func(yield func(Stack) bool) {
		var stack Stack
		p := placer{Recorded: r}
		for recorded, n := range stacks {
			if p.place(&recorded, &stack); r.kernel {
				r.followPatchesIn(&stack)
			}
			if stack.Count = n; !yield(stack) {
				return
			}
		}
	}
}

func (p *placer) place(recorded *symbolmap.Stack, into *Stack) {
	frames := slices.Grow(into.Frames[:0], len(recorded.Frames))[:len(recorded.Frames)]
	for i, frame := range recorded.Frames {
		frames[i] = p.address(frame)
	}
	jumps := slices.Grow(into.Jumps[:0], len(recorded.Jumps))[:len(recorded.Jumps)]
	for i := range recorded.Jumps {
		jump := &recorded.Jumps[i]
		from, nearFrom := p.addresser.InFirstSegment(jump.From.Offset)
		to, nearTo := p.addresser.InFirstSegment(jump.To.Offset)
		if !nearFrom || !nearTo || jump.From.Binary != p.own || jump.To.Binary != p.own {
			from, to = p.rareAddress(jump.From), p.rareAddress(jump.To)
		}
		jumps[i] = Branch{From: from, To: to}
	}
	into.Frames, into.Jumps = frames, jumps
}

// DropStacks lets go of the recording. After it, its stacks are all outside the program.
func (r *Recorded) DropStacks() { r.addressers = nil }

// WantStacks marks the code of all call stacks, and returns how many of the branches into the program come with one.
func (r *Recorded) WantStacks(recording *symbolmap.Addresses) (branches uint64) {
	type part struct {
		placer
		wishes   *program.Wishes
		last     []symbolmap.Address
		branches uint64
	}
	for _, p := range parallel.Parts(recording.NumStacks(), stacksInRun, func(p *part, start, end int) {
		if p.wishes == nil {
			p.Recorded, p.wishes = r, r.program.NewWishes()
		}
		for stack, n := range recording.StacksBetween(start, end) {
			for i, frame := range stack.Frames {
				// Neighbouring stacks share most of their outer frames.
				if j := i + len(p.last) - len(stack.Frames); j > 0 && i > 0 && p.last[j] == frame {
					continue
				}
				if address := p.wishes.Want(p.address(frame)); address != External && i > 0 {
					p.wishes.Want(address - 1) // a call may be the last instruction of its function
				}
			}
			p.last = append(p.last[:0], stack.Frames...)
			var jumps uint64
			for i := range stack.Jumps {
				if b := stack.Jumps[i].To.Binary; b == p.own && b != nil || p.owns(b) {
					jumps++
				}
			}
			p.branches = symbolmap.Add(p.branches, symbolmap.Multiply(jumps, n))
		}
	}) {
		p.wishes.Grant()
		branches = symbolmap.Add(branches, p.branches)
	}
	return branches
}
