package pclntab

import (
	"math"
	"sort"
)

// Declaration is what all copies of a function share.
type Declaration struct {
	// Name is the linker's, with the shapes of type arguments.
	Name      string
	StartLine int32
	kind      uint8
}

// Func is a function that has code of its own.
type Func struct {
	Declaration
	Entry, End uint64

	table                        *Table
	unit, inlineTree             uint32
	depths, files, lines, inline series
	calls                        map[int32]inlinedCall
}

// Frame is a level of the inline stack at an address.
type Frame struct {
	Declaration
	File string
	Line int32
	// Copy tells apart the inlined calls of one function. It is -1 for the function itself.
	Copy int32
}

const (
	inlineIndexSeries = 2 // abi.PCDATA_InlTreeIndex
	inlineTreeData    = 3 // abi.FUNCDATA_InlTree
	noFuncData        = math.MaxUint32
	inlinedCallSize   = 16
)

// readFunc reads a runtime._func.
func (t *Table) readFunc(i int) *Func {
	f := &Func{table: t, Entry: t.entry(i), End: t.entry(i + 1), inlineTree: noFuncData}
	c := t.memory.cursor(t.records, uint64(i)*indexEntrySize+4)
	c.Seek(uint64(c.U32()) + 4)
	f.Name = stringAt(t.names, c.U32())
	c.Skip(8) // size of the arguments, return from deferred calls
	f.depths.offset, f.files.offset, f.lines.offset = c.U32(), c.U32(), c.U32()
	seriesCount := c.U32()
	f.unit, f.StartLine, f.kind = c.U32(), int32(c.U32()), c.U8()
	c.Skip(2) // flags, padding
	dataCount := c.U8()
	more := t.memory.cursor(c.Bytes(4*uint64(seriesCount)), 4*inlineIndexSeries)
	f.inline.offset = more.U32()
	if c.Skip(4 * inlineTreeData); dataCount > inlineTreeData && c.Len() >= 4 {
		f.inlineTree = c.U32()
	}
	return f
}

type inlinedCall struct {
	Declaration
	// mark is an instruction whose place in the source is that of the call.
	mark uint64
}

// inlinedCall reads a runtime.inlinedCall.
func (f *Func) inlinedCall(index int32) inlinedCall {
	t := f.table
	c := t.memory.cursor(t.memory.from(t.funcData+uint64(f.inlineTree)), uint64(index)*inlinedCallSize)
	var call inlinedCall
	call.kind = c.U8()
	c.Skip(3)
	name := c.U32()
	call.mark, call.StartLine = f.Entry+uint64(c.U32()), int32(c.U32())
	if c.Err() == nil {
		call.Name = stringAt(t.names, name)
	}
	return call
}

// AppendFrames appends the inline stack at an address of f, innermost first.
func (f *Func) AppendFrames(frames []Frame, address uint64) []Frame {
	// A caller comes before its callees in the tree, which also ends a walk through a damaged one.
	for limit := int32(math.MaxInt32); ; {
		frame := Frame{Declaration: f.Declaration, File: f.fileAt(address), Line: max(f.lines.at(f, address), 0), Copy: -1}
		index := f.inline.at(f, address)
		if index < 0 || index >= limit || f.inlineTree == noFuncData {
			return append(frames, frame)
		}
		call, known := f.calls[index]
		if !known {
			if call = f.inlinedCall(index); f.calls == nil {
				f.calls = map[int32]inlinedCall{}
			}
			f.calls[index] = call
		}
		if frame.Declaration, frame.Copy = call.Declaration, index; call.Name != "" {
			frames = append(frames, frame)
		}
		address, limit = call.mark, index
	}
}

// Stretches returns addresses that reach every inlined call of f: the entry, and each at which another call's code starts.
func (f *Func) Stretches() []uint64 {
	f.inline.decode(f)
	starts := []uint64{f.Entry}
	for _, s := range f.inline.steps {
		if s.end < f.End {
			starts = append(starts, s.end)
		}
	}
	return starts
}

// StackDepth returns how many bytes f has put on the stack when it reaches an address.
func (f *Func) StackDepth(address uint64) int32 { return f.depths.at(f, address) }

func (f *Func) fileAt(address uint64) string {
	number := f.files.at(f, address)
	c := f.table.memory.cursor(f.table.units, 4*(uint64(f.unit)+uint64(number)))
	if offset := c.U32(); number >= 0 && c.Err() == nil {
		return stringAt(f.table.files, offset)
	}
	return ""
}

// IsWrapper reports whether the compiler made a function only to call another. Go leaves those out of its profiles.
func (t *Table) IsWrapper(d Declaration) bool {
	if t.wrapperKind == 0 {
		// The number changes between releases, but it is always the last, and the runtime has wrappers.
		for i := range t.funcs {
			t.wrapperKind = max(t.wrapperKind, t.kindOf(i))
		}
	}
	return d.kind != 0 && d.kind == t.wrapperKind
}

func (t *Table) kindOf(i int) uint8 {
	const kindOffset = 40
	c := t.memory.cursor(t.records, uint64(i)*indexEntrySize+4)
	c.Seek(uint64(c.U32()) + kindOffset)
	return c.U8()
}

// series gives each instruction of a function a number. It is decoded on first use.
type series struct {
	offset  uint32
	decoded bool
	steps   []step
}

type step struct {
	end   uint64
	value int32
}

func (s *series) decode(f *Func) {
	if s.decoded || s.offset == 0 {
		return
	}
	s.decoded = true
	c := f.table.memory.cursor(f.table.values, uint64(s.offset))
	for last := (step{f.Entry, -1}); last.end < f.End; {
		change := uint32(c.ULEB())
		if change == 0 && len(s.steps) > 0 || c.Err() != nil {
			return
		}
		last.value += int32(-(change & 1) ^ change>>1)
		last.end += c.ULEB() * f.table.quantum
		s.steps = append(s.steps, last)
	}
}

// at returns -1 where there is no value.
func (s *series) at(f *Func, address uint64) int32 {
	s.decode(f)
	if i := sort.Search(len(s.steps), func(i int) bool { return s.steps[i].end > address }); i < len(s.steps) {
		return s.steps[i].value
	}
	return -1
}
