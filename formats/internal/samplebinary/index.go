package samplebinary

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/sampleorder"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// index is what a writer must know of the whole profile before it encodes any function.
type index struct {
	samples *symbolmap.Samples
	threads int
	// roots are in the order of their names or contexts, and heaviest in that of the file.
	roots    []symbolmap.Root
	heaviest []placedRoot
	names    sample.Names
	totals   sampleprof.Summary
	// attributes says that every symbol is written with its attributes.
	attributes bool
	// vtables says the same of the counts of vtables.
	vtables bool
}

// placedRoot is a root with its index in roots, which is also the number of its context.
type placedRoot struct {
	*symbolmap.Symbol
	place int
}

func newIndex(ctx context.Context, threads int, samples *symbolmap.Samples, vtables bool) (*index, error) {
	x := &index{samples: samples, vtables: vtables, threads: threads}
	tasks := []func(){
		func() { x.names = sample.NumberNames(samples, vtables) },
		func() { x.totals = sampleprof.Summarize(samples, summary.Cutoffs) },
		x.listRoots,
	}
	err := parallel.For(ctx, threads, len(tasks), func(_, i int) error { tasks[i](); return nil })
	x.attributes = samples.Contexts || samples.PreInlined || x.names.Attributes
	return x, err
}

// warnOfVTables spares nearly all profiles the walk that counts them.
func (x *index) warnOfVTables(env *plugins.Env) {
	if x.names.VTables && !x.vtables {
		sample.WarnOfVTables(env, x.samples)
	}
}

func (x *index) listRoots() {
	x.roots = slices.AppendSeq(make([]symbolmap.Root, 0, x.samples.Len()), x.samples.Roots())
	x.heaviest = make([]placedRoot, len(x.roots))
	for i, root := range x.roots {
		x.heaviest[i] = placedRoot{root.Symbol, i}
	}
	sampleorder.SortHeaviest(x.heaviest, func(root placedRoot) symbolmap.Root { return x.roots[root.place] })
}

// contexts returns the roots, if they are contexts.
func (x *index) contexts() []symbolmap.Root {
	if x.samples.Contexts {
		return x.roots
	}
	return nil
}

// encodeRoots encodes runs of n roots side by side. It returns the pieces, and where each root starts in them all.
func (x *index) encodeRoots(ctx context.Context, n int, prepare func(e *encoder, start, end int), encode func(e *encoder, i int)) (pieces [][]byte, offsets []int, err error) {
	size := min(n/(8*x.threads)+1, 128)
	pieces, offsets = make([][]byte, (n+size-1)/size), make([]int, n)
	encoders := make([]*encoder, x.threads)
	err = parallel.Chunks(ctx, x.threads, n, size, func(worker, start, end int) error {
		if encoders[worker] == nil {
			encoders[worker] = &encoder{index: x}
		}
		e := encoders[worker]
		e.data = e.data[:0]
		prepare(e, start, end)
		for i := start; i < end; i++ {
			offsets[i] = len(e.data)
			encode(e, i)
		}
		pieces[start/size] = bytes.Clone(e.data)
		return e.err
	})
	start := 0
	for i := range offsets {
		if i > 0 && i%size == 0 {
			start += len(pieces[i/size-1])
		}
		offsets[i] += start
	}
	return pieces, offsets, err
}

func (x *index) encodeFunctions(ctx context.Context, roots []placedRoot) (pieces [][]byte, offsets []int, err error) {
	return x.encodeRoots(ctx, len(roots), func(e *encoder, start, end int) { e.fetch(roots[start:end]) }, func(e *encoder, i int) { e.function(roots[i]) })
}

func (x *index) encodeMetadata(ctx context.Context) (pieces [][]byte, err error) {
	if x.samples.Probes || x.attributes {
		pieces, _, err = x.encodeRoots(ctx, len(x.roots), func(*encoder, int, int) {}, func(e *encoder, place int) {
			e.root(place)
			e.metadata(x.roots[place].Symbol)
		})
	}
	return pieces, err
}

func writePieces(w io.Writer, pieces [][]byte) error {
	for _, piece := range pieces {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}
