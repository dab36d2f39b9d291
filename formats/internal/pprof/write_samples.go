package pprof

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// treeWriter writes inline trees: a sample for each count, and one for each call target.
type treeWriter struct {
	*builder
	samples *symbolmap.Samples
	// declared has the true files and start lines, if the user gave binaries.
	declared map[string]frames.Function
	// stack is a place for the innermost location, then the calling context from the inside out.
	stack          []*profile.Location
	discriminators bool
}

func addSamples(ctx context.Context, env *plugins.Env, b *builder, samples *symbolmap.Samples) (err error) {
	if err := checkGrowth(samples); err != nil {
		return err
	}
	w := treeWriter{builder: b, samples: samples}
	switch {
	case samples.NoLines && b.forGo:
		return compiler.ErrNoLines
	case samples.NoLines:
	case samples.Probes && b.forGo:
		return errors.New("the profile counts pseudo probes, and Go needs lines; convert the recording itself")
	case samples.Probes:
		env.Notef("the profile counts pseudo probes, so each line number is 1 more than the id of a probe")
	case !b.forGo:
		if w.declared, err = declarationsOfGiven(ctx, env); err != nil {
			return err
		}
		if len(w.declared) == 0 {
			env.Notef("lines count from 1 at the start of each function; for files and true lines, give the program with --binary")
		}
	}
	for root := range samples.Roots() {
		if err := ctx.Err(); err != nil {
			return err
		}
		w.addRoot(root)
	}
	if b.forGo {
		warnOfElidedTypes(env, b.profile.Function)
	}
	if w.discriminators {
		env.Notef("pprof has no discriminators, so the counts of one line are added")
	}
	return nil
}

func warnOfElidedTypes(env *plugins.Env, functions []*profile.Function) {
	var elided []string
	for _, f := range functions {
		if names.HasElidedGoTypes(f.Name) {
			elided = append(elided, textio.Printable(f.Name))
		}
	}
	env.Warnf("generic-names", uint64(len(elided)), "Go matches generic functions by their full names, which are not known for %s; "+
		"give the program that was profiled with --binary, or profile with Go 1.21 or later", textio.Some(elided))
}

// Each location repeats all the frames that it is inlined in, so a deep tree grows with the square of its depth.
const (
	maxMeanDepth = 64
	anyDepth     = 1 << 20 // frames up to which the depth does not matter
)

func checkGrowth(samples *symbolmap.Samples) error {
	var locations, levels uint64
	var measure func(s *symbolmap.Symbol, depth uint64)
	measure = func(s *symbolmap.Symbol, depth uint64) {
		counts, targets, _ := s.Len()
		n := uint64(1 + counts + targets)
		locations, levels = locations+n, levels+n*depth
		for _, callee := range s.Inlined() {
			measure(callee, depth+1)
		}
	}
	for root := range samples.Roots() {
		measure(root.Symbol, 0)
	}
	if levels > max(anyDepth, maxMeanDepth*locations) {
		return fmt.Errorf("the counts are inlined %d deep on average, beyond the limit of %d for pprof; add --step flatten:depth=%[2]d", levels/locations, maxMeanDepth)
	}
	return nil
}

func declarationsOfGiven(ctx context.Context, env *plugins.Env) (map[string]frames.Function, error) {
	binaries, err := pairing.Given(ctx, env)
	if err != nil {
		return nil, err
	}
	return frames.Declarations(ctx, env, binaries)
}

func (w *treeWriter) declaration(name string) frames.Function {
	if f := w.declared[name]; f.Start > 0 {
		return f
	}
	return frames.Function{Name: name, Start: 1}
}

func (w *treeWriter) frame(name string, at symbolmap.Position) frames.Frame {
	w.discriminators = w.discriminators || at.Discriminator != 0
	f, offset := w.declaration(name), int64(at.Offset)
	if offset <= frames.OffsetMask && !w.samples.Probes {
		offset = int64(int16(offset))
	}
	return frames.Frame{Function: f, Line: f.Start + offset}
}

func (w *treeWriter) addRoot(root symbolmap.Root) {
	w.stack = append(w.stack[:0], nil)
	if w.forGo {
		w.addUnlistedCall(root)
	} else {
		for _, caller := range slices.Backward(root.Callers) {
			w.stack = append(w.stack, w.location(nil, 0, w.frame(caller.Name, caller.At)))
		}
	}
	w.addSymbol(root.Symbol, nil)
}

// addUnlistedCall gives Go the call into a context, unless the caller has it as a target. An inlined call is no target.
func (w *treeWriter) addUnlistedCall(root symbolmap.Root) {
	last := len(root.Callers) - 1
	if last < 0 || root.Total == 0 {
		return
	}
	site := root.Callers[last]
	for outer := last; outer >= 0; outer-- {
		caller := w.samples.Find(root.Callers[outer].Name, root.Callers[:outer]...)
		for i := outer; i < last && caller != nil; i++ {
			caller = caller.FindInlined(root.Callers[i].At, root.Callers[i+1].Name)
		}
		if caller != nil && slices.ContainsFunc(slices.Collect(caller.TargetsAt(site.At)), func(t symbolmap.Target) bool { return t.Name == root.Name() }) {
			return
		}
	}
	calls := root.Head
	if calls == 0 {
		calls = layout.Entries(root.Symbol)
	}
	w.addCall(calls, w.declaration(root.Name()), w.location(nil, 0, w.frame(site.Name, site.At)))
}

// addSymbol takes the calls that s is inlined at, innermost first.
func (w *treeWriter) addSymbol(s *symbolmap.Symbol, outer []frames.Frame) {
	framesAt := func(at symbolmap.Position) []frames.Frame {
		return append([]frames.Frame{w.frame(s.Name(), at)}, outer...)
	}
	stackAt := func(at symbolmap.Position) []*profile.Location {
		w.stack[0] = w.location(nil, 0, framesAt(at)...)
		return w.stack
	}
	counted := false
	for at, n := range s.Counts() {
		if n > 0 {
			counted = true
			w.add(samplesColumn, n, stackAt(at)...)
		}
	}
	if self := layout.Self(s); !counted && self > 0 {
		w.add(samplesColumn, self, stackAt(symbolmap.Position{})...)
	}
	for target := range s.Targets() {
		if target.Count > 0 {
			w.addCall(target.Count, w.declaration(target.Name), stackAt(target.At)...)
		}
	}
	for at, callee := range s.Inlined() {
		w.addSymbol(callee, framesAt(at))
	}
}
