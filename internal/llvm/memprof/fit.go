package memprof

import (
	"encoding/binary"
	"math"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Fitted is the statistics of a heap profile, cut to the sizes of LLVM's fields. The totals of a context are scaled down
// with its count, as their quotients say what is cold. Other fields saturate.
type Fitted struct {
	heap   *symbolmap.Heap
	scaled map[int]*symbolmap.HeapStats
}

// Fit warns of the contexts that it scales.
func Fit(env *plugins.Env, h *symbolmap.Heap) Fitted {
	f := Fitted{h, map[int]*symbolmap.HeapStats{}}
	for i := range h.Len() {
		if count, _ := h.Get(i, symbolmap.AllocCount); count > math.MaxUint32 {
			f.scaled[i] = new(StatsOf(h.Get, i))
			f.scaled[i].Scale(func(uint64) uint64 { return math.MaxUint32 })
		}
	}
	env.Warnf("counts-scaled", uint64(len(f.scaled)),
		"LLVM counts the allocations of a context in 32 bits, so larger counts are scaled down with their totals, which keeps what is cold; use smaller weights")
	return f
}

// Get is a [Getter] by the number of a context.
func (f Fitted) Get(i int, field symbolmap.HeapField) (value uint64, known bool) {
	switch scaled := f.scaled[i]; {
	case field > LastStatistic:
	case scaled != nil:
		value, known = scaled.Get(field)
	default:
		value, known = f.heap.Get(i, field)
	}
	if Fields[field].Size == 4 {
		value = min(value, math.MaxUint32)
	}
	return value, known
}

// Encode stores the block of each context in zeroed bytes, stride apart. It goes by field, as the contexts lie in
// no order in the model's columns, and one column fits the processor's cache.
func (f Fitted) Encode(blocks []byte, stride int, schema Schema) {
	for n, field := range schema {
		if field > LastStatistic {
			continue
		}
		start, narrow := schema[:n].Size(), Fields[field].Size == 4
		put := func(i int, value uint64) {
			if narrow {
				binary.LittleEndian.PutUint32(blocks[start+i*stride:], uint32(min(value, math.MaxUint32)))
			} else {
				binary.LittleEndian.PutUint64(blocks[start+i*stride:], value)
			}
		}
		for i := range f.heap.Len() {
			value, _ := f.heap.Get(i, field)
			put(i, value)
		}
		for i, stats := range f.scaled {
			value, _ := stats.Get(field)
			put(i, value)
		}
	}
}
