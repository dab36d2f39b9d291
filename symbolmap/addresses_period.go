package symbolmap

import (
	"iter"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// Period returns how much of the counted event a count of 1 stands for, in the event's unit, or zero if that is not known.
func (a *Addresses) Period() uint64 { return a.period }

// SetPeriod says how much of the counted event a count of 1 stands for. It needs [Event.Periods] too.
//
// A reader of a recording with one fixed period counts each sample as 1, and sets that period.
// Where periods vary, it counts each sample as its period, and sets 1. Zero makes the counts add up with others as they are.
func (a *Addresses) SetPeriod(period uint64) { a.period = period }

// Versions yields a itself and, until [Addresses.Normalize], the recordings merged into it whose periods
// cannot be compared with its own: those of another event, or unknown ones. No other method sees those.
func (a *Addresses) Versions() iter.Seq[*Addresses] {
	versions := []*Addresses{a}
	for _, version := range a.apart {
		versions = append(versions, version)
	}
	slices.SortFunc(versions, func(x, y *Addresses) int { return strings.Compare(x.periodKind(), y.periodKind()) })
	return slices.Values(versions)
}

// Normalize makes a count of 1 stand for a sample of the mean period, and then adds up the versions.
// So counts are in proportion to periods, and still sum to about the number of samples.
// The counts of recordings that all have one fixed period do not change.
//
// It rounds, so it is for the end of a series of merges. Each remainder is carried to the next
// address, as most counts are too small to be rounded on their own.
func (a *Addresses) Normalize() {
	if mean := a.MeanPeriod(); mean == 0 {
		a.period = 0
	} else if mean != a.period {
		for table := range a.tables() {
			table.scale(carryingRatio(a.period, mean))
		}
		a.scaleStacks(carryingRatio(a.period, mean))
		a.period = mean
	}
	apart := a.apart
	a.apart = nil
	for _, version := range apart {
		version.Normalize()
		a.add(version)
		a.period = 0
	}
}

func carryingRatio(numerator, denominator uint64) func(uint64) uint64 {
	remainder := denominator / 2
	return func(n uint64) (scaled uint64) {
		high, low := bits.Mul64(n, numerator)
		low, carry := bits.Add64(low, remainder, 0)
		if high += carry; high >= denominator {
			return math.MaxUint64
		}
		scaled, remainder = bits.Div64(high, low, denominator)
		return scaled
	}
}

// MeanPeriod returns the mean period of the counted samples, or zero if the periods are not known.
func (a *Addresses) MeanPeriod() uint64 {
	var samples, periods uint64
	for _, event := range a.events {
		if event.Counted {
			samples, periods = Add(samples, event.Samples), Add(periods, event.Periods)
		}
	}
	if a.period == 0 || samples == 0 || periods == 0 {
		return 0
	}
	return max(Add(periods, samples/2)/samples, 1)
}

// periodKind is equal for recordings whose periods can be compared, and empty for unknown periods.
func (a *Addresses) periodKind() string {
	if a.MeanPeriod() == 0 {
		return ""
	}
	return a.events[0].BaseName() + "/" // never empty
}

// mergeVersion takes over a recording that has no versions of its own.
func (a *Addresses) mergeVersion(other *Addresses) {
	into, kind := a, other.periodKind()
	if kind != a.periodKind() {
		if into = a.apart[kind]; into == nil {
			if a.apart == nil {
				a.apart = map[string]*Addresses{}
			}
			a.apart[kind] = other
			return
		}
	}
	if kind == "" {
		into.period = 0
	} else {
		// The greatest common divisor needs no rounding, so the order of merges does not matter.
		common := into.period
		for rest := other.period; rest != 0; {
			common, rest = rest, common%rest
		}
		into.dividePeriod(common)
		other.dividePeriod(common)
	}
	into.add(other)
}

// dividePeriod expresses the counts in a divisor of their period.
func (a *Addresses) dividePeriod(divisor uint64) {
	factor := a.period / divisor
	if a.period = divisor; factor == 1 {
		return
	}
	for table := range a.tables() {
		table.compact()
		for i := range table.sorted {
			table.sorted[i].n = Multiply(table.sorted[i].n, factor)
		}
	}
	for i := range a.stacks {
		a.stacks[i].n = Multiply(a.stacks[i].n, factor)
	}
}

// takeVersions empties a, and returns what it held as recordings that have no versions of their own.
func (a *Addresses) takeVersions() []*Addresses {
	first := *a
	*a = Addresses{}
	versions := slices.Collect(first.Versions())
	first.apart = nil
	return versions
}
