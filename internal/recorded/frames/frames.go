// Package frames turns a recording into call stacks of source frames, for viewers and for Go's compiler.
//
// Unlike a sample profile, these keep every binary that is found, whole call stacks, file names and true lines.
package frames

import "github.com/profconv/profconv/symbolmap"

// Function is a function of the source.
type Function struct {
	Name, File string
	// Start is its first line, or zero.
	Start int64
}

// Frame is a level of an inline stack.
type Frame struct {
	Function
	Line int64
	// copy tells apart the inlined calls in one function range.
	copy    int32
	wrapper bool
}

// OffsetMask wraps a line that lies before the start of its function, as LLVM does.
const OffsetMask = 0xffff

// Position returns the line as a sample profile holds it.
func (f Frame) Position() symbolmap.Position {
	return symbolmap.Position{Offset: uint32(f.Line-f.Start) & OffsetMask}
}

// Sink takes a symbolized recording. Equal recordings give equal calls in the same order.
type Sink interface {
	// Location announces an offset with its inline stack, innermost first, and returns the number that stands for it.
	// The mapping is nil for an address that none covers. There are no frames for code that is not known.
	Location(m *Mapping, offset uint64, frames ...Frame) int
	// AddSample counts n samples of a call stack, innermost first.
	AddSample(n uint64, stack []int)
	// AddCall counts n calls, which may be inlined.
	AddCall(n uint64, callee Function, caller int)
}
