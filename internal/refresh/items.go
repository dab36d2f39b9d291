package refresh

import (
	"math/bits"

	"github.com/profconv/profconv/internal/binary/outline"
)

// item is what gets aligned: a line, a probe, or a discriminator of a line.
type item struct {
	at    int
	sites []outline.Site
	// calls is the sorted set of the callees' short names.
	calls          []uint64
	look           outline.Look
	discriminators uint64
	// open says that it may call anything, and last that it ends its function.
	inlines, open, ran, last bool
}

// evidence says what the old items can tell.
type evidence struct {
	// built says that they come from a binary, and complete from a profile that lists all the code which ran.
	built, complete bool
	probes          bool
}

func jaccard(a, b uint64) float64 {
	return float64(bits.OnesCount64(a&b)) / float64(max(bits.OnesCount64(a|b), 1))
}

// information is how much an item tells about its function. The lines of a prologue look the same everywhere.
func (e evidence) information(it *item) float64 {
	if !e.built {
		return 1
	}
	return 0.25 + float64(min(bits.OnesCount64(it.look.Operations), 3)+min(len(it.calls), 1))/2
}

// alike compares the code of two items, from 0 to 1.
func (e evidence) alike(a, b *item) float64 {
	var sum, weights float64
	weigh := func(counts bool, weight, likeness float64) {
		if counts {
			sum, weights = sum+weight*likeness, weights+weight
		}
	}
	switch {
	case e.built:
		weigh(a.look.Columns != 0 && b.look.Columns != 0, 3, jaccard(a.look.Columns, b.look.Columns))
		weigh(a.look.Operations|b.look.Operations != 0, 2, jaccard(a.look.Operations, b.look.Operations))
		weigh(a.look.Operands|b.look.Operands != 0, 1, jaccard(a.look.Operands, b.look.Operands))
		weigh(len(a.calls)+len(b.calls) > 0, 4, dice(a.calls, b.calls))
	case len(a.calls) > 0 && b.open:
		weigh(true, 4, max(0.7, dice(a.calls, b.calls)))
	default:
		weigh(len(a.calls) > 0 || e.complete && (b.inlines || a.ran && len(b.calls) > 0), 4, dice(a.calls, b.calls))
	}
	weigh(true, 0.5, jaccard(a.discriminators, b.discriminators))
	return sum / weights
}

// score is what it is worth to take b for a. Two lines of which nothing is known are worth 1, and the shift of a block costs a little more.
func (e evidence) score(a, b *item) float64 {
	common, score := dice(a.calls, b.calls), 1.0
	if common > 0 {
		score += 2 + 3*common
	}
	if a.last && b.last {
		score += 0.5
	}
	if e.probes && (a.at == 1) != (b.at == 1) {
		return 0 // the entry stays the entry
	}
	switch {
	case common > 0:
	case len(a.calls) > 0 && b.open && (!e.built || a.open):
		score++
	case (len(a.calls) > 0) == (len(b.calls) > 0):
	case e.probes && (len(a.calls) > 0 || e.built || a.ran && e.complete):
		return 0 // a probe marks a call or a block
	case len(a.calls) > 0, e.built, e.complete && (b.inlines || a.ran):
		score -= 0.9
	}
	switch {
	case e.built:
		if a.look.Columns != 0 && b.look.Columns != 0 {
			score += 3*jaccard(a.look.Columns, b.look.Columns) - 0.4
		}
		score += 2*jaccard(a.look.Operations, b.look.Operations) + 1.5*jaccard(a.look.Operands, b.look.Operands) - 0.4
		if a.discriminators == b.discriminators {
			score += 0.3
		}
	case a.discriminators&^b.discriminators != 0:
		score *= 0.6
	case a.discriminators > 1 && a.discriminators == b.discriminators:
		score += 0.8
	}
	return max(score, 0.05)
}
