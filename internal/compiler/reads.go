package compiler

import (
	"errors"

	"github.com/profconv/profconv/plugins"
)

// The built-in formats that compilers are particular about.
const (
	AFDOFormat         = "gcc-afdo"
	IndexedFormat      = "instr-indexed"
	PprofFormat        = "pprof"
	SampleBinaryFormat = "sample-binary"
	SampleTextFormat   = "sample-text"
	ExtBinaryFormat    = "sample-extbinary"
)

// AFDOVersion returns the only version of its sample profile that a GCC reads.
func AFDOVersion(gcc plugins.Compiler) uint32 {
	switch {
	case gcc.Major == 0 || gcc.Major >= 16:
		return 3
	case gcc.Major >= 12:
		return 2
	}
	return 1
}

// MatchesDiscriminators reports whether a GCC tells apart the blocks of one line.
func MatchesDiscriminators(gcc plugins.Compiler) bool { return gcc.Major == 0 || gcc.Major >= 13 }

// IndexedVersion returns the newest version of the indexed profile that a clang or a rustc reads.
// An unknown release gets 13, after which nothing changed for code that runs on a CPU.
func IndexedVersion(c plugins.Compiler) uint32 {
	switch llvm := c.LLVM; {
	case llvm >= 23:
		return 14
	case llvm == 0 || llvm == 22:
		return 13
	case llvm >= 19:
		return 12
	case llvm >= 15:
		return uint32(llvm - 7)
	case llvm >= 12:
		return 7
	case llvm == 11:
		return 6
	}
	return 5
}

// ReadsIndexed reports whether a clang or a rustc reads a version of the indexed profile. An unknown release may read any.
func ReadsIndexed(c plugins.Compiler, version uint32) bool {
	return c.LLVM == 0 || version <= IndexedVersion(c)
}

// HeapVersion returns the newest version of a heap profile that a compiler reads, or zero if it reads none from 2 on.
// An unknown release may read any.
func HeapVersion(c plugins.Compiler) uint64 {
	switch {
	case c.Family != "" && c.Family != "clang":
	case c.LLVM == 0 || c.LLVM >= 22:
		return 4
	case c.LLVM >= 19:
		return 3
	}
	return 0
}

// ReadsSampleVersion is [ReadsIndexed] for LLVM's binary sample profiles.
func ReadsSampleVersion(c plugins.Compiler, version uint64) bool {
	return c.LLVM == 0 || c.LLVM >= 23 || version == 103
}

// ReadsSampledVTables reports whether a clang or a rustc reads a sample profile with counts of vtables.
func ReadsSampledVTables(c plugins.Compiler) bool { return c.LLVM == 0 || c.LLVM >= 22 }

// FindsSemicolonNames reports whether a clang or a rustc looks for local functions of an IR profile as file;name.
func FindsSemicolonNames(c plugins.Compiler) bool { return c.LLVM == 0 || c.LLVM >= 18 }

// LegacyAFDO is the version that create_gcov writes by default, which only LLVM reads.
const LegacyAFDO = 0x3430372a

// Readers returns the compilers that read a file as it is, given those that the plugin of its format writes for.
func Readers(format string, declared []string, version uint32) []string {
	switch {
	case format == AFDOFormat && version == LegacyAFDO:
		return []string{"clang", "rustc"}
	case format == "instr-text" || len(declared) == 0: // the text is written for a compiler's llvm-profdata
		return nil
	}
	return declared
}

// ErrNoLines refuses to make a compiler's profile of samples that have only names.
var ErrNoLines = errors.New("it has only stacks of names, and a compiler needs lines; convert the recording that the stacks came from, " +
	"or write a format for viewing or linking, such as folded, html, pprof or symbol-order")
