package instrindexed

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/profconv/profconv/formats/internal/instrtarget"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// buckets is the functions as the file has them, in pieces that are encoded side by side.
type buckets struct {
	*table
	functions []*symbolmap.Function
	// The functions of name i are those from starts[i] to starts[i+1].
	starts []int

	pieces [][]byte
	// sizes has the bytes of each bucket.
	sizes []int
}

const bucketsInPiece, namesInChunk = 512, 1024

// bucketEncoder is what one goroutine reuses from piece to piece.
type bucketEncoder struct {
	encoder
	sites instrtarget.Sites
	chain []int
}

func encodeBuckets(ctx context.Context, env *plugins.Env, c *symbolmap.Counters, version uint32) (*buckets, error) {
	b := &buckets{functions: slices.AppendSeq(make([]*symbolmap.Function, 0, c.Len()), c.Functions())}
	b.starts = make([]int, 0, c.Len()+1)
	for i, f := range b.functions {
		if i == 0 || f.Name != b.functions[i-1].Name {
			b.starts = append(b.starts, i)
		}
	}
	hashes := make([]uint64, len(b.starts))
	err := parallel.Chunks(ctx, env.Threads(), len(hashes), namesInChunk, func(_, start, end int) error {
		for i := start; i < end; i++ {
			hashes[i] = instrprof.NameHash(b.functions[b.starts[i]].Name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	b.starts, b.table = append(b.starts, len(b.functions)), newTable(hashes)
	b.sizes, b.pieces = make([]int, len(b.heads)), make([][]byte, (len(b.heads)+bucketsInPiece-1)/bucketsInPiece)
	encoders := make([]bucketEncoder, env.Threads())
	err = parallel.For(ctx, len(encoders), len(b.pieces), func(worker, piece int) error {
		e := &encoders[worker]
		e.out, e.version = e.out[:0], version
		for bucket := piece * bucketsInPiece; bucket < min((piece+1)*bucketsInPiece, len(b.heads)); bucket++ {
			start := e.size()
			if err := e.bucket(b, bucket); err != nil {
				return err
			}
			b.sizes[bucket] = e.size() - start
		}
		b.pieces[piece] = slices.Clone(e.out)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var all instrtarget.Sites
	for i := range encoders {
		all.AddCounts(&encoders[i].sites)
	}
	all.Report(env)
	return b, nil
}

// offsets returns where each bucket lies if the first is at start, or zero for an empty one, and where the last ends.
func (b *buckets) offsets(start int) (offsets []uint64, end int) {
	offsets = make([]uint64, len(b.sizes))
	for i, size := range b.sizes {
		if size > 0 {
			offsets[i], start = uint64(start), start+size
		}
	}
	return offsets, start
}

func (e *bucketEncoder) bucket(b *buckets, bucket int) error {
	if e.chain = b.appendChain(e.chain[:0], bucket); len(e.chain) == 0 {
		return nil
	}
	if len(e.chain) > math.MaxUint16 {
		return errors.New("too many names have the same hash for one bucket; write instr-text")
	}
	e.out = binary.LittleEndian.AppendUint16(e.out, uint16(len(e.chain)))
	for _, i := range e.chain {
		e.item(b.hashes[i], b.functions[b.starts[i]:b.starts[i+1]])
	}
	return nil
}

func (e *bucketEncoder) item(hash uint64, functions []*symbolmap.Function) {
	e.words(hash, uint64(len(functions[0].Name)))
	size := e.reserve(0)
	e.out = append(e.out, functions[0].Name...)
	start := e.size()
	for _, f := range functions {
		e.words(f.Hash, uint64(len(f.Counts)), instrprof.FirstCounter(f))
		e.words(f.Counts[1:]...)
		if e.version >= instrprof.WithUniformity {
			e.packed(f.Bitmap)
			e.packed(f.Uniform)
		} else if e.version >= instrprof.WithBitmaps {
			e.words(uint64(len(f.Bitmap)))
			for _, b := range f.Bitmap {
				e.words(uint64(b))
			}
		}
		sites := e.sites.Of(f)
		if e.version < instrprof.WithVTables {
			sites[symbolmap.VTables] = nil
		}
		e.out = instrprof.AppendValueBlock(e.out, sites)
	}
	e.fill(size, start)
}

// packed pads by the length of the data, as a record starts wherever its name ends.
func (e *bucketEncoder) packed(data []byte) {
	e.words(uint64(len(data)))
	e.out = append(append(e.out, data...), make([]byte, -len(data)&7)...)
}
