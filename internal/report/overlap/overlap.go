// Package overlap measures how far two profiles agree, by the definitions of llvm-profdata overlap.
// Shares and similarities run from 0 to 1.
package overlap

import "errors"

// The errors for a profile whose counts add up to zero, which has no shares to compare.
var (
	ErrZeroBase = errors.New("all counts of the first profile are zero; profile a run that does some work")
	ErrZeroTest = errors.New("all counts of the second profile are zero; profile a run that does some work")
)

// Sets counts things by the profiles that have them.
type Sets struct{ Both, BaseOnly, TestOnly uint64 }

// Overlap is the share of things in both profiles among those in either.
func (s Sets) Overlap() float64 { return Share(s.Both, s.Both+s.BaseOnly+s.TestOnly) }

// Add counts n things.
func (s *Sets) Add(inBase, inTest bool, n uint64) {
	switch {
	case inBase && inTest:
		s.Both += n
	case inBase:
		s.BaseOnly += n
	case inTest:
		s.TestOnly += n
	}
}

func (s *Sets) join(other Sets) {
	*s = Sets{s.Both + other.Both, s.BaseOnly + other.BaseOnly, s.TestOnly + other.TestOnly}
}

// Share returns part/whole, or zero if whole is zero.
func Share[T uint64 | float64](part, whole T) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Presence says which profiles have a function.
type Presence uint8

// The ways in which a function can be present.
const (
	InBoth Presence = iota
	InBase
	InTest
	// Mismatched is an instrumented function of the test profile that has another hash or layout in the base.
	Mismatched
)
