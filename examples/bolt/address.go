package main

import (
	"debug/elf"
	"fmt"
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// addresser returns the function that turns a recorded offset into the address that the linker gave,
// and reports whether that is in the binary's code.
func addresser(path string, origin symbolmap.Origin) (func(offset uint64) (uint64, bool), error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; BOLT needs an ELF file", path, err)
	}
	defer f.Close()
	code := slices.DeleteFunc(f.Progs, func(p *elf.Prog) bool { return p.Type != elf.PT_LOAD || p.Flags&elf.PF_X == 0 })
	// start is the offset of a segment's first byte.
	var start func(*elf.Prog) uint64
	switch origin {
	case symbolmap.FileStart:
		start = func(p *elf.Prog) uint64 { return p.Off }
	case symbolmap.AddressZero:
		start = func(p *elf.Prog) uint64 { return p.Vaddr }
	case symbolmap.CodePage:
		start = func(p *elf.Prog) uint64 { return p.Vaddr - code[0].Vaddr&^0xfff }
	default:
		return nil, fmt.Errorf("%s is a kernel; this plugin handles only programs and libraries", path)
	}
	return func(offset uint64) (uint64, bool) {
		for _, p := range code {
			if offset >= start(p) && offset-start(p) < p.Filesz {
				return p.Vaddr + offset - start(p), true
			}
		}
		return 0, false
	}, nil
}
