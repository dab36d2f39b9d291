package symbolize

import (
	"fmt"
	"slices"

	"github.com/profconv/profconv/converters/internal/counts"
	"github.com/profconv/profconv/internal/insn"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// fate is what becomes of a hit, a range or a branch.
type fate int

const (
	attributed fate = iota
	undescribed
	inStub
	offInstruction
	impossible
	repeated
	withItsStack
	fates
)

const noDebugInfo = "in code without debug information"

var outcomes = [fates]string{
	"attributed", noDebugInfo, "in library stubs",
	"dropped: not at an instruction", "dropped: passing a call, jump or return", "dropped: repeated entry", "dropped with their call stacks",
}

type tally [fates]uint64

// add counts a fate, and reports whether the item is to be dropped.
func (t *tally) add(f fate, n uint64) bool {
	t[f] = symbolmap.Add(t[f], n)
	return f > undescribed || n == 0
}

// keepOnly says that contexts used only so many of the sound items.
func (t *tally) keepOnly(used uint64) {
	kept := min(t[attributed], used-min(used, t[undescribed]))
	t[attributed], t[withItsStack] = kept, t[attributed]-kept
}

func (t *tally) total() (sum uint64) {
	for _, n := range t {
		sum = symbolmap.Add(sum, n)
	}
	return sum
}

func (c *conversion) fateAt(address uint64) fate {
	switch text := c.program.Text; {
	case text.Kind(address) != insn.Invalid:
		if c.program.PartAt(address) == nil {
			return undescribed
		}
		return attributed
	case address != counts.External && !text.Contains(address) && c.program.Code.InCode(address):
		return inStub
	}
	return offInstruction
}

// sift drops what cannot have happened in this binary, accounts for everything, and judges whether the binary fits.
func (c *conversion) sift(withBranches bool) error {
	hits, ranges, branches := &c.tallies.hits, &c.tallies.ranges, &c.tallies.branches
	text := c.program.Text
	doubled := map[counts.Branch]uint64{}
	c.hits = slices.DeleteFunc(c.hits, func(hit counts.Hit) bool { return hits.add(c.fateAt(hit.Address), hit.Count) })
	c.ranges = slices.DeleteFunc(c.ranges, func(r counts.Range) bool {
		f := c.fateAt(r.First)
		switch {
		case f > undescribed:
		case text.Kind(r.Last) == insn.Invalid:
			f = offInstruction
		case !text.FallsThrough(r.First, r.Last):
			f = impossible
			doubled[counts.Branch{From: r.Last, To: r.First}] += r.Count
		}
		return ranges.add(f, r.Count)
	})
	c.dropDoubles(doubled)
	c.branches = slices.DeleteFunc(c.branches, func(b counts.Branch) bool { return branches.add(c.fateAt(b.To), b.Count) })
	if withBranches {
		return c.judge(ranges, rangeUnit)
	}
	return c.judge(hits, "samples")
}

// dropDoubles undoes entries that the hardware recorded twice. To the reader a backward one looks like a loop;
// here it has shown as an impossible range from the branch's target to its source.
func (c *conversion) dropDoubles(doubled map[counts.Branch]uint64) {
	for i := 0; i < len(c.branches) && len(doubled) > 0; i++ {
		b := &c.branches[i]
		key := counts.Branch{From: b.From, To: b.To}
		n := min(doubled[key], b.Count)
		if n > 0 {
			b.Count, doubled[key] = b.Count-n, doubled[key]-n
			c.tallies.branches.add(repeated, n)
		}
	}
}

func (c *conversion) reportTallies() {
	for f, outcome := range outcomes {
		c.env.Tally(hitUnit, outcome, c.tallies.hits[f])
		c.env.Tally(rangeUnit, outcome, c.tallies.ranges[f])
		c.env.Tally(branchUnit, outcome, c.tallies.branches[f])
	}
}

// Interrupts and gaps in the hardware's records spoil a few ranges in a hundred; another build spoils most.
const (
	suspectShare     = 0.1
	hopelessShare    = 0.5
	undescribedShare = 0.1
)

func (c *conversion) judge(t *tally, unit string) error {
	p, total := c.program, t.total()
	bad := symbolmap.Add(t[offInstruction], t[impossible])
	misfit := fmt.Sprintf("%s of the %s in %s do not fit its code, so it is probably not the build that ran; give the binary that was recorded, or record again",
		textio.Percent(bad, total), unit, p.Code.Path)
	switch {
	case float64(bad) > hopelessShare*float64(total):
		return fmt.Errorf("%s", misfit)
	case t[attributed] == 0 && len(p.Missing) > 0:
		return nothingError{fmt.Errorf("%s: %w", p.Code.Path, p.Missing[0])}
	case t[attributed] == 0:
		return nothingError{fmt.Errorf("none of the %s %s in %s is in code with debug information; build all of it with -g, or record a longer run",
			textio.Number(total), unit, p.Code.Path)}
	case float64(bad) > suspectShare*float64(total):
		c.env.Warnf("binary-mismatch", 1, "%s", misfit)
	}
	if len(p.Missing) > 0 {
		c.env.Warnf("missing-split-dwarf", uint64(len(p.Missing)), "%s: %v", p.Code.Path, p.Missing[0])
	} else if float64(t[undescribed]) > undescribedShare*float64(total) {
		c.env.Warnf("no-debug-info", 1, "%s of the %s in %s are in code without debug information; build all of it with -g",
			textio.Percent(t[undescribed], total), unit, p.Code.Path)
	}
	return nil
}
