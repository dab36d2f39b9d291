package counts

import (
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/symbolmap"
)

// deriveRanges makes a range of each block from lone branches. All taken branches are sampled alike, so a block ran
// as often as branches led to it and the block before fell through, and at least as often as its last branch was taken.
//
// Beside deeper stacks, the lone branches are those at which no range starts or ends; the ends of each deep stack
// join them, which is as fair a sample.
func (r *Recorded) deriveRanges() {
	if len(r.notTaken) > 0 {
		r.balanceRanges()
		return
	}
	into, outOf := map[uint64]uint64{}, map[uint64]uint64{}
	for _, b := range r.Branches {
		into[b.To], outOf[b.From] = symbolmap.Add(into[b.To], b.Count), symbolmap.Add(outOf[b.From], b.Count)
	}
	for _, known := range r.Ranges {
		into[known.First] -= min(into[known.First], known.Count)
		outOf[known.Last] -= min(outOf[known.Last], known.Count)
	}
	for _, part := range r.program.RangesIn(0, External-1) {
		block, open := Range{}, false
		end := func() {
			if open && block.Count > 0 {
				r.Ranges = append(r.Ranges, block)
			}
			open = false
		}
		for offset, shape := range r.program.Text.Shapes(part.Start, part.End) {
			address, kind := part.Start+uint64(offset), program.KindOf(shape)
			if kind == insn.Invalid {
				continue
			}
			if arrivals := into[address]; arrivals > 0 || !open {
				end()
				block.First, block.Count, open = address, symbolmap.Add(block.Count, arrivals), true
			}
			if block.Last = address; kind <= insn.Nop {
				continue
			}
			block.Count = max(block.Count, outOf[address])
			end()
			// The code after a call is reached by the return, which is a branch of its own.
			if block.Count -= outOf[address]; !kind.IsConditional() {
				block.Count = 0
			}
		}
		end()
	}
}
