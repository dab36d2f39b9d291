package weight

import (
	"iter"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"

	"github.com/profconv/profconv/symbolmap"
)

// Factor is what the counts of an input are multiplied by. Neither number is zero.
type Factor struct{ Numerator, Denominator uint64 }

// ParseFactor reads a decimal number above zero exactly.
func ParseFactor(text string) (f Factor, ok bool) {
	const longest = 64
	if len(text) > longest || strings.Trim(text, "0123456789.") != "" {
		return f, false
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok || exact.Sign() == 0 || !exact.Num().IsUint64() || !exact.Denom().IsUint64() {
		return f, false
	}
	return Factor{exact.Num().Uint64(), exact.Denom().Uint64()}, true
}

// Whole reports whether the factor has no fraction.
func (f Factor) Whole() bool { return f.Numerator%f.Denominator == 0 }

// Times multiplies, and rounds down.
func (f Factor) Times(n uint64) uint64 {
	high, low := bits.Mul64(n, f.Numerator)
	if high >= f.Denominator {
		return math.MaxUint64
	}
	scaled, _ := bits.Div64(high, low, f.Denominator)
	return scaled
}

// unit is what an input of weight 1 is scaled to at first, where all weigh the same. It is so large that rounding
// does not matter, and leaves room for 2^18 inputs or weights. The real total is known only after the last input.
const unit = 1 << 45

// Share is the part that some inputs have in a merge where all weigh the same.
type Share struct {
	// Largest is the total of the heaviest input.
	Largest uint64

	units, inputs uint64
	fades         bool
}

// Equalize scales one input to the common total, times its factor.
func Equalize(m *symbolmap.Map, f Factor) Share {
	// A merge would otherwise weigh recordings by their periods again.
	m.Addresses.Normalize()
	m.Addresses.SetPeriod(0)
	total := m.Weight()
	if total == 0 {
		return Share{}
	}
	s := Share{Largest: total, units: f.Times(unit), inputs: 1, fades: !f.Whole()}
	heap := takeHeap(m)
	m.Scale(Ratio(s.units, total))
	heap.Scale(Ratio(max(s.units>>heapShift, 1), total))
	m.Heap, m.HeapAddresses = heap.Heap, heap.HeapAddresses
	return s
}

// heapShift gives heap profiles a smaller unit, as their totals are far larger than their counts and follow them.
const heapShift = 13

// HeapOverflows counts the allocation contexts with a total that the common unit has brought to the largest value.
// Ask before [Share.Restore], which scales such a total down like any other.
func (s Share) HeapOverflows(m *symbolmap.Map) (contexts uint64) {
	if s.Largest == 0 || m.Parts().Symbolized()&symbolmap.HeapPart == 0 {
		return 0
	}
	m.SettleWith(symbolmap.Choice{KeepAll: true}) // adds up what merges have left apart
	totals := []symbolmap.HeapField{symbolmap.TotalAccessCount, symbolmap.TotalSize, symbolmap.TotalLifetime, symbolmap.TotalAccessDensity, symbolmap.TotalLifetimeAccessDensity}
	for _, sites := range []iter.Seq2[symbolmap.HeapSite, *symbolmap.HeapStats]{m.Heap.All(), m.HeapAddresses.All()} {
		for _, stats := range sites {
			if slices.ContainsFunc(totals, func(field symbolmap.HeapField) bool { n, _ := stats.Get(field); return n == math.MaxUint64 }) {
				contexts++
			}
		}
	}
	return contexts
}

func takeHeap(m *symbolmap.Map) *symbolmap.Map {
	var none symbolmap.Map
	heap := &symbolmap.Map{Heap: m.Heap, HeapAddresses: m.HeapAddresses}
	m.Heap, m.HeapAddresses = none.Heap, none.HeapAddresses
	return heap
}

// Add returns the share of both.
func (s Share) Add(other Share) Share {
	return Share{max(s.Largest, other.Largest), symbolmap.Add(s.units, other.units), s.inputs + other.inputs, s.fades || other.fades}
}

// Reweigh gives a restored map its share again, after symbolization has changed the unit of its counts.
func (s Share) Reweigh(m *symbolmap.Map) Share {
	if total := m.Weight(); total > 0 && s.units > 0 {
		m.Scale(Ratio(s.units, total))
		s.Largest = Ratio(unit, s.units)(total)
	}
	return s
}

// Restore leaves each input in a merge with the total of the largest, times its factor.
// It returns the number of functions that fractions brought to zero.
func (s Share) Restore(m *symbolmap.Map) (dropped int) {
	if s.Largest == 0 {
		return 0
	}
	heap := takeHeap(m)
	dropped = s.restore(m, unit) + s.restore(heap, unit>>heapShift)
	m.Heap, m.HeapAddresses = heap.Heap, heap.HeapAddresses
	return dropped
}

func (s Share) restore(m *symbolmap.Map, unit uint64) (dropped int) {
	nearest, down := Ratio(s.Largest, unit), Factor{s.Largest, unit}
	scale := func(n uint64) uint64 {
		switch {
		case n == math.MaxUint64 || n == 0:
			return n // still saturated, for the warning
		case s.fades:
			return down.Times(symbolmap.Add(n, s.inputs)) // each input may have been rounded down by one before
		}
		return nearest(n)
	}
	if s.fades {
		return Fade(m, scale)
	}
	m.Scale(scale)
	return 0
}
