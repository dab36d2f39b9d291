package counts

import (
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/symbolmap"
)

// InPrologueOrEpilogue reports whether the frame pointer may still, or again, be the caller's.
func InPrologueOrEpilogue(p *program.Program, address uint64) bool {
	text := p.Text
	if address == External || text.Kind(address) == insn.Invalid {
		return false
	}
	if part := p.RangeAt(address); part != nil {
		if previous, _ := text.Previous(address); address == part.Start || previous == part.Start {
			return true
		}
	}
	next := address + program.SizeOf(text.Shapes(address, address+1)[0])
	return text.Kind(address) == insn.Return || text.Kind(next) == insn.Return
}

// DropPrologues takes back the ranges and branches of the samples that were taken in a prologue or an epilogue.
// It needs [Recorded.WantStacks] before the program is loaded, and [Recorded.Validate] after.
func (r *Recorded) DropPrologues(recording *symbolmap.Addresses) {
	ranges, branches := map[[2]uint64]uint64{}, map[[2]uint64]uint64{}
	add := func(to map[[2]uint64]uint64, a, b, n uint64) {
		to[[2]uint64{a, b}] = symbolmap.Add(to[[2]uint64{a, b}], n)
	}
	for s := range r.Stacks(recording) {
		if len(s.Frames) == 0 || !InPrologueOrEpilogue(r.program, s.Frames[0]) {
			continue
		}
		for i, jump := range s.Jumps {
			if i > 0 {
				add(ranges, jump.To, s.Jumps[i-1].From, s.Count)
			}
			if r.program.Text.Kind(jump.From) == insn.Invalid {
				jump.From = External
			}
			add(branches, jump.From, jump.To, s.Count)
		}
	}
	takeBack := func(from map[[2]uint64]uint64, key [2]uint64, count *uint64, t *Tally, at uint64) {
		if n := min(from[key], *count); n > 0 {
			from[key], *count = from[key]-n, *count-n
			o := r.outcomeAt(at)
			t[o] -= min(t[o], n)
			t.add(withItsStack, n)
		}
	}
	for i := range r.Ranges {
		code := &r.Ranges[i]
		takeBack(ranges, [2]uint64{code.First, code.Last}, &code.Count, &r.Tallies.Ranges, code.First)
	}
	for i := range r.Branches {
		b := &r.Branches[i]
		takeBack(branches, [2]uint64{b.From, b.To}, &b.Count, &r.Tallies.Branches, b.To)
	}
	r.Ranges = slices.DeleteFunc(r.Ranges, func(code Range) bool { return code.Count == 0 })
	r.Branches = slices.DeleteFunc(r.Branches, func(b Branch) bool { return b.Count == 0 })
}
