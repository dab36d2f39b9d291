package program

import (
	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/symbolmap"
)

// Position returns the key under which a profile holds a location in a function of source.
// Line 0, which compilers give to code of no one line, wraps to a large offset as it does in LLVM.
func (p *Program) Position(source *dwarf.Function, in *dwarf.Declaration, at dwarf.Location) symbolmap.Position {
	position := symbolmap.Position{Offset: LineOffset(at.Line, in.Line), Discriminator: at.Discriminator}
	if p.packsDiscriminators(source) {
		position.Discriminator = BaseDiscriminator(at.Discriminator)
	} else if p.HasCopyIDs(source) {
		position.Discriminator &= 1<<gccMultiplicityShift - 1
	}
	return position
}

// LineOffset returns the offset of a line in a function that starts at another.
func LineOffset(line, start uint32) uint32 { return (line - start) & 0xffff }

// Copies returns how many iterations of the source one execution of an unrolled or vectorized instruction stands for.
func (p *Program) Copies(source *dwarf.Function, at dwarf.Location) uint64 {
	d := at.Discriminator
	switch {
	case p.HasCopyIDs(source):
		return uint64(max(d&(1<<gccCopyShift-1)>>gccMultiplicityShift, 1))
	case d == 0 || !p.packsDiscriminators(source):
		return 1
	case d&1 != 0:
		d >>= 1
	case d&0x40 != 0:
		d >>= 14
	default:
		d >>= 7
	}
	return uint64(max(firstComponent(d), 1))
}

// From GCC 16 on, a discriminator is a base, a multiplicity and a copy id, from its lowest bit.
const (
	gccMultiplicityShift = 8
	gccCopyShift         = 15
)

// HasCopyIDs reports whether the copies that unrolling and versioning made of a statement are told apart, so that their counts add up.
func (p *Program) HasCopyIDs(source *dwarf.Function) bool { return p.options.ForGCC && source.CopyIDs }

// CopyID returns the copy that a location is in, if its function [Program.HasCopyIDs].
func CopyID(at dwarf.Location) uint32 { return at.Discriminator >> gccCopyShift }

func (p *Program) packsDiscriminators(source *dwarf.Function) bool {
	return !p.FlowSensitive && !(p.options.ForGCC && source.ByGCC)
}

// firstComponent decodes LLVM's prefix code, in which a number takes 1 bit if it is zero, else 7 or 14.
func firstComponent(d uint32) uint32 {
	switch {
	case d&1 != 0:
		return 0
	case d&0x40 != 0:
		return d>>2&0xfe0 | d>>1&0x1f
	}
	return d >> 1 & 0x1f
}

// hasBaseBit marks a probe's discriminator that gives three bits of the index to a base discriminator.
const hasBaseBit = 1 << 28

// IsProbe reports whether one of LLVM's packed discriminators holds the id of a call's probe.
func IsProbe(d uint32) bool { return d&7 == 7 && d > 7 }

// BaseDiscriminator returns the part of one of LLVM's packed discriminators that a profile keeps.
func BaseDiscriminator(d uint32) uint32 {
	switch {
	case !IsProbe(d):
		return firstComponent(d)
	case d&hasBaseBit != 0:
		return d >> 16 & 7
	}
	return ProbeIndex(d)
}

// ProbeIndex returns the id in the discriminator of a call in a build with pseudo probes.
func ProbeIndex(discriminator uint32) uint32 {
	if discriminator&hasBaseBit != 0 {
		return discriminator >> 3 & 0x1fff
	}
	return discriminator >> 3 & 0xffff
}
