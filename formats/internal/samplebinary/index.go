package samplebinary

import (
	"bytes"
	"context"
	"slices"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/parallel"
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
	sample.SortHeaviest(x.heaviest, func(root placedRoot) symbolmap.Root { return x.roots[root.place] })
}

// contexts returns the roots, if they are contexts.
func (x *index) contexts() []symbolmap.Root {
	if x.samples.Contexts {
		return x.roots
	}
	return nil
}

// encodeFunctions returns the encoded roots, and where each starts.
func (x *index) encodeFunctions(ctx context.Context, roots []placedRoot) (data []byte, offsets []int, err error) {
	const batchSize = 128
	batches := slices.Collect(slices.Chunk(roots, batchSize))
	encoded, encoders := make([][]byte, len(batches)), make([]*encoder, x.threads)
	offsets = make([]int, len(roots))
	err = parallel.For(ctx, x.threads, len(batches), func(worker, batch int) error {
		if encoders[worker] == nil {
			encoders[worker] = &encoder{index: x}
		}
		e := encoders[worker]
		e.data = e.data[:0]
		e.fetch(batches[batch])
		for i, root := range batches[batch] {
			offsets[batch*batchSize+i] = len(e.data)
			e.function(root)
		}
		encoded[batch] = bytes.Clone(e.data)
		return e.err
	})
	start := 0
	for batch, part := range encoded {
		for i := range batches[batch] {
			offsets[batch*batchSize+i] += start
		}
		start += len(part)
	}
	return slices.Concat(encoded...), offsets, err
}
