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

// Addresser returns [plugins.Binary.Address] for f and one origin. Symbols come from symbolFile, which is f or its debug file.
func (f *File) Addresser(origin symbolmap.Origin, symbolFile *File) (func(offset uint64) (uint64, bool), error) {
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
		modeBit = 1 // set in the return addresses of Thumb code
	}
	// Nearly every offset is in the first executable segment, where an addition does.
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
	return func(offset uint64) (uint64, bool) {
		if within := offset - code.Offset; within < code.Size && offset != symbolmap.External {
			return (code.Address + within) &^ modeBit, true
		}
		address, inCode := b.Address(origin, offset)
		return address &^ modeBit, inCode
	}, nil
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
