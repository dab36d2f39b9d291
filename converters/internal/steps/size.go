package steps

import (
	"math/bits"

	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/symbolmap"
)

// The parts of an ext-binary file whose size does not follow from its functions.
const (
	headerBytes = 10 + 1 + 8 + 7*32 // magic, version, and the table of seven sections
	cutoffBytes = 3
	hashBytes   = 8
)

// sizer bounds the size of an uncompressed ext-binary file, with plain or hashed names, as roots are added.
// It is exact but for the summary and for indexes and offsets, which it takes at their longest.
type sizer struct {
	contexts, checksums, metadata bool

	names          map[string]struct{}
	bytes, indexes uint64
	roots, symbols uint64
	counts         uint64
	sum, largest   uint64
}

func newSizer(s *symbolmap.Samples) *sizer {
	z := &sizer{contexts: s.Contexts, checksums: s.Probes, metadata: s.Probes || s.Contexts || s.PreInlined, names: map[string]struct{}{}}
	for root := range s.Roots() {
		for symbol := range root.Tree() {
			z.metadata = z.metadata || symbol.Attributes != 0
		}
	}
	for _, name := range s.Listed() {
		z.bytes += uint64(len(name)) + 1
	}
	return z
}

func lebBytes[T int | uint32 | uint64](n T) uint64 { return uint64(bits.Len64(uint64(n)|1)+6) / 7 }

func positionBytes(at symbolmap.Position) uint64 {
	return lebBytes(at.Offset) + lebBytes(at.Discriminator)
}

func (z *sizer) addName(name string) {
	z.indexes++
	if _, known := z.names[name]; !known {
		z.names[name] = struct{}{}
		z.bytes += max(uint64(len(name))+1, hashBytes)
	}
}

func (z *sizer) addRoot(root symbolmap.Root) {
	z.roots++
	z.indexes++ // in the table of offsets
	z.bytes += lebBytes(root.Head)
	z.largest = max(z.largest, root.Head)
	if z.contexts {
		z.indexes++
		z.bytes += lebBytes(len(root.Callers)+1) + positionBytes(symbolmap.Position{})
		for _, caller := range root.Callers {
			z.addName(caller.Name)
			z.bytes += positionBytes(caller.At)
		}
	}
	for symbol := range root.Tree() {
		z.addSymbol(symbol)
	}
}

func (z *sizer) addSymbol(s *symbolmap.Symbol) {
	counts, _, inlined := s.Len()
	z.symbols++
	z.addName(s.Name())
	z.bytes += lebBytes(s.Total) + lebBytes(counts)
	for at, n := range s.Counts() {
		targets := 0
		for target := range s.TargetsAt(at) {
			targets++
			z.addName(target.Name)
			z.bytes += lebBytes(target.Count)
		}
		z.bytes += positionBytes(at) + lebBytes(n) + lebBytes(targets)
		z.counts, z.sum = z.counts+1, symbolmap.Add(z.sum, n)
	}
	callSites := lebBytes(inlined)
	for at := range s.Inlined() {
		callSites += positionBytes(at)
	}
	z.bytes += callSites
	if z.metadata {
		z.indexes++
		z.bytes += lebBytes(uint32(s.Attributes)) + callSites
	}
	if z.checksums {
		z.bytes += lebBytes(s.Checksum)
	}
}

func (z *sizer) size() uint64 {
	entries := uint64(len(z.names))
	if z.contexts {
		entries = max(entries, z.symbols)
	}
	const tables = 3 // names, contexts and offsets each start with their length
	size := z.bytes + (z.indexes+tables)*lebBytes(entries)
	size += z.roots * lebBytes(size)
	count, number := lebBytes(z.sum), lebBytes(z.counts)
	summaryBytes := 2*count + lebBytes(z.largest) + number + lebBytes(z.roots) + 1 + uint64(len(summary.Cutoffs))*(cutoffBytes+count+number)
	return headerBytes + summaryBytes + size
}
