// Package weight measures and rescales whole profiles.
package weight

import (
	"math"
	"math/bits"
)

// Part returns what n of total are of a whole, rounded down. It is all of it if n is not less than total.
func Part(whole, n, total uint64) uint64 {
	if n >= total {
		return whole
	}
	return Factor{n, total}.Times(whole)
}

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
