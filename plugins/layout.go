package plugins

import "github.com/profconv/profconv/symbolmap"

// Layout says where the parts of a binary lie in its file and in memory. It is shared, so do not change it.
type Layout struct {
	// Segments are the parts that get loaded, in the order of the file's header.
	Segments []Segment
	// KernelText and KernelStext are the addresses of a kernel's symbols _text and _stext, or zero.
	KernelText, KernelStext uint64
}

// Segment maps Size bytes at a file offset to the address that the linker gave them.
type Segment struct {
	Offset, Address, Size uint64
	Executable            bool
}

// Address turns a recorded offset into the address that the linker gave, and reports whether that is in the binary's code.
func (b Binary) Address(origin symbolmap.Origin, offset uint64) (address uint64, inCode bool) {
	if b.Layout == nil || offset == symbolmap.External {
		return 0, false
	}
	base, known := b.Base(origin)
	for _, s := range b.Layout.Segments {
		within := base + offset - s.Address
		if origin == symbolmap.FileStart {
			within, known = offset-s.Offset, true
		}
		// Only executable segments count: with lld, others share their first and last pages.
		if known && s.Executable && within < s.Size {
			return s.Address + within, true
		}
	}
	return 0, false
}

// Base returns the address that the offsets of an origin count from. There is none for [symbolmap.FileStart],
// as each segment moves by its own amount, nor for a kernel that lacks the symbol.
func (b Binary) Base(origin symbolmap.Origin) (address uint64, known bool) {
	// llvm-profgen rounds down to 4 KiB whatever the size of a page.
	const pageMask = 1<<12 - 1
	switch l := b.Layout; {
	case origin == symbolmap.AddressZero:
		return 0, true
	case l == nil:
	case origin == symbolmap.KernelText:
		return l.KernelText, l.KernelText != 0
	case origin == symbolmap.KernelStext:
		return l.KernelStext, l.KernelStext != 0
	case origin == symbolmap.CodePage:
		for _, s := range l.Segments {
			if s.Executable {
				return s.Address &^ pageMask, true
			}
		}
	}
	return 0, false
}
