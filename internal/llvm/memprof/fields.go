// Package memprof holds what codecs and reports share about LLVM's heap profiles:
// their fields, what makes a context cold, the raw layout, and the records of the indexed section and of YAML.
package memprof

import (
	"encoding/binary"

	"github.com/profconv/profconv/symbolmap"
)

// The last two fields of a block describe a histogram, which only raw profiles hold. The model has neither.
const (
	LastStatistic    = symbolmap.MaxLifetimeAccessDensity
	HistogramSize    = LastStatistic + 1
	HistogramPointer = LastStatistic + 2
)

// Fields has LLVM's name and the bytes of each field, by tag. MIBEntryDef.inc defines them.
var Fields = [HistogramPointer + 1]struct {
	Name string
	Size int
}{
	{}, {"AllocCount", 4},
	{"TotalAccessCount", 8}, {"MinAccessCount", 8}, {"MaxAccessCount", 8},
	{"TotalSize", 8}, {"MinSize", 4}, {"MaxSize", 4},
	{"AllocTimestamp", 4}, {"DeallocTimestamp", 4},
	{"TotalLifetime", 8}, {"MinLifetime", 4}, {"MaxLifetime", 4},
	{"AllocCpuId", 4}, {"DeallocCpuId", 4},
	{"NumMigratedCpu", 4}, {"NumLifetimeOverlaps", 4}, {"NumSameAllocCpu", 4}, {"NumSameDeallocCpu", 4},
	{"DataTypeId", 8},
	{"TotalAccessDensity", 8}, {"MinAccessDensity", 4}, {"MaxAccessDensity", 4},
	{"TotalLifetimeAccessDensity", 8}, {"MinLifetimeAccessDensity", 4}, {"MaxLifetimeAccessDensity", 4},
	{"AccessHistogramSize", 4}, {"AccessHistogram", 8},
}

// Schema is the fields of a block, in their order.
type Schema []symbolmap.HeapField

// CompilerSchema returns the fields that clang reads.
func CompilerSchema() Schema {
	return Schema{symbolmap.AllocCount, symbolmap.TotalSize, symbolmap.TotalLifetime, symbolmap.TotalLifetimeAccessDensity}
}

// FullSchema returns all fields.
func FullSchema() (s Schema) {
	for field := symbolmap.AllocCount; field <= HistogramPointer; field++ {
		s = append(s, field)
	}
	return s
}

// Size returns the bytes of a block.
func (s Schema) Size() (size int) {
	for _, field := range s {
		size += Fields[field].Size
	}
	return size
}

// Getter returns a field of a block by its number, and whether it is known.
type Getter func(block int, field symbolmap.HeapField) (uint64, bool)

// Getter reads blocks that are stored by the schema.
func (s Schema) Getter(bytesOf func(block int) []byte) Getter {
	var known [len(Fields)]bool
	var offsets [len(Fields)]int
	for i, field := range s {
		known[field], offsets[field] = true, s[:i].Size()
	}
	return func(block int, field symbolmap.HeapField) (uint64, bool) {
		switch {
		case !known[field]:
			return 0, false
		case Fields[field].Size == 4:
			return uint64(binary.LittleEndian.Uint32(bytesOf(block)[offsets[field]:])), true
		}
		return binary.LittleEndian.Uint64(bytesOf(block)[offsets[field]:]), true
	}
}
