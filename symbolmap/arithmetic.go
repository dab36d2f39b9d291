package symbolmap

import (
	"math"
	"math/bits"
)

// Add returns a+b, or the largest uint64 if that overflows.
func Add(a, b uint64) uint64 {
	if sum := a + b; sum >= a {
		return sum
	}
	return math.MaxUint64
}

// Multiply returns a*b, or the largest uint64 if that overflows.
func Multiply(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 {
		return low
	}
	return math.MaxUint64
}
