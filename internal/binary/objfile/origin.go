package objfile

import (
	"fmt"

	"github.com/profconv/profconv/symbolmap"
)

// Addresser returns the function that turns recorded offsets from an origin into addresses of f.
// Symbols come from symbols, which is f or its debug file.
func (f *File) Addresser(origin symbolmap.Origin, symbols *File) (func(offset uint64) (uint64, bool), error) {
	var base uint64
	switch origin {
	case symbolmap.FileStart:
		return f.AddressOf, nil
	case symbolmap.CodePage:
		base = f.CodePage()
	case symbolmap.KernelText, symbolmap.KernelStext:
		anchor := "_text"
		if origin == symbolmap.KernelStext {
			anchor = "_stext"
		}
		var err error
		if base, err = symbols.addressOfSymbol(anchor); err != nil {
			return nil, err
		}
	}
	return func(offset uint64) (uint64, bool) { return base + offset, offset != symbolmap.External }, nil
}

func (f *File) addressOfSymbol(name string) (uint64, error) {
	symbols, err := f.Symbols()
	if err != nil {
		return 0, err
	}
	for _, symbol := range symbols {
		if symbol.Name == name {
			return symbol.Address, nil
		}
	}
	return 0, fmt.Errorf("it has no symbol %s to place the kernel by; give the unstripped vmlinux", name)
}
