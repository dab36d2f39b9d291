package counts

import (
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/symbolmap"
)

// followPatches reconciles the code of a kernel with what it made of it at boot. The tables that list the places change from
// release to release, and do not say which were patched; the recording does.
func (r *Recorded) followPatches() {
	p := r.program
	for i := range r.Hits {
		r.Hits[i].Address = r.source(r.Hits[i].Address)
	}
	taken, passed := map[uint64]uint64{}, map[uint64]uint64{}
	for i := range r.Branches {
		b := &r.Branches[i]
		b.From, b.To = r.source(b.From), r.target(b.To)
		taken[b.From] = symbolmap.Add(taken[b.From], b.Count)
	}
	for i := range r.Ranges {
		code := &r.Ranges[i]
		code.Last = r.source(code.Last)
		code.First = min(r.target(code.First), code.Last)
		for _, address := range r.passedBy(*code) {
			passed[address] = symbolmap.Add(passed[address], code.Count)
		}
	}
	// A gap in the hardware's records passes a real call now and then.
	for address, n := range passed {
		if n > taken[address] {
			p.Text.SetNop(address)
		}
	}
	for _, part := range p.RangesIn(0, External-1) {
		for offset, shape := range p.Text.Shapes(part.Start, part.End) {
			if address := part.Start + uint64(offset); program.KindOf(shape) == insn.Call && taken[address] == 0 && p.CallsFtrace(address) {
				p.Text.SetNop(address)
			}
		}
	}
}

// passedBy returns the calls and jumps that a range runs over, or none if no patch explains the range.
func (r *Recorded) passedBy(code Range) (sites []uint64) {
	text := r.program.Text
	if text.Kind(code.First) == insn.Invalid || text.Kind(code.Last) == insn.Invalid {
		return nil
	}
	for offset, shape := range text.Shapes(code.First, code.Last) {
		if address := code.First + uint64(offset); program.KindOf(shape) >= insn.Jump {
			if !r.program.MayBecomeNop(address) {
				return nil
			}
			sites = append(sites, address)
		}
	}
	return sites
}

// source returns the instruction of the file for one that a kernel may have patched in.
func (r *Recorded) source(address uint64) uint64 {
	if start, _, found := r.program.Text.PatchAround(address); found {
		return start
	}
	return address
}

// target is source for an address that is branched to. Within a patch that is the padding after a call.
func (r *Recorded) target(address uint64) uint64 {
	if _, end, found := r.program.Text.PatchAround(address); found {
		return end
	}
	return address
}

func (r *Recorded) followPatchesIn(stack *Stack) {
	for i, frame := range stack.Frames {
		if stack.Frames[i] = r.target(frame); i == 0 {
			stack.Frames[i] = r.source(frame)
		}
	}
	for i, jump := range stack.Jumps {
		stack.Jumps[i].From, stack.Jumps[i].To = r.source(jump.From), r.target(jump.To)
	}
}
