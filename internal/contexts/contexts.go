// Package contexts makes context-sensitive profiles from samples that have both a call stack and a branch stack.
//
// The branches of each sample are undone one by one, which gives the call stack of every range and branch.
// Those are counted into a tree of contexts, which a pre-inliner then prunes to what a compiler would inline.
package contexts

import (
	"context"
	"iter"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// IgnoreStacksOption asks for no contexts, but for the samples that they would have.
const IgnoreStacksOption = "ignore-stacks"

// StackOptions returns the options that say which frames make a context.
func StackOptions() []plugins.Option {
	return []plugins.Option{
		{Name: IgnoreStacksOption, Doc: "use call stacks only to drop the branch stacks of samples in a prologue or an epilogue, as llvm-profgen does"},
		{Name: "compress-recursion", Kind: plugins.Integer, Doc: "fold repeats of up to this many frames in a context; 0 folds none, and by default there is no limit"},
		{Name: "context-depth", Kind: plugins.Integer, Doc: "keep this many callers in a context; by default all"},
		{Name: "stack-depth", Kind: plugins.Integer, Doc: "keep this many frames of a call stack, before inlined ones are added; by default all"},
		{Name: "tail-calls", Default: "true", Doc: "restore frames that tail calls removed, where only one path fits (probes only)"},
		{Name: "tail-call-depth", Kind: plugins.Integer, Doc: "restore at most this many in a row; by default any number"},
	}
}

// Options returns the options that [Generate] and [Refine] read. The defaults are those of llvm-profgen.
func Options() []plugins.Option {
	return slices.Concat(StackOptions(), []plugins.Option{
		{Name: "preinline", Default: "true", Doc: "keep only the contexts that a compiler would inline, and merge the others into their functions"},
		{Name: "merge-cold", Doc: "merge cold contexts; by default only without the pre-inliner"},
		{Name: "cold-depth", Kind: plugins.Integer, Default: "1", Doc: "keep this many frames of a cold context when merging"},
		{Name: "nest", Default: "true", Doc: "write contexts as inline trees"},
		{Name: "hot-cutoff", Kind: plugins.Integer, Default: strconv.Itoa(summary.HotCutoff), Doc: "the counts that make up this share, in parts per million, are hot"},
		{Name: "cold-cutoff", Kind: plugins.Integer, Default: strconv.Itoa(summary.ColdCutoff), Doc: "those beyond this share are cold"},
		{Name: "hot-count", Kind: plugins.Integer, Doc: "the least hot count, whatever its share"},
		{Name: "cold-count", Kind: plugins.Integer, Doc: "the largest cold count, whatever its share"},
	}, preinlineOptions())
}

// Used is how much of the recording went into contexts.
type Used struct{ Ranges, Branches uint64 }

// generator holds what all phases share.
type generator struct {
	options plugins.Values
	program *program.Program
	probes  *probe.Table // nil for a profile by lines
	tree    *tree
	// functions returns that of each frame of the probe table.
	functions func() []*function
	// orders is by probe, and ordering by frame. They serve orderOf.
	orders   []int32
	ordering []sync.Once
	// The limits of the options of the same names.
	recursion, contextDepth, stackDepth int
}

func newGenerator(env *plugins.Env, p *program.Program, probes *probe.Table) *generator {
	g := &generator{options: env.Options, program: p, probes: probes, tree: newTree()}
	g.recursion, g.contextDepth, g.stackDepth = g.limit("compress-recursion"), g.limit("context-depth"), g.limit("stack-depth")
	g.functions = sync.OnceValue(func() []*function {
		functions, known := make([]*function, len(probes.Frames)), map[*probe.Descriptor]*function{}
		for i, f := range probes.Frames {
			if functions[i] = known[f.Descriptor]; functions[i] == nil {
				functions[i] = g.tree.function(f.Name)
				known[f.Descriptor] = functions[i]
			}
		}
		return functions
	})
	return g
}

func (g *generator) limit(name string) int {
	if !g.options.Has(name) {
		return math.MaxInt32
	}
	return int(min(g.options.Integer(name), math.MaxInt32))
}

// Generate fills samples, by probes if there are any, and else by lines.
func Generate(ctx context.Context, env *plugins.Env, p *program.Program, probes *probe.Table, stacks []iter.Seq[counts.Stack], samples *symbolmap.Samples) (Used, error) {
	g, u := newGenerator(env, p, probes), newUnwinder(p, probes == nil)
	if err := u.unwindAll(ctx, env, stacks); err != nil {
		return Used{}, err
	}
	var sizes sizes
	measure := func() {
		if g.options.Flag("preinline") {
			sizes = g.sizes()
		}
	}
	var err error
	if probes == nil {
		parallel.Do(func() { g.countLines(u) }, measure)
	} else {
		err = g.countProbes(ctx, env, u, measure)
	}
	if err != nil {
		return Used{}, err
	}
	return u.used, g.prune(ctx, env.Threads(), sizes, samples)
}

// Refine pre-inlines, merges and nests the contexts of a profile as [Generate] does. The program has its functions loaded.
func Refine(ctx context.Context, env *plugins.Env, p *program.Program, probes *probe.Table, samples *symbolmap.Samples) error {
	g := newGenerator(env, p, probes)
	for root := range samples.Roots() {
		g.named(root.Callers, root.Name()).profile().Merge(root.Symbol)
	}
	samples.Delete(func(symbolmap.Root) bool { return true })
	return g.prune(ctx, env.Threads(), g.sizes(), samples)
}

// named returns the node of a context that is spelled out.
func (g *generator) named(callers []symbolmap.Frame, name string) *node {
	frames := make([]frame, len(callers))
	for i, caller := range callers {
		frames[i] = frame{g.tree.function(caller.Name), caller.At}
	}
	return g.tree.context(frames, g.tree.function(name))
}

// prune moves what is worth keeping of the tree into samples.
func (g *generator) prune(ctx context.Context, threads int, sizes sizes, samples *symbolmap.Samples) error {
	options := g.options
	limits, err := g.finish(ctx, threads)
	if err != nil {
		return err
	}
	if options.Flag("preinline") {
		preinline(g.tree, sizes, limits, options)
		samples.PreInlined = true
	}
	if options.Flag("merge-cold") || !options.Has("merge-cold") && !options.Flag("preinline") {
		g.tree.mergeCold(limits.hot, max(g.limit("cold-depth"), 1))
	}
	if samples.Contexts = !options.Flag("nest"); samples.Contexts {
		g.tree.root.export(nil, samples)
	} else {
		g.tree.exportNested(samples)
	}
	return ctx.Err()
}

// shorten folds recursion in a sequence of callers, in place, and keeps its innermost frames.
func shorten[T comparable](frames []T, recursion, depth int) []T {
	for size := 1; size <= min(recursion, len(frames)/2); size++ {
		// matched counts the latest frames that equal those one period earlier.
		kept, matched := size, 0
		for _, frame := range frames[size:] {
			frames[kept] = frame
			kept++
			if frame != frames[kept-1-size] {
				matched = 0
			} else if matched++; matched == size {
				kept, matched = kept-size, 0
			}
		}
		frames = frames[:kept]
	}
	return frames[max(len(frames)-depth, 0):]
}
