package counts

import (
	"math"

	"github.com/profconv/profconv/symbolmap"
)

// Trust makes each range count for all instructions between its ends, wherever those are. That is what llvm-profgen does
// with unsymbolized ranges, and it serves only those. Call it before the program is loaded.
func (r *Recorded) Trust() {
	code := r.program.Code
	var ranges []Range
	for b := range r.addressers {
		var base uint64
		if origin := b.ID().Origin; origin == symbolmap.CodePage {
			base = code.CodePage()
		} else if origin != symbolmap.AddressZero {
			return
		}
		for given, n := range b.Ranges() {
			first, last := symbolmap.Add(base, given.First), symbolmap.Add(base, given.Last)
			ranges = append(ranges, Range{min(first, math.MaxUint64-1), min(last, math.MaxUint64-1), n})
		}
	}
	r.Ranges, r.trusted, r.far.ranges = ranges, true, 0
	for _, given := range ranges {
		if !code.InCode(given.First) || !code.InCode(given.Last) {
			r.program.WantAll()
			return
		}
	}
}

func (r *Recorded) touchesFunction(code Range) bool {
	return r.program.RangeAt(code.First) != nil || len(r.program.RangesIn(code.First, code.Last)) > 0
}
