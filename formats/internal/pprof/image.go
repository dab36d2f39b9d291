package pprof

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

// function is a function as pprof describes it.
type function struct {
	name, file string
	start      int64
}

// frame is a level of an inline stack.
type frame struct {
	function
	line int64
	// copy tells apart the inlined calls in one routine.
	copy    int32
	wrapper bool
}

// routine is a contiguous piece of a function's own code.
type routine struct {
	start, end uint64
	// entered says that its start is that of the function.
	entered bool
}

// image is a binary at hand. Go's own table comes first where there is one: it is what the runtime's profiles
// are made from, and so what the compiler expects. DWARF and symbols describe the rest.
type image struct {
	file    *objfile.File
	goTable *pclntab.Table
	// program is nil for a Go binary whose instruction set is not decoded.
	program *program.Program
	wanted  bool

	files map[*dwarf.Unit][]string
	code  map[routine][]instruction
}

func openImage(found plugins.Binary) (*image, error) {
	m := &image{files: map[*dwarf.Unit][]string{}, code: map[routine][]instruction{}}
	p, programErr := program.Open(found, program.Options{})
	var err error
	if programErr == nil {
		m.program, m.file = p, p.Code
	} else if m.file, err = objfile.Open(found.Path); err != nil {
		return nil, err
	}
	if m.goTable, err = pclntab.Open(m.file); err == nil && m.goTable == nil {
		err = programErr
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *image) close() {
	if m.program != nil {
		m.program.Close()
	} else {
		m.file.Close()
	}
}

// want must name each address before load.
func (m *image) want(address uint64) {
	if m.program != nil && m.goTable.FuncAt(address) == nil {
		m.program.Want(address)
		m.wanted = true
	}
}

func (m *image) load(ctx context.Context, env *plugins.Env) error {
	if !m.wanted {
		return nil
	}
	if err := m.program.Load(ctx, env); err != nil {
		return err
	}
	if missing := m.program.Missing; len(missing) > 0 {
		env.Warnf("missing-split-dwarf", uint64(len(missing)), "%s: %v", m.file.Path, missing[0])
	}
	m.program.AddSymbols()
	return nil
}

func (m *image) partAt(address uint64) *program.Part {
	if m.program == nil {
		return nil
	}
	return m.program.PartAt(address)
}

func (m *image) routineAt(address uint64) (routine, bool) {
	if f := m.goTable.FuncAt(address); f != nil {
		return routine{f.Entry, f.End, true}, true
	}
	if part := m.partAt(address); part != nil {
		return routine{part.Start, part.End, part.Entry}, true
	}
	return routine{}, false
}

// framesAt returns the inline stack at an address, innermost first, or nothing.
func (m *image) framesAt(address uint64) (frames []frame) {
	if f := m.goTable.FuncAt(address); f != nil {
		for _, g := range f.AppendFrames(nil, address) {
			frames = append(frames, frame{function{g.Name, g.File, int64(g.StartLine)}, int64(g.Line), g.Copy, m.goTable.IsWrapper(g.Declaration)})
		}
		return frames
	}
	part := m.partAt(address)
	if part == nil {
		return nil
	}
	span := part.SpanAt(address)
	for i, at := span.Scope, span.Location; i >= 0; {
		scope := &part.Source.Scopes[i]
		frames = append(frames, frame{function: function{scope.Name, m.fileName(part.Source.Unit, at.File), int64(scope.Line)}, line: int64(at.Line), copy: i})
		i, at = scope.Caller, scope.Call
	}
	return frames
}

func (m *image) fileName(unit *dwarf.Unit, number uint32) string {
	names, known := m.files[unit]
	if !known && unit != nil {
		names, _ = unit.Files() // a damaged table costs only the names
		m.files[unit] = names
	}
	if uint64(number) < uint64(len(names)) {
		return names[number]
	}
	return ""
}

// stretches yields rising addresses in a routine, among them the first of each inlined call.
func (m *image) stretches(r routine) iter.Seq[uint64] {
	if f := m.goTable.FuncAt(r.start); f != nil {
		return slices.Values(f.Stretches())
	}
	return func(yield func(uint64) bool) {
		part, scope := m.partAt(r.start), int32(-1)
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

// decode starts at the routine itself, since a stripped Go binary has no symbols to start from.
func (m *image) decode(r routine) (instructions []instruction) {
	if m.program == nil {
		return nil
	}
	decode, code := insn.For(m.file.Arch), m.program.Text.Code(r.start)
	for address := r.start; address < r.end && address-r.start < uint64(len(code)); {
		next := instruction{address, decode(code[address-r.start:])}
		instructions, address = append(instructions, next), next.end()
	}
	return instructions
}

func (m *image) instructions(r routine) []instruction {
	if _, known := m.code[r]; !known {
		m.code[r] = m.decode(r)
	}
	return m.code[r]
}

// instructionAt returns the instruction that covers an address, or an invalid one.
func (m *image) instructionAt(address uint64) instruction {
	if r, found := m.routineAt(address); found {
		code := m.instructions(r)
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

// readDeclarations returns the functions of binaries by name, the inlined ones too.
func readDeclarations(ctx context.Context, env *plugins.Env, binaries []plugins.Binary) (map[string]function, error) {
	declared := map[string]function{}
	for _, found := range binaries {
		m, err := openImage(found)
		if err != nil {
			return nil, err
		}
		err = m.declare(ctx, env, declared)
		if m.close(); err != nil {
			return nil, err
		}
	}
	return declared, nil
}

func (m *image) declare(ctx context.Context, env *plugins.Env, declared map[string]function) error {
	var routines []routine
	if m.goTable != nil {
		for f := range m.goTable.Funcs() {
			routines = append(routines, routine{start: f.Entry, end: f.End})
		}
	} else {
		m.program.WantAll()
		if err := m.program.Load(ctx, env); err != nil {
			return err
		}
		for _, f := range m.program.Functions {
			for _, part := range f.Parts {
				routines = append(routines, routine{start: part.Start, end: part.End})
			}
		}
	}
	// The wrapper between Go's two calling conventions has the name of the function that it wraps.
	wrappers := map[string]bool{}
	for _, r := range routines {
		for address := range m.stretches(r) {
			for _, f := range m.framesAt(address) {
				if declared[f.name].start == 0 || wrappers[f.name] {
					declared[f.name], wrappers[f.name] = f.function, f.wrapper
				}
			}
		}
	}
	return nil
}
