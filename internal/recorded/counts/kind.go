package counts

import (
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// Kind is what a recording is counted by.
type Kind int

// The kinds, from the weakest.
const (
	// AddressCounts has only the sampled instructions.
	AddressCounts Kind = iota
	// LoneBranches has taken branches and no ranges: each branch stack had one entry, as with Arm SPE.
	LoneBranches
	// BranchStacks has ranges and branches.
	BranchStacks
	// MixedBranches is recordings of the last two kinds, merged.
	MixedBranches
)

// KindOf decides for a whole recording, so that the counts of all its binaries are on one scale.
func KindOf(recording *symbolmap.Addresses) Kind {
	kind := AddressCounts
	for b := range recording.Binaries() {
		switch _, ranges, branches := b.Totals(); {
		case ranges > 0 && slices.ContainsFunc(slices.Collect(recording.Events()), func(e symbolmap.Event) bool { return e.Counted && e.LoneBranches }):
			return MixedBranches
		case ranges > 0:
			return BranchStacks
		case branches > 0 || hasNotTaken(b):
			kind = LoneBranches
		}
	}
	return kind
}

func hasNotTaken(b *symbolmap.Binary) bool {
	for range b.NotTaken() {
		return true
	}
	return false
}

// HasBranches reports whether branches are counted, and the sampled instructions not.
func (k Kind) HasBranches() bool { return k != AddressCounts }
