package counts

import (
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Outcome is what becomes of an address count, a range or a branch.
type Outcome int

// The outcomes. Only the first two are kept.
const (
	Attributed Outcome = iota
	NoDebugInfo
	Written // for those of the first two that stay addresses
	Elsewhere
	inStub
	offInstruction
	impossible
	repeated
	withItsStack
	outcomes
)

var outcomeNames = [outcomes]string{
	"attributed", "in code without debug information", "written", "in other binaries", "in library stubs",
	"dropped: not at an instruction", "dropped: passing a call, jump or return", "dropped: repeated entry", "dropped with their call stacks",
}

// Tally counts things by their outcome.
type Tally [outcomes]uint64

// add counts an outcome, and reports whether the item is to be dropped.
func (t *Tally) add(o Outcome, n uint64) bool {
	t[o] = symbolmap.Add(t[o], n)
	return o > NoDebugInfo || n == 0
}

// KeepOnly says that calling contexts used only so many of the sound items.
func (t *Tally) KeepOnly(used uint64) {
	kept := min(t[Attributed], used-min(used, t[NoDebugInfo]))
	t[Attributed], t[withItsStack] = kept, t[Attributed]-kept
}

// MarkWritten says that the sound items needed no debug information.
func (t *Tally) MarkWritten() {
	t[Written], t[Attributed], t[NoDebugInfo] = symbolmap.Add(t[Attributed], t[NoDebugInfo]), 0, 0
}

// Misfits returns the number of items that the code rules out.
func (t *Tally) Misfits() uint64 { return symbolmap.Add(t[offInstruction], t[impossible]) }

// Total returns the number of all items.
func (t *Tally) Total() (sum uint64) {
	for _, n := range t {
		sum = symbolmap.Add(sum, n)
	}
	return sum
}

// Report passes the tallies on to the summary.
func (r *Recorded) Report(env *plugins.Env) {
	for o := range outcomes {
		report(env, o, r.Tallies.Hits[o], r.Tallies.Ranges[o], r.Tallies.Branches[o])
	}
}

// ReportWhole gives one outcome to all that was recorded of a binary.
func ReportWhole(env *plugins.Env, b *symbolmap.Binary, kind Kind, o Outcome) {
	hits, ranges, branches := b.Totals()
	if kind.HasBranches() {
		hits = 0
	}
	report(env, o, hits, ranges, branches)
}

// report follows the samples that the reader counted further, if there are no branch stacks.
func report(env *plugins.Env, o Outcome, hits, ranges, branches uint64) {
	env.Tally("counted samples", outcomeNames[o], hits)
	env.Tally("ranges", outcomeNames[o], ranges)
	env.Tally("branches", outcomeNames[o], branches)
}

// Deciding returns the tally that shows how well the program fits, and what it counts.
func (r *Recorded) Deciding() (*Tally, string) {
	switch r.kind {
	case AddressCounts:
		return &r.Tallies.Hits, "samples"
	case LoneBranches:
		return &r.Tallies.Branches, "branches"
	}
	return &r.Tallies.Ranges, "ranges"
}

// Validate drops what cannot have happened in the loaded program, and tallies everything. Lone branches then get their ranges.
// The verdict on the tallies is that of package pairing, which calls it.
func (r *Recorded) Validate() {
	if r.kernel {
		r.followPatches()
	}
	var doubled map[Branch]uint64
	fromOutside, outcomes := make([]bool, len(r.Branches)), make([]uint8, len(r.Branches))
	parallel.Do(func() {
		r.Hits = slices.DeleteFunc(r.Hits, func(hit Hit) bool { return r.Tallies.Hits.add(r.outcomeAt(hit.Address), hit.Count) })
		doubled = r.validateRanges()
	}, func() {
		for i, b := range r.Branches {
			fromOutside[i], outcomes[i] = r.program.Text.Kind(b.From) == insn.Invalid, uint8(r.outcomeAt(b.To))
		}
	})
	r.dropDoubles(doubled)
	kept := r.Branches[:0]
	for i, b := range r.Branches {
		if fromOutside[i] {
			b.From = External
		}
		if !r.Tallies.Branches.add(Outcome(outcomes[i]), b.Count) {
			kept = append(kept, b)
		}
	}
	r.Branches = kept
	r.tallyFar()
	if r.kind == LoneBranches || r.kind == MixedBranches {
		r.deriveRanges()
	}
}

// validateRanges returns the impossible ones, as the branches from their ends to their starts.
func (r *Recorded) validateRanges() map[Branch]uint64 {
	text, doubled := r.program.Text, map[Branch]uint64{}
	r.Ranges = slices.DeleteFunc(r.Ranges, func(code Range) bool {
		o := r.outcomeAt(code.First)
		switch {
		case o > NoDebugInfo:
		case text.Kind(code.Last) == insn.Invalid:
			o = offInstruction
		case !text.FallsThrough(code.First, code.Last):
			o = impossible
		}
		if r.trusted && (o == offInstruction || o == impossible) && r.touchesFunction(code) {
			o, r.KeptMisfits = Attributed, symbolmap.Add(r.KeptMisfits, code.Count)
		} else if o == impossible {
			doubled[Branch{From: code.Last, To: code.First}] += code.Count
		}
		return r.Tallies.Ranges.add(o, code.Count)
	})
	return doubled
}

func (r *Recorded) outcomeAt(address uint64) Outcome {
	switch text := r.program.Text; {
	case text.Kind(address) != insn.Invalid:
		if r.program.RangeAt(address) == nil {
			return NoDebugInfo
		}
		return Attributed
	case !text.Contains(address) && r.program.Code.InCode(address):
		return inStub
	}
	return offInstruction
}

// dropDoubles undoes entries that the hardware recorded twice. To the reader a backward one looks like a loop;
// here it has shown as an impossible range from the branch's target to its source.
func (r *Recorded) dropDoubles(doubled map[Branch]uint64) {
	for i := 0; i < len(r.Branches) && len(doubled) > 0; i++ {
		b := &r.Branches[i]
		key := Branch{From: b.From, To: b.To}
		if n := min(doubled[key], b.Count); n > 0 {
			b.Count, doubled[key] = b.Count-n, doubled[key]-n
			r.Tallies.Branches.add(repeated, n)
		}
	}
}
