package counts

import (
	"cmp"
	"slices"
	"sort"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// followPatches reconciles the code of a kernel with what it made of it at boot. The tables that list the places change from
// release to release, and do not say which were patched; the recording does.
func (r *Recorded) followPatches() {
	p := r.program
	for i := range r.Hits {
		r.Hits[i].Address = r.source(r.Hits[i].Address)
	}
	var sources []Branch
	passed := map[uint64]uint64{}
	parallel.Do(func() {
		for i := range r.Branches {
			b := &r.Branches[i]
			b.From, b.To = r.source(b.From), r.target(b.To)
		}
		bySource := func(a, b Branch) int { return cmp.Compare(a.From, b.From) }
		if sources = r.Branches; !slices.IsSortedFunc(sources, bySource) {
			sources = slices.SortedFunc(slices.Values(sources), bySource)
		}
	}, func() {
		for i := range r.Ranges {
			code := &r.Ranges[i]
			code.Last = r.source(code.Last)
			code.First = min(r.target(code.First), code.Last)
			for _, address := range r.passedBy(*code) {
				passed[address] = symbolmap.Add(passed[address], code.Count)
			}
		}
	})
	from := func(address uint64) []Branch {
		return sources[sort.Search(len(sources), func(i int) bool { return sources[i].From >= address }):]
	}
	// A gap in the hardware's records passes a real call now and then.
	for address, n := range passed {
		if _, taken := takenAt(from(address), address); n > taken {
			p.Text.SetNop(address)
		}
	}
	parts := p.RangesIn(0, External-1)
	for _, hooks := range parallel.Parts(len(parts), 256, func(hooks *[]uint64, start, end int) {
		rest := from(parts[start].Start)
		for _, part := range parts[start:end] {
			for offset, shape := range p.Text.Shapes(part.Start, part.End) {
				if program.KindOf(shape) != insn.Call {
					continue
				}
				address, taken := part.Start+uint64(offset), uint64(0)
				if rest, taken = takenAt(rest, address); taken == 0 && p.CallsFtrace(address) {
					*hooks = append(*hooks, address)
				}
			}
		}
	}) {
		for _, address := range *hooks {
			p.Text.SetNop(address)
		}
	}
}

// takenAt adds up the branches from an address, among some that are sorted by source, and returns those after them.
func takenAt(branches []Branch, address uint64) (rest []Branch, taken uint64) {
	for ; len(branches) > 0 && branches[0].From <= address; branches = branches[1:] {
		if branches[0].From == address {
			taken = symbolmap.Add(taken, branches[0].Count)
		}
	}
	return branches, taken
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
