package counts

import "github.com/profconv/profconv/symbolmap"

// A recording without mappings has the addresses of all binaries in one. Libraries and the kernel lie far from
// the program, while the addresses of another build lie near its code, and so still tell against it.
const farDistance = 1 << 30

// farCounts adds up what such a recording has far from the program.
type farCounts struct{ hits, ranges, branches uint64 }

func (r *Recorded) isFar(b *symbolmap.Binary, address uint64) bool {
	if b.ID().Origin != symbolmap.AddressZero {
		return false
	}
	code := r.program.Code
	return max(address, code.CodePage())-min(address, code.CodePage()) > farDistance && !code.InCode(address)
}

// tallyFar takes far addresses for those of other binaries, unless nothing else was recorded:
// then the program itself was loaded elsewhere.
func (r *Recorded) tallyFar() {
	add := func(t *Tally, n uint64) {
		if t.Total() == 0 {
			t.add(offInstruction, n)
		} else {
			t.add(Elsewhere, n)
		}
	}
	add(&r.Tallies.Hits, r.far.hits)
	add(&r.Tallies.Ranges, r.far.ranges)
	add(&r.Tallies.Branches, r.far.branches)
}
