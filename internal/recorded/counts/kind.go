package counts

import "github.com/profconv/profconv/symbolmap"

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
)

// KindOf decides for a whole recording, so that the counts of all its binaries are on one scale.
func KindOf(recording *symbolmap.Addresses) Kind {
	kind := AddressCounts
	for b := range recording.Binaries() {
		switch _, ranges, branches := b.Totals(); {
		case ranges > 0:
			return BranchStacks
		case branches > 0:
			kind = LoneBranches
		}
	}
	return kind
}

// HasBranches reports whether branches are counted, and the sampled instructions not.
func (k Kind) HasBranches() bool { return k != AddressCounts }
