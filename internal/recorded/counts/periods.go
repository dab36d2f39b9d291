package counts

import (
	"math"
	"math/bits"

	"github.com/profconv/profconv/symbolmap"
)

// CommonPeriod returns the greatest period of which both are multiples. Zero stands for none.
func CommonPeriod(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// UnitOf returns what the periods of one of perf's events measure.
func UnitOf(event string) string {
	if name := (symbolmap.Event{Name: event}).BaseName(); name == "clock" || name == "task-clock" {
		return "nanoseconds"
	}
	return "events"
}

// InSamples returns what a count of a recording will be when it is normalized: about as many as were sampled.
// It is for tallies, which people compare with the number of samples.
func InSamples(recording *symbolmap.Addresses, n uint64) uint64 {
	mean := recording.MeanPeriod()
	if mean == 0 {
		return n
	}
	high, low := bits.Mul64(n, recording.Period())
	low, carry := bits.Add64(low, mean/2, 0)
	if high += carry; high >= mean {
		return math.MaxUint64
	}
	n, _ = bits.Div64(high, low, mean)
	return n
}
