// Package refresh carries a sample profile over to another build of its program, and says how much of it fits that build as it is.
//
// It works on outlines. That of the new build comes from its binary; that of the old one from its binary too,
// or else from the profile, which shows less. Functions are matched, then their positions aligned, then the calls at those.
package refresh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Options say where to carry a profile.
type Options struct {
	// New is the build to carry it to, and Old the one that it was taken from, if that is at hand.
	New, Old []plugins.Binary
	// KeepMissing keeps the functions that the new build lacks. Those that the old one lacks too are always kept.
	KeepMissing bool
	// Reshape gives the profile the inlining of the new build, and new code the counts of its basic blocks.
	Reshape bool
	// CutSuffixes takes a name for that of a function which only adds a suffix to it, as a compiler may.
	CutSuffixes bool
}

// Outcome is what becomes of some weight. Where several apply, it is the last of them.
type Outcome uint8

// The outcomes.
const (
	Unchanged Outcome = iota
	Moved
	Renamed
	Dropped
)

// String returns the outcome's name in lower case.
func (o Outcome) String() string { return [...]string{"unchanged", "moved", "renamed", "dropped"}[o] }

// Weights has a weight for each [Outcome].
type Weights [Dropped + 1]uint64

func (w *Weights) add(o Outcome, n uint64) { w[o] = symbolmap.Add(w[o], n) }

// Total returns the sum of all outcomes.
func (w Weights) Total() (sum uint64) {
	for _, n := range w {
		sum = symbolmap.Add(sum, n)
	}
	return sum
}

// MarshalJSON names the outcomes.
func (w Weights) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, `{"%s":%d,"%s":%d,"%s":%d,"%s":%d}`, Unchanged, w[Unchanged], Moved, w[Moved], Renamed, w[Renamed], Dropped, w[Dropped]), nil
}

// Change is what became of a function's own weight, in all its copies.
type Change struct {
	Name    string  `json:"name"`
	Weights Weights `json:"weight"`
	// Unaligned says that a copy keeps its old checksum and its counts, which count as dropped.
	Unaligned bool `json:"unaligned,omitempty"`
}

// Rename is a function whose profile has gone to one of another name.
type Rename struct {
	From string `json:"from"`
	To   string `json:"to"`
	// By is the evidence: "name", "callers" or "body".
	By string `json:"by"`
	// Weight is that of the function's own code.
	Weight uint64 `json:"weight"`
}

// Result is a refreshed profile, and the account of it.
type Result struct {
	Samples *symbolmap.Samples
	// Weight is that of the old profile's totals, Counts that of its counts, and Calls that of its call targets.
	Weight, Counts, Calls Weights
	// Changes leaves out the functions that stay as they are. It and Renames start with the heaviest.
	Changes []Change
	Renames []Rename
	// Misfit is the weight that does not fit the old build, and was aligned as if there were none.
	Misfit uint64
	// Outlined and Inlined count the calls whose inlining was changed, and Filled the positions that were given a count.
	Outlined, Inlined, Filled int
	// Pruned is the weight that was carried to copies of code which the new build has optimized away.
	Pruned uint64
}

// Refresher holds a profile and the outlines of its builds. It does not change the profile.
type Refresher struct {
	// New is the outline of the new build.
	New *outline.Build
	old *outline.Build

	options Options
	threads int
	profile
	spellings sync.Map // by name
	pairs     map[pairKey]*pair
	// taken has the new functions that an old one is matched with.
	taken map[*outline.Function]bool
	// stale says that some position of the profile contradicts the new build, so that weaker evidence counts too.
	stale   bool
	aligner aligner
}

// New reads the builds. Its errors name the file.
func New(ctx context.Context, env *plugins.Env, samples *symbolmap.Samples, options Options) (_ *Refresher, err error) {
	r := &Refresher{
		options: options, threads: env.Threads(), profile: survey(samples),
		pairs: map[pairKey]*pair{}, taken: map[*outline.Function]bool{},
	}
	read := outline.Options{Probes: samples.Probes, Looks: options.Old != nil, CutSuffixes: options.CutSuffixes}
	err = parallel.Tasks(ctx, r.threads, func() (err error) {
		withBodies := read
		withBodies.Bodies = options.Reshape && r.canReshape()
		r.New, err = outline.Read(ctx, env, options.New, withBodies)
		return err
	}, func() (err error) {
		if options.Old != nil {
			r.old, err = outline.Read(ctx, env, options.Old, read)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	r.recodeDiscriminators(env.For)
	return r, nil
}

// Old returns the outline of the old build, or nil.
func (r *Refresher) Old() *outline.Build { return r.old }

// recodeDiscriminators gives the outlines the profile's kind of discriminators. A profile for GCC 12 has none,
// and one for clang of code by GCC has them as LLVM decodes them.
func (r *Refresher) recodeDiscriminators(compiler plugins.Compiler) {
	chosen, recode := func(f *outline.Function) bool { return f.ByGCC }, program.BaseDiscriminator
	switch {
	case r.samples.Probes:
		return
	case !r.discriminators:
		chosen, recode = func(*outline.Function) bool { return true }, func(uint32) uint32 { return 0 }
	case compiler.Family == "gcc" || !r.fitsDecoded(cmp.Or(r.old, r.New)):
		return
	}
	if r.New.Recode(chosen, recode); r.old != nil {
		r.old.Recode(chosen, recode)
	}
}

func (r *Refresher) fitsDecoded(build *outline.Build) bool {
	balance := 0
	for _, src := range r.sources {
		f := build.Find(src.name)
		if f == nil || !f.ByGCC {
			continue
		}
		sampled := src.versions[0].outline()
		for _, site := range f.Sites {
			decoded := symbolmap.Position{Offset: site.At.Offset, Discriminator: program.BaseDiscriminator(site.At.Discriminator)}
			// Only where the profile has just one of the two, and decoding does not merely lose the discriminator.
			switch plain := sampled.Site(site.At) != nil; {
			case plain && decoded != site.At:
				balance--
			case !plain && sampled.Site(decoded) != nil && f.Site(decoded) == nil:
				balance += 2
			}
		}
	}
	return balance > 0
}

// Run carries the profile over.
func (r *Refresher) Run(ctx context.Context) (*Result, error) {
	if err := r.match(ctx); err != nil {
		return nil, err
	}
	c := carrier{Refresher: r, result: &Result{Samples: &symbolmap.Samples{}}, renames: map[[2]string]*Rename{}, hoisted: map[hoistKey]route{}}
	if err := c.carryAll(ctx); err != nil {
		return nil, err
	}
	result := c.result
	if r.samples.Probes {
		// What could not be aligned must not outweigh a version that fits.
		KeepFitting(result.Samples, func(name string, checksum uint64) bool {
			f := r.New.Find(name)
			return f != nil && f.Checksum == checksum
		})
	}
	for _, src := range r.sources {
		for o, n := range src.change.Weights {
			result.Weight.add(Outcome(o), n)
		}
		if w := src.change.Weights; w.Total() > w[Unchanged] {
			result.Changes = append(result.Changes, src.change)
		}
		if src.misfit {
			result.Misfit = symbolmap.Add(result.Misfit, src.weight)
		}
	}
	for _, rename := range c.renames {
		result.Renames = append(result.Renames, *rename)
	}
	slices.SortStableFunc(result.Changes, func(a, b Change) int {
		return cmp.Compare(b.Weights.Total()-b.Weights[Unchanged], a.Weights.Total()-a.Weights[Unchanged])
	})
	slices.SortFunc(result.Renames, func(a, b Rename) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), strings.Compare(a.From, b.From), strings.Compare(a.To, b.To))
	})
	if r.options.Reshape && r.canReshape() && len(result.Changes) > 0 {
		return result, r.reshape(ctx, result)
	}
	return result, nil
}
