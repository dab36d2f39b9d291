package frames

import (
	"context"
	"iter"
	"slices"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/pclntab"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/plugins"
)

// functionRange is a contiguous piece of a function's own code.
type functionRange struct {
	start, end uint64
	// entered says that its start is that of the function.
	entered bool
}

// binary is a file at hand. Go's own table comes first where there is one: it is what the runtime's profiles
// are made from, and so what the compiler expects. DWARF and symbols describe the rest.
type binary struct {
	file    *objfile.File
	goTable *pclntab.Table
	// program is nil for a Go binary whose instruction set is not decoded.
	program *program.Program
	wanted  bool

	files map[*dwarf.Unit][]string
	code  map[functionRange][]instruction
}

func openBinary(found plugins.Binary) (*binary, error) {
	b := &binary{files: map[*dwarf.Unit][]string{}, code: map[functionRange][]instruction{}}
	p, programErr := program.Open(found, program.Options{})
	var err error
	if programErr == nil {
		b.program, b.file = p, p.Code
	} else if b.file, err = objfile.Open(found.Path); err != nil {
		return nil, err
	}
	if b.goTable, err = pclntab.Open(b.file); err == nil && b.goTable == nil {
		err = programErr
	}
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *binary) close() {
	if b.program != nil {
		b.program.Close()
	} else {
		b.file.Close()
	}
}

// want must name each address before load.
func (b *binary) want(address uint64) {
	if b.program != nil && b.goTable.FuncAt(address) == nil {
		b.program.Want(address)
		b.wanted = true
	}
}

func (b *binary) load(ctx context.Context, env *plugins.Env) error {
	if !b.wanted {
		return nil
	}
	if err := b.program.Load(ctx, env); err != nil {
		return err
	}
	if missing := b.program.Missing; len(missing) > 0 {
		env.Warnf("missing-split-dwarf", uint64(len(missing)), "%s: %v", b.file.Path, missing[0])
	}
	b.program.AddSymbols()
	return nil
}

func (b *binary) describedAt(address uint64) *program.FunctionRange {
	if b.program == nil {
		return nil
	}
	return b.program.RangeAt(address)
}

func (b *binary) rangeAt(address uint64) (functionRange, bool) {
	if f := b.goTable.FuncAt(address); f != nil {
		return functionRange{f.Entry, f.End, true}, true
	}
	if part := b.describedAt(address); part != nil {
		return functionRange{part.Start, part.End, part.Entry}, true
	}
	return functionRange{}, false
}

// framesAt returns the inline stack at an address, innermost first, or nothing.
func (b *binary) framesAt(address uint64) (frames []Frame) {
	if f := b.goTable.FuncAt(address); f != nil {
		for _, g := range f.AppendFrames(nil, address) {
			frames = append(frames, Frame{Function{g.Name, g.File, int64(g.StartLine)}, int64(g.Line), g.Copy, b.goTable.IsWrapper(g.Declaration)})
		}
		return frames
	}
	part := b.describedAt(address)
	if part == nil {
		return nil
	}
	span := part.SpanAt(address)
	for i, at := span.Scope, span.Location; i >= 0; {
		scope := &part.Source.Scopes[i]
		frames = append(frames, Frame{Function: Function{scope.Name, b.fileName(part.Source.Unit, at.File), int64(scope.Line)}, Line: int64(at.Line), copy: i})
		i, at = scope.Caller, scope.Call
	}
	return frames
}

func (b *binary) fileName(unit *dwarf.Unit, number uint32) string {
	names, known := b.files[unit]
	if !known && unit != nil {
		names, _ = unit.Files() // a damaged table costs only the names
		b.files[unit] = names
	}
	if uint64(number) < uint64(len(names)) {
		return names[number]
	}
	return ""
}

// stretches yields rising addresses in a function range, among them the first of each inlined call.
func (b *binary) stretches(r functionRange) iter.Seq[uint64] {
	if f := b.goTable.FuncAt(r.start); f != nil {
		return slices.Values(f.Stretches())
	}
	return func(yield func(uint64) bool) {
		part, scope := b.describedAt(r.start), int32(-1)
		for i := 0; part != nil && i < len(part.Spans); i++ {
			if span := part.Spans[i]; span.Scope != scope && !yield(part.Start+uint64(span.Offset)) {
				return
			}
			scope = part.Spans[i].Scope
		}
	}
}

type instruction struct {
	address uint64
	insn.Instruction
}

func (i instruction) end() uint64    { return i.address + uint64(i.Size) }
func (i instruction) target() uint64 { return i.address + uint64(i.Distance) }

// decode starts at the function range itself, since a stripped Go binary has no symbols to start from.
func (b *binary) decode(r functionRange) (instructions []instruction) {
	if b.program == nil {
		return nil
	}
	for address, decoded := range b.program.Text.Instructions(r.start) {
		if address >= r.end {
			break
		}
		instructions = append(instructions, instruction{address, decoded})
	}
	return instructions
}

func (b *binary) instructions(r functionRange) []instruction {
	if _, known := b.code[r]; !known {
		b.code[r] = b.decode(r)
	}
	return b.code[r]
}

// instructionAt returns the instruction that covers an address, or an invalid one.
func (b *binary) instructionAt(address uint64) instruction {
	if r, found := b.rangeAt(address); found {
		code := b.instructions(r)
		if i, _ := slices.BinarySearchFunc(code, address, func(i instruction, address uint64) int {
			if i.end() <= address {
				return -1
			}
			return 1
		}); i < len(code) {
			return code[i]
		}
	}
	return instruction{}
}
