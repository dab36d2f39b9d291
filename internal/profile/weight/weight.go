// Package weight measures and rescales whole profiles.
package weight

import (
	"math"
	"math/bits"

	"github.com/profconv/profconv/symbolmap"
)

// Total returns the weight of a map.
func Total(m *symbolmap.Map) uint64 { return m.Weight() }

// Ratio returns a function that multiplies by numerator/denominator and rounds to the nearest count.
// What was executed never rounds to zero.
func Ratio(numerator, denominator uint64) func(uint64) uint64 {
	return func(n uint64) uint64 {
		high, low := bits.Mul64(n, numerator)
		low, carry := bits.Add64(low, denominator/2, 0)
		if high += carry; high >= denominator {
			return math.MaxUint64
		}
		scaled, _ := bits.Div64(high, low, denominator)
		return max(scaled, min(n, 1))
	}
}
