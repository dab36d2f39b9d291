package instrindexed

import (
	"bytes"
	"context"
	"slices"

	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// readSorted decodes the items of the table side by side, and in the order of their names. The functions then
// need no sorting, and every later walk goes straight through memory. If anything is amiss it changes nothing
// and returns false, so that reading in the order of the file names the first fault.
func (d *decoder) readSorted(ctx context.Context, threads int, table uint64) bool {
	type item struct{ start, nameSize int }
	const nameAt = 24
	file, skimmer := d.file, *d
	var items []item
	skimmer.readTable(table, func() {
		start := skimmer.Offset()
		_, nameSize, size := skimmer.U64(), skimmer.U64(), skimmer.U64()
		skimmer.Skip(nameSize)
		skimmer.Skip(size)
		items = list.Append(items, item{start, int(nameSize)})
	})
	if skimmer.Err() != nil {
		return false
	}
	// The names are far apart in the file, and a copy of them all fits the processor's cache.
	type named struct {
		name  []byte
		start int
	}
	size := 0
	for _, item := range items {
		size += item.nameSize
	}
	names, sorted := make([]byte, 0, size), make([]named, len(items))
	for i, item := range items {
		names = append(names, file[item.start+nameAt:][:item.nameSize]...)
		sorted[i] = named{names[len(names)-item.nameSize:], item.start}
	}
	sorted = parallel.Sorted(sorted, func(a, b named) int { return bytes.Compare(a.name, b.name) })
	functions := make([][]*symbolmap.Function, (len(items)+namesInChunk-1)/namesInChunk)
	err := parallel.Chunks(ctx, threads, len(items), namesInChunk, func(_, start, end int) error {
		own, read := *d, make([]*symbolmap.Function, 0, end-start)
		// Loads that nothing waits for overlap, so this pass takes the cache misses of the next all at once.
		for _, item := range sorted[start:end] {
			const line = 64
			own.fetched += file[item.start] + file[min(item.start+line, len(file)-1)] + file[min(item.start+2*line, len(file)-1)]
		}
		for _, item := range sorted[start:end] {
			own.Seek(uint64(item.start))
			own.readItem(func(f *symbolmap.Function) { read = append(read, f) })
		}
		functions[start/namesInChunk] = read
		return own.Err()
	})
	if err != nil {
		return false
	}
	for _, f := range slices.Concat(functions...) {
		d.counters.Add(f)
	}
	*d = skimmer
	return true
}
