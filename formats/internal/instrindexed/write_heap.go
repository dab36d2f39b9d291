package instrindexed

import (
	"cmp"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

var order = binary.LittleEndian

func holdsSeparator(name string) bool {
	return strings.ContainsAny(name, "\x00"+instrprof.NameSeparator)
}

// stream is an encoder that hands its bytes on in pieces, and gets an empty buffer for each.
type stream struct {
	encoder
	pass func(piece []byte) (buffer []byte)
}

// pieceSize fits the processor's cache, and passes by the buffer of an output.
const pieceSize = 256 << 10

func (s *stream) spill() {
	if len(s.out) >= pieceSize {
		s.out = s.pass(s.out)
	}
}

// pipe writes what encode makes. Both take about as long, so with threads to spare they run side by side.
func pipe(threads int, w io.Writer, encode func(*stream)) (err error) {
	write := func(piece []byte) []byte {
		if err == nil {
			_, err = w.Write(piece)
		}
		return piece[:0]
	}
	run := func(pass func([]byte) []byte) {
		s := &stream{pass: pass}
		encode(s)
		pass(s.out)
	}
	if threads < 2 {
		run(write)
		return err
	}
	const buffers = 4
	full, empty := make(chan []byte, buffers), make(chan []byte, buffers+1)
	for range buffers {
		empty <- make([]byte, 0, pieceSize+pieceSize/8)
	}
	failure := make(chan error, 1)
	go func() {
		defer close(full)
		failure <- parallel.Guard(func() error {
			run(func(piece []byte) []byte { full <- piece; return <-empty })
			return nil
		})
	}()
	for piece := range full {
		empty <- write(piece)
	}
	return cmp.Or(<-failure, err)
}

// diskTable is a hash table whose keys are their own hashes, with its place in the file.
type diskTable struct {
	*table
	// keyLengths says that an entry states the length of its key.
	keyLengths bool
	size       func(i int) int
	encode     func(s *stream, i int)

	// entries, buckets and end are offsets in the file, and so is each of starts.
	entries, buckets, end int
	padding               int
	starts                []uint64
}

func (t *diskTable) place(keys []uint64, at int) *diskTable {
	t.table, t.entries = newTable(keys), at
	t.starts = make([]uint64, len(t.heads))
	header := 24
	if t.keyLengths {
		header += 8
	}
	var chain []int
	for bucket := range t.starts {
		if chain = t.appendChain(chain[:0], bucket); len(chain) > 0 {
			t.starts[bucket], at = uint64(at), at+2
		}
		for _, i := range chain {
			at += header + t.size(i)
		}
	}
	t.padding = -at & 7
	t.buckets = at + t.padding
	t.end = t.buckets + 16 + 8*len(t.starts)
	return t
}

func (t *diskTable) write(s *stream) {
	var chain []int
	for bucket := range t.starts {
		if chain = t.appendChain(chain[:0], bucket); len(chain) > 0 {
			s.out = order.AppendUint16(s.out, uint16(len(chain)))
		}
		for _, i := range chain {
			if s.words(t.hashes[i]); t.keyLengths {
				s.words(8)
			}
			s.words(uint64(t.size(i)), t.hashes[i])
			t.encode(s, i)
			s.spill()
		}
	}
	s.out = append(s.out, make([]byte, t.padding)...)
	s.words(uint64(len(t.starts)), uint64(len(t.hashes)))
	s.words(t.starts...)
}

// place returns the size of the section at an offset, and what writes it.
func (h *heapSection) place(start, threads int) (size int, write func(io.Writer) error) {
	layOut := h.placeArrays
	if h.version < memprof.WithStackArray {
		layOut = h.placeTables
	}
	end, encode := layOut(start)
	return end - start, func(w io.Writer) error { return pipe(threads, w, encode) }
}

func (h *heapSection) encodeSchema(s *stream) {
	s.words(uint64(len(h.schema)))
	for _, field := range h.schema {
		s.words(uint64(field))
	}
}

func (h *heapSection) encodeFrame(s *stream, id int) {
	frame, inlined := h.Heap.Frame(symbolmap.FrameID(id)), byte(0)
	if frame.Inlined {
		inlined = 1
	}
	s.words(frame.Function, uint64(frame.Column)<<32|uint64(frame.Offset))
	s.out = append(s.out, inlined)
}

func (h *heapSection) placeArrays(start int) (end int, encode func(*stream)) {
	frames, summary := start+8*(5+len(h.schema)), h.summary.Words()
	if h.version >= memprof.WithSummary {
		frames += 8 + 4 + 8*len(summary)
	}
	stacks := frames + memprof.FrameSize*h.Heap.NumFrames()
	records := h.placeRecords(stacks + 4*int(h.stacks.words))
	return records.end + len(h.data), func(s *stream) {
		s.words(h.version, uint64(stacks), uint64(records.entries), uint64(records.buckets))
		if h.version >= memprof.WithSummary {
			s.words(uint64(records.end * min(len(h.data), 1)))
			s.out = order.AppendUint32(s.out, uint32(len(summary)))
			s.words(summary...)
		}
		h.encodeSchema(s)
		for id := range h.Heap.NumFrames() {
			h.encodeFrame(s, id)
			s.spill()
		}
		h.encodeStackArray(s)
		records.write(s)
		s.out = append(s.out, h.data...)
	}
}

func (h *heapSection) encodeStackArray(s *stream) {
	a := &h.stacks
	for stack := symbolmap.StackID(h.Heap.NumStacks()); stack > 0; stack-- {
		callers, frame := h.Heap.Pop(stack)
		out := s.out
		if depth := a.depths[stack]; depth >= referred {
			out = order.AppendUint32(out, uint32(depth-referred))
		}
		if out = order.AppendUint32(out, uint32(frame)); a.jumps(stack, callers) {
			out = order.AppendUint32(out, a.places[callers]-(a.places[stack]-1))
		}
		s.out = out
		s.spill()
	}
}

// idOf spreads numbers over the buckets of version 2, and gives each its own id.
func idOf[T ~uint32 | int](number T) uint64 {
	id := (uint64(number) + 1) * 0x9e3779b97f4a7c15
	return id ^ id>>32
}

func (h *heapSection) placeTables(start int) (end int, encode func(*stream)) {
	records := h.placeRecords(start + 8*(7+len(h.schema)))
	var frameIDs, stackIDs []uint64
	var listed []symbolmap.StackID
	for id := range h.Heap.NumFrames() {
		frameIDs = append(frameIDs, idOf(id))
	}
	for stack, depth := range h.stacks.depths {
		if depth >= referred {
			stackIDs, listed = append(stackIDs, idOf(stack)), append(listed, symbolmap.StackID(stack))
		}
	}
	frames := (&diskTable{keyLengths: true, size: func(int) int { return memprof.FrameSize }, encode: h.encodeFrame}).place(frameIDs, records.end)
	stacks := (&diskTable{
		size: func(i int) int { return 8 * int(h.stacks.depths[listed[i]]-referred) },
		encode: func(s *stream, i int) {
			for stack := listed[i]; stack != 0; {
				var frame symbolmap.FrameID
				stack, frame = h.Heap.Pop(stack)
				s.words(frameIDs[frame])
			}
		},
	}).place(stackIDs, frames.end)
	return stacks.end, func(s *stream) {
		s.words(h.version, uint64(records.buckets), uint64(frames.entries), uint64(frames.buckets), uint64(stacks.entries), uint64(stacks.buckets))
		h.encodeSchema(s)
		records.write(s)
		frames.write(s)
		stacks.write(s)
	}
}

func (h *heapSection) placeRecords(at int) *diskTable {
	guids := make([]uint64, len(h.List))
	for i, record := range h.List {
		guids[i] = record.GUID
	}
	size := func(i int) int {
		record := &h.List[i]
		size := 16 + len(record.Allocations)*h.siteSize + len(record.Calls)*h.referenceSize()
		for _, call := range record.Calls {
			if h.version >= memprof.WithSummary {
				size += 8 + 8*len(call.Callees)
			}
		}
		return size
	}
	return (&diskTable{keyLengths: true, size: size, encode: h.encodeRecord}).place(guids, at)
}

func (h *heapSection) referenceSize() int {
	if h.version < memprof.WithStackArray {
		return 8
	}
	return 4
}

func (h *heapSection) appendReference(out []byte, stack symbolmap.StackID) []byte {
	if h.version < memprof.WithStackArray {
		return order.AppendUint64(out, idOf(stack))
	}
	return order.AppendUint32(out, h.stacks.reference(stack))
}

func (h *heapSection) encodeRecord(s *stream, i int) {
	record := &h.List[i]
	s.words(uint64(len(record.Allocations)))
	for some := range slices.Chunk(record.Allocations, 256) {
		s.out = gather(s.out, h.sites, h.siteSize, some)
		s.spill()
	}
	s.words(uint64(len(record.Calls)))
	for _, call := range record.Calls {
		if s.out = h.appendReference(s.out, call.Stack); h.version >= memprof.WithSummary {
			s.words(uint64(len(call.Callees)))
			s.words(call.Callees...)
		}
	}
}

// gather copies the usual size without a call, so that the misses of the cache overlap.
func gather(out, sites []byte, size int, allocations []memprof.Allocation) []byte {
	const usual = 32
	start := len(out)
	out = slices.Grow(out, size*len(allocations))[:start+size*len(allocations)]
	for i, a := range allocations {
		if to, from := out[start+i*size:], sites[int(a.Block)*size:]; size == usual {
			site := [usual]byte(from)
			*(*[usual]byte)(to) = site
		} else {
			copy(to, from[:size])
		}
	}
	return out
}
