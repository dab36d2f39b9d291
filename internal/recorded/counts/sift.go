package counts

import (
	"fmt"
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Fate is what becomes of a hit, a range or a branch.
type Fate int

// The fates. Only the first two are kept.
const (
	Attributed Fate = iota
	Undescribed
	Written // for those of the first two that stay addresses
	Elsewhere
	inStub
	offInstruction
	impossible
	repeated
	withItsStack
	fates
)

var outcomes = [fates]string{
	"attributed", "in code without debug information", "written", "in other binaries", "in library stubs",
	"dropped: not at an instruction", "dropped: passing a call, jump or return", "dropped: repeated entry", "dropped with their call stacks",
}

// Tally counts things by their fate.
type Tally [fates]uint64

// add counts a fate, and reports whether the item is to be dropped.
func (t *Tally) add(f Fate, n uint64) bool {
	t[f] = symbolmap.Add(t[f], n)
	return f > Undescribed || n == 0
}

// KeepOnly says that calling contexts used only so many of the sound items.
func (t *Tally) KeepOnly(used uint64) {
	kept := min(t[Attributed], used-min(used, t[Undescribed]))
	t[Attributed], t[withItsStack] = kept, t[Attributed]-kept
}

// MarkWritten says that the sound items needed no debug information.
func (t *Tally) MarkWritten() {
	t[Written], t[Attributed], t[Undescribed] = symbolmap.Add(t[Attributed], t[Undescribed]), 0, 0
}

// Total returns the number of all items.
func (t *Tally) Total() (sum uint64) {
	for _, n := range t {
		sum = symbolmap.Add(sum, n)
	}
	return sum
}

// Report passes the tallies on to the summary.
func (r *Recorded) Report(env *plugins.Env) {
	for f := range fates {
		report(env, f, r.Tallies.Hits[f], r.Tallies.Ranges[f], r.Tallies.Branches[f])
	}
}

// ReportWhole gives one fate to all that was recorded of a binary.
func ReportWhole(env *plugins.Env, b *symbolmap.Binary, withBranches bool, f Fate) {
	hits, ranges, branches := b.Totals()
	if withBranches {
		hits = 0
	}
	report(env, f, hits, ranges, branches)
}

// report follows the samples that the reader counted further, if there are no branch stacks.
func report(env *plugins.Env, f Fate, hits, ranges, branches uint64) {
	env.Tally("counted samples", outcomes[f], hits)
	env.Tally("ranges", outcomes[f], ranges)
	env.Tally("branches", outcomes[f], branches)
}

// Deciding returns the tally that shows how well the program fits, and what it counts.
func (r *Recorded) Deciding() (*Tally, string) {
	if r.Tallies.Hits.Total() > 0 {
		return &r.Tallies.Hits, "samples"
	}
	return &r.Tallies.Ranges, "ranges"
}

// Interrupts and gaps in the hardware's records spoil a few ranges in a hundred; another build spoils most.
const (
	suspectShare  = 0.1
	hopelessShare = 0.5
)

// Sift drops what cannot have happened in the loaded program, and tallies everything.
// It warns, or fails, if so much is dropped that the program is probably another build.
func (r *Recorded) Sift(env *plugins.Env) error {
	text, doubled := r.program.Text, map[Branch]uint64{}
	r.Hits = slices.DeleteFunc(r.Hits, func(hit Hit) bool { return r.Tallies.Hits.add(r.fateAt(hit.Address), hit.Count) })
	r.Ranges = slices.DeleteFunc(r.Ranges, func(code Range) bool {
		f := r.fateAt(code.First)
		switch {
		case f > Undescribed:
		case text.Kind(code.Last) == insn.Invalid:
			f = offInstruction
		case !text.FallsThrough(code.First, code.Last):
			f = impossible
			doubled[Branch{From: code.Last, To: code.First}] += code.Count
		}
		return r.Tallies.Ranges.add(f, code.Count)
	})
	r.dropDoubles(doubled)
	for i := range r.Branches {
		if b := &r.Branches[i]; text.Kind(b.From) == insn.Invalid {
			b.From = External
		}
	}
	r.Branches = slices.DeleteFunc(r.Branches, func(b Branch) bool { return r.Tallies.Branches.add(r.fateAt(b.To), b.Count) })

	t, unit := r.Deciding()
	bad, total := symbolmap.Add(t[offInstruction], t[impossible]), t.Total()
	misfit := fmt.Errorf("%s of the %s in %s do not fit its code, so it is probably not the build that ran; give the binary that was recorded, or record again",
		textio.Percent(bad, total), unit, r.program.Code.Path)
	if float64(bad) > hopelessShare*float64(total) {
		return misfit
	}
	if float64(bad) > suspectShare*float64(total) {
		env.Warnf("binary-mismatch", 1, "%v", misfit)
	}
	return nil
}

func (r *Recorded) fateAt(address uint64) Fate {
	switch text := r.program.Text; {
	case text.Kind(address) != insn.Invalid:
		if r.program.PartAt(address) == nil {
			return Undescribed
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
