// Package mapcodec turns a symbol map into the chunks of plugins/plugin.proto, and back.
package mapcodec

import (
	"slices"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

// A chunk is sent once it holds about chunkSize bytes, if a number takes cellSize.
const (
	chunkSize = 1 << 20
	cellSize  = 2
)

// Encode calls emit with each chunk of a settled map, which may have kept all versions. Equal maps give equal chunks.
// A chunk is valid only until emit returns.
func Encode(m *symbolmap.Map, emit func(*pluginpb.Chunk) error) error {
	return (&encoder{emit: emit}).encode(m)
}

// partCodecs has a row for each part, in the order in which they are sent.
var partCodecs = []struct {
	part   symbolmap.Parts
	encode func(*encoder, *symbolmap.Map)
	decode func(*Decoder, *pluginpb.Chunk)
}{
	{symbolmap.SamplesPart, (*encoder).samples, (*Decoder).samples},
	{symbolmap.CountersPart, (*encoder).counters, (*Decoder).counters},
	{symbolmap.AddressesPart, (*encoder).addresses, (*Decoder).addresses},
	{symbolmap.HeapPart, (*encoder).heap, (*Decoder).heap},
	{symbolmap.HeapAddressesPart, (*encoder).heapAddresses, (*Decoder).heapAddresses},
}

func (e *encoder) encode(m *symbolmap.Map) error {
	e.chunk, e.names.indexes = &pluginpb.Chunk{}, map[string]uint32{}
	for _, codec := range partCodecs {
		if !e.version1 || codec.part&Version1Parts != 0 {
			codec.encode(e, m)
		}
	}
	if !e.version1 {
		e.provenance(&m.Provenance)
	}
	e.flush()
	return e.err
}

// encoder keeps its first error, and emits nothing after it.
type encoder struct {
	emit     func(*pluginpb.Chunk) error
	version1 bool
	chunk    *pluginpb.Chunk
	size     int
	names    nameTable
	// numBinaries is the number of those sent for the addresses part.
	numBinaries uint32
	// symbols outlives the chunks, so that its columns are allocated once.
	symbols symbolColumns
	err     error
}

func (e *encoder) name(name string) uint32 {
	index, added := e.names.index(name)
	if added {
		e.chunk.Names = append(e.chunk.Names, []byte(name))
		e.size += len(name)
	}
	return index
}

// endRow follows a row of that many numbers, and reports whether the chunk has ended with it.
func (e *encoder) endRow(cells int) bool {
	if e.size += cells * cellSize; e.size < chunkSize {
		return false
	}
	e.flush()
	return true
}

func (e *encoder) flush() {
	e.chunk.Symbols = e.symbols.take()
	trimAllocations(e.chunk.GetHeap().GetAllocations())
	trimAllocations(e.chunk.GetHeapAddresses().GetAllocations())
	if e.size > 0 && e.err == nil {
		e.err = e.emit(e.chunk)
	}
	e.chunk, e.size = &pluginpb.Chunk{}, 0
}

// nameList fills one of a chunk's lists of names.
func (e *encoder) nameList(names []string, list func(*pluginpb.Chunk) *[]uint32) {
	for _, name := range names {
		indexes := list(e.chunk)
		*indexes = append(*indexes, e.name(name))
		e.endRow(1)
	}
}

// take empties a column and returns what it held, which is valid until the column is filled again.
func take[T any](column *[]T) []T {
	held := *column
	*column = held[:0]
	return held
}

func takeOptional[T uint32 | uint64](column *[]T) []T { return optional(take(column)) }

// optional leaves out a column of zeros.
func optional[T uint32 | uint64](column []T) []T {
	if slices.ContainsFunc(column, func(n T) bool { return n != 0 }) {
		return column
	}
	return nil
}

// need returns a table of a chunk, and creates it if there is none.
func need[T any](table **T) *T {
	if *table == nil {
		*table = new(T)
	}
	return *table
}
