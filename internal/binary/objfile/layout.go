package objfile

import (
	"fmt"
	"slices"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// kernelAnchors are the symbols that offsets in a kernel count from.
var kernelAnchors = map[symbolmap.Origin]string{symbolmap.KernelText: "_text", symbolmap.KernelStext: "_stext"}

// Layout returns the segments of f. For a kernel, give its symbols too.
func (f *File) Layout(symbols []Symbol) *plugins.Layout {
	layout := &plugins.Layout{Segments: f.Segments}
	text, stext := kernelAnchors[symbolmap.KernelText], kernelAnchors[symbolmap.KernelStext]
	for _, symbol := range symbols {
		switch {
		case symbol.Name == text && layout.KernelText == 0:
			layout.KernelText = symbol.Address
		case symbol.Name == stext && layout.KernelStext == 0:
			layout.KernelStext = symbol.Address
		}
	}
	return layout
}

// Addresser is [plugins.Binary.Address] for one file and one origin.
type Addresser struct {
	binary plugins.Binary
	origin symbolmap.Origin
	// code is the first executable segment, with its offset from the origin.
	code Segment
	// modeBit is set in the return addresses of Thumb code.
	modeBit uint64
}

// InFirstSegment is [Addresser.Address] for nearly every offset, and small enough to be inlined.
func (a *Addresser) InFirstSegment(offset uint64) (address uint64, found bool) {
	within := offset - a.code.Offset
	return (a.code.Address + within) &^ a.modeBit, within < a.code.Size && offset != symbolmap.External
}

// Address returns the address of an offset, and whether it is in code.
func (a *Addresser) Address(offset uint64) (address uint64, inCode bool) {
	if address, inCode = a.InFirstSegment(offset); !inCode {
		address, inCode = a.binary.Address(a.origin, offset)
	}
	return address &^ a.modeBit, inCode
}

// Addresser returns that of an origin. Symbols come from symbolFile, which is f or its debug file.
func (f *File) Addresser(origin symbolmap.Origin, symbolFile *File) (*Addresser, error) {
	b := plugins.Binary{Layout: f.Layout(nil)}
	if anchor, isKernel := kernelAnchors[origin]; isKernel {
		symbols, err := symbolFile.Symbols()
		if err != nil {
			return nil, err
		}
		b.Layout = f.Layout(symbols)
		if _, known := b.Base(origin); !known {
			return nil, fmt.Errorf("it has no symbol %s to place the kernel by; give the unstripped vmlinux", anchor)
		}
	}
	var modeBit uint64
	if f.Arch == ARM {
		modeBit = 1
	}
	var code Segment
	if i := slices.IndexFunc(f.Segments, func(s Segment) bool { return s.Executable }); i >= 0 {
		code = f.Segments[i]
	}
	base, known := b.Base(origin)
	if origin != symbolmap.FileStart {
		if code.Offset = code.Address - base; !known {
			code.Size = 0
		}
	}
	return &Addresser{b, origin, code, modeBit}, nil
}

// AddressOf returns the address of code at a file offset.
func (f *File) AddressOf(offset uint64) (uint64, bool) {
	return plugins.Binary{Layout: f.Layout(nil)}.Address(symbolmap.FileStart, offset)
}

// CodePage returns the address from which llvm-profgen counts offsets.
func (f *File) CodePage() uint64 {
	base, _ := plugins.Binary{Layout: f.Layout(nil)}.Base(symbolmap.CodePage)
	return base
}

// SymbolFile returns the one of a binary and its debug file that has the fuller symbol table.
func SymbolFile(code, debug *File) *File {
	if debug.Has(".symtab") {
		return debug
	}
	return code
}
