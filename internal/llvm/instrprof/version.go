package instrprof

import (
	"fmt"

	"github.com/profconv/profconv/symbolmap"
)

// The versions of the indexed format, named after what each brought.
const (
	OldestWritten  = 7
	WithMemProf    = 8
	WithBuildIDs   = 9
	WithTraces     = 10
	WithBitmaps    = 11
	WithVTables    = 12 // it also changed what the bits of a bitmap mean
	WithShortHash  = 13
	WithUniformity = 14 // it also packed the bytes of a bitmap
	NewestIndexed  = WithUniformity
	correlatedFlag = 1 << 59
	// MemProfFlag says that an indexed profile holds a heap profile. It is no kind of counter.
	MemProfFlag = 1 << 62
)

// IndexedMagic starts an indexed profile.
const IndexedMagic = "\xfflprofi\x81"

// newestLLVM is the last release whose raw and indexed versions are known.
const newestLLVM = 23

var kindFlags = [...]struct {
	kind symbolmap.CounterKind
	flag uint64
}{
	{symbolmap.LoopEntries, 1 << 55},
	{symbolmap.IRLevel, 1 << 56},
	{symbolmap.ContextSensitive, 1 << 57},
	{symbolmap.EntryFirst, 1 << 58},
	{symbolmap.ByteCoverage, 1 << 60},
	{symbolmap.EntryOnly, 1 << 61},
	{symbolmap.Temporal, 1 << 63},
}

// KindOf decodes the flags in the upper half of the version word of a raw or an indexed profile.
func KindOf(word uint64) (kind symbolmap.CounterKind, err error) {
	flags := word >> 32 << 32 &^ correlatedFlag
	for _, known := range kindFlags {
		if flags&known.flag != 0 {
			kind, flags = kind|known.kind, flags&^known.flag
		}
	}
	if flags != 0 {
		return 0, fmt.Errorf("its version has the unknown flags %#x; it is damaged, or needs a newer profconv", flags)
	}
	return kind, nil
}

// VersionWord is the inverse of [KindOf].
func VersionWord(version uint32, kind symbolmap.CounterKind) uint64 {
	word := uint64(version)
	for _, known := range kindFlags {
		if kind&known.kind != 0 {
			word |= known.flag
		}
	}
	return word
}

// UnknownVersion is the error for a raw or an indexed version that is not among the known ones, which end with newest.
func UnknownVersion(format string, version, newest uint32, known string) error {
	const asText = "turn it into text with its compiler's llvm-profdata merge --text"
	if version > newest {
		return fmt.Errorf("it has %s version %d, which is newer than the %d of LLVM %d; update profconv, or %s", format, version, newest, newestLLVM, asText)
	}
	return fmt.Errorf("it has %s version %d, and only %s are known; %s", format, version, known, asText)
}

// ShortHash is the part of a front-end hash that clang keeps from [WithShortHash] on.
const ShortHash = 1<<60 - 1

// IsDigest reports whether a front-end hash is an MD5. Up to ten statements are hashed by listing their
// types, 1 to 32, in six bits each; such a hash is the same in every version.
func IsDigest(hash uint64) bool {
	if hash < 1<<48 {
		return false
	}
	for rest := hash; rest != 0; rest >>= 6 {
		if statement := rest & 63; statement == 0 || statement > 32 {
			return true
		}
	}
	return hash > ShortHash
}

// MayBeIRHash reports whether IR instrumentation may have made a hash. That has a checksum in its low half and more above it,
// and leaves the top three bits clear. Front-end hashes of up to five statements are shorter, and most digests before [WithShortHash] longer.
func MayBeIRHash(hash uint64) bool { return hash >= 1<<32 && hash < 1<<61 }

// InferVersion sets the producer's version where the format leaves [WithShortHash] open, or claims it
// wrongly: llvm-profdata stamps its own version on whatever it reads. Only front-end hashes can tell.
func InferVersion(c *symbolmap.Counters) {
	if c.Kind&symbolmap.IRLevel != 0 || c.Version != 0 && c.Version < WithVTables {
		return
	}
	digests := false
	for f := range c.Functions() {
		if f.Hash > ShortHash {
			c.Version = min(c.Version, WithVTables)
			return
		}
		digests = digests || IsDigest(f.Hash)
	}
	if digests {
		c.Version = max(c.Version, WithShortHash)
	}
}

// DecodePseudo moves the mark that LLVM keeps in the first counter to f.Pseudo.
func DecodePseudo(f *symbolmap.Function) {
	if len(f.Counts) > 0 && f.Counts[0] > symbolmap.MaxCounter {
		f.Pseudo, f.Counts[0] = symbolmap.Pseudo(f.Counts[0]-symbolmap.MaxCounter), 0
	}
}

// FirstCounter returns what LLVM stores as the first counter of f.
func FirstCounter(f *symbolmap.Function) uint64 {
	if f.Pseudo != symbolmap.NotPseudo {
		return symbolmap.MaxCounter + uint64(f.Pseudo)
	}
	return min(f.Counts[0], symbolmap.MaxCounter)
}
