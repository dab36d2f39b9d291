package perfcount

import "encoding/binary"

// BranchStack is an array of the kernel's perf_branch_entry in little-endian order, newest first.
// So the entries of most recordings are counted where they lie.
type BranchStack []byte

// An entry is a source, a target and a word of bit fields. One of those says whether the processor
// took the branch only by mistaken speculation.
const (
	BranchSize          = 24
	SpeculationPosition = 24
	SpeculationWidth    = 2
	WrongPath           = 1
)

// Append adds an older entry. Speculation is WrongPath or zero.
func (b BranchStack) Append(from, to, speculation uint64) BranchStack {
	order := binary.LittleEndian
	return order.AppendUint64(order.AppendUint64(order.AppendUint64(b, from), to), speculation<<SpeculationPosition)
}

// NewestTarget returns where the last branch led, or zero if there is none.
func (b BranchStack) NewestTarget() uint64 {
	if len(b) == 0 {
		return 0
	}
	return binary.LittleEndian.Uint64(b[8:])
}

func decodeBranch(entry *[BranchSize]byte) (from, to uint64, wrongPath bool) {
	order := binary.LittleEndian
	return order.Uint64(entry[:]), order.Uint64(entry[8:]), entry[16+SpeculationPosition/8]&(1<<SpeculationWidth-1) == WrongPath
}
