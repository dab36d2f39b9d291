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

// Encode calls emit with each chunk of a settled map. Equal maps give equal chunks.
// A chunk is valid only until emit returns.
func Encode(m *symbolmap.Map, emit func(*pluginpb.Chunk) error) error {
	e := &encoder{emit: emit, chunk: &pluginpb.Chunk{}, names: nameTable{indexes: map[string]uint32{}}}
	e.samples(&m.Samples)
	e.counters(&m.Counters)
	e.addresses(&m.Addresses)
	e.flush()
	return e.err
}

// encoder keeps its first error, and emits nothing after it.
type encoder struct {
	emit  func(*pluginpb.Chunk) error
	chunk *pluginpb.Chunk
	size  int
	names nameTable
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

// takeOptional leaves out a column of zeros.
func takeOptional[T uint32 | uint64](column *[]T) []T {
	if held := take(column); slices.ContainsFunc(held, func(n T) bool { return n != 0 }) {
		return held
	}
	return nil
}
