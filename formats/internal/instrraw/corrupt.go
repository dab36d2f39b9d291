package instrraw

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/profconv/profconv/internal/textio"
)

// largestCount is LLVM's limit for a counter of one run.
const largestCount = 1 << 56

// checkCounters fails for a counter that no run can reach. It comes before the sum, as a damaged file is left out whole.
// It sets p.bound, which spares the sum its own checks.
func (l *layout) checkCounters(p *part) error {
	if l.counterSize() == 1 {
		return nil
	}
	all := orWords(p.counters[l.skew:])
	if p.BigEndian {
		all = bits.ReverseBytes64(all)
	}
	if p.bound = all; all < largestCount {
		return nil
	}
	// Timestamps and padding may hold anything.
	for _, r := range l.records {
		for i := l.timestampSlots(); i < int(r.NumCounters); i++ {
			if n := p.U64(p.counters[int(r.Counters)+8*i:]); n > largestCount {
				return fmt.Errorf("a counter of %s is %d, which no run reaches, so the file is corrupt", textio.Excerpt(r.Name), n)
			}
		}
	}
	return nil
}

func orWords(b []byte) (all uint64) {
	le := binary.LittleEndian
	for ; len(b) >= 64; b = b[64:] {
		all |= le.Uint64(b) | le.Uint64(b[8:]) | le.Uint64(b[16:]) | le.Uint64(b[24:]) | le.Uint64(b[32:]) | le.Uint64(b[40:]) | le.Uint64(b[48:]) | le.Uint64(b[56:])
	}
	for ; len(b) >= 8; b = b[8:] {
		all |= le.Uint64(b)
	}
	return all
}
