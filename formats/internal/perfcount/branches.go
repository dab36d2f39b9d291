package perfcount

import "encoding/binary"

// BranchStack is an array of the kernel's perf_branch_entry in little-endian order, newest first.
// So the entries of most recordings are counted where they lie.
type BranchStack []byte

// An entry is a source, a target and a word of bit fields.
const (
	BranchSize = 24

	MispredictedPosition = 0
	SpeculationPosition  = 24
	SpeculationWidth     = 2
	NotTakenPosition     = 33
)

// The flags of an entry that matter.
const (
	Mispredicted uint64 = 1 << MispredictedPosition
	// WrongPath is the speculation of a branch that the processor took only by mistake.
	WrongPath uint64 = 1 << SpeculationPosition
	// NotTaken is set by perf 6.15 and later in what it makes of Arm SPE.
	NotTaken uint64 = 1 << NotTakenPosition

	speculationMask = (1<<SpeculationWidth - 1) << SpeculationPosition
)

// Append adds an older entry.
func (b BranchStack) Append(from, to, flags uint64) BranchStack {
	order := binary.LittleEndian
	return order.AppendUint64(order.AppendUint64(order.AppendUint64(b, from), to), flags)
}

// NewestTarget returns where the last branch led, or zero if there is none.
func (b BranchStack) NewestTarget() uint64 {
	if len(b) == 0 {
		return 0
	}
	return binary.LittleEndian.Uint64(b[8:])
}

// endsInPreviousTarget recognises what perf makes of an Arm SPE record that also says where the branch before it led.
func (b BranchStack) endsInPreviousTarget() bool {
	if len(b) != 2*BranchSize {
		return false
	}
	from, to, flags := decodeBranch((*[BranchSize]byte)(b[BranchSize:]))
	return from == 0 && to != 0 && flags&NotTaken == 0 && !onWrongPath(flags)
}

func decodeBranch(entry *[BranchSize]byte) (from, to, flags uint64) {
	order := binary.LittleEndian
	return order.Uint64(entry[:]), order.Uint64(entry[8:]), order.Uint64(entry[16:])
}

func onWrongPath(flags uint64) bool { return flags&speculationMask == WrongPath }
