// Package instrraw reads the raw profiles that instrumented programs write.
//
// Runs of one binary differ only in their counters, values and addresses. So a binary's records and names
// are decoded once, into a layout, and each further run costs a comparison and the sum of two vectors.
package instrraw

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/llvm/correlate"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const correlateOption, uncorrelatedOption = "correlate", "uncorrelated"

// Plugin returns the format instr-raw.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "instr-raw",
		Doc:  "what a program instrumented by LLVM writes (.profraw), versions 5 and 7 to 11",
		Options: []plugins.Option{{
			Name: correlateOption, Kind: plugins.Text, Choices: []string{string(correlate.DebugInfo), string(correlate.Sections)},
			Doc: "what explains a profile that holds only counters; by default, whichever its binary holds",
		}, {
			Name: uncorrelatedOption,
			Doc:  "look for no binary, and take such a profile as one function named after its build id; for show, not for a compiler",
		}},
		Detect: detect,
		Read: func(ctx context.Context, env *plugins.Env, inputs []plugins.Input) (*symbolmap.Map, error) {
			return newReader(env, cacheSize).read(ctx, inputs)
		},
	}
}

type reader struct {
	env     *plugins.Env
	layouts layouts

	lock     sync.Mutex
	families map[symbolmap.CounterKind]*family
}

// family is the inputs that mix with each other.
type family struct {
	kind   symbolmap.CounterKind
	inputs []int

	lock   sync.Mutex
	merged symbolmap.Map
}

func (f *family) change(change func(*symbolmap.Counters)) {
	f.lock.Lock()
	defer f.lock.Unlock()
	change(&f.merged.Counters)
}

func newReader(env *plugins.Env, room int) *reader {
	return &reader{
		env:      env,
		layouts:  layouts{env: env, seed: maphash.MakeSeed(), known: map[layoutKey][]*layout{}, room: room},
		families: map[symbolmap.CounterKind]*family{},
	}
}

func (r *reader) read(ctx context.Context, inputs []plugins.Input) (*symbolmap.Map, error) {
	files := make([]file, min(r.env.Threads(), len(inputs)))
	var finished atomic.Uint64
	err := parallel.For(ctx, len(files), len(inputs), func(worker, i int) error {
		defer func() { r.env.Progress(finished.Add(1), uint64(len(inputs))) }()
		f := &files[worker]
		if err := f.read(ctx, inputs[i], &r.layouts); err != nil {
			return r.env.Damaged(inputs[i], err)
		}
		kind, found, err := f.family()
		switch {
		case err != nil:
			return r.env.Damaged(inputs[i], err)
		case !found:
			r.env.Warnf("empty-input", 1, "%s holds no counters; check that the program's own code is instrumented", inputs[i].Name)
			return nil
		}
		return r.add(ctx, f, r.join(kind, i), inputs[i])
	})
	if err != nil {
		return nil, err
	}
	if len(r.families) == 0 {
		return &symbolmap.Map{}, nil
	}
	chosen, err := r.chooseFamily(inputs)
	if err != nil {
		return nil, err
	}
	return &chosen.merged, parallel.For(ctx, r.env.Threads(), len(r.layouts.all), func(_, i int) error {
		l := r.layouts.all[i]
		if len(l.idle) == 0 || familyOf(l.kind) != chosen.kind {
			return nil
		}
		for _, other := range l.idle[1:] {
			l.idle[0].addSum(other)
		}
		return r.collect(ctx, l, l.idle[0], chosen)
	})
}

func (r *reader) join(kind symbolmap.CounterKind, input int) *family {
	r.lock.Lock()
	defer r.lock.Unlock()
	into := r.families[kind]
	if into == nil {
		into = &family{kind: kind}
		into.merged.Counters.Kind = kind
		r.families[kind] = into
	}
	into.inputs = append(into.inputs, input)
	return into
}

// chooseFamily keeps the largest.
func (r *reader) chooseFamily(inputs []plugins.Input) (*family, error) {
	var groups []*mix.Group[*family]
	for _, f := range r.families {
		g := &mix.Group[*family]{}
		for _, i := range f.inputs {
			g.Members = append(g.Members, mix.Member[*family]{Name: inputs[i].Name, Index: i, Data: f})
		}
		groups = append(groups, g)
	}
	mix.Rank(groups, mix.Rule{Skipping: r.env.SkipDamaged})
	chosen := groups[0].Members[0]
	for _, other := range groups[1:] {
		for _, member := range other.Members {
			cause := chosen.Data.kind.Mixes(member.Data.kind)
			if !r.env.SkipDamaged {
				return nil, fmt.Errorf("%s: it does not mix with %s: %w", member.Name, chosen.Name, cause)
			}
			if err := r.env.Unmixed(inputs[member.Index], inputs[chosen.Index], cause); err != nil {
				return nil, err
			}
		}
	}
	return chosen.Data, nil
}

func (r *reader) add(ctx context.Context, f *file, into *family, input plugins.Input) error {
	start, weight := 0, input.Weight
	for i := range f.runs {
		run := &f.runs[i]
		l, values := run.layout, f.values[start:run.valuesEnd]
		start = run.valuesEnd
		r.env.Warnf("uniform-counters", run.uniformCounters, "the uniformity of blocks in GPU code is left out; merge such profiles with llvm-profdata to keep it")
		if run.valueless {
			r.env.Warnf("values-missing", 1, "%s has counters but no call targets or sizes, which continuous mode and __llvm_profile_write_buffer never write; "+
				"build such a program with -mllvm -disable-vp, or else check that the file is whole", input.Name)
		}
		if len(l.records) == 0 {
			into.change(l.addBuildIDs)
			continue
		}
		s := l.takeSum()
		s.addRun(l, &run.part, weight)
		l.addValues(values)
		if l.shared {
			l.returnSum(s)
		} else if err := r.collect(ctx, l, s, into); err != nil {
			return err
		}
	}
	if functions := f.trace(); len(functions) > 0 {
		into.change(func(c *symbolmap.Counters) { c.AddTrace(symbolmap.Trace{Weight: weight, Functions: functions}) })
	}
	return nil
}

// collect turns the sum of a binary's runs into functions, and reports on it.
func (r *reader) collect(ctx context.Context, l *layout, s *sum, into *family) error {
	where, remedy := "a binary", "build all its files with the same -profile-correlate"
	if len(l.buildIDs) > 0 {
		where = "the binary with build id " + l.buildIDs[0]
	}
	if source := l.source; source != nil {
		where = source.Path
		if source.Method == correlate.DebugInfo {
			remedy += ", and with -g"
		}
		harness.NoteCount(r.env, "correlated ", s.runs, "profile", fmt.Sprintf(" with %s (%s, %s)", where, source.Method, textio.Plural(len(l.records), "function")))
		source.Warn(r.env)
		if l.bitmapBytes > 0 && !slices.ContainsFunc(l.records, func(r instrprof.Record) bool { return r.BitmapBytes > 0 }) {
			r.env.Warnf("bitmaps-dropped", 1, "%s does not describe the MC/DC bitmaps of its profiles, so they are left out; build with -mllvm -profile-correlate=binary", where)
		}
	}
	r.env.Warnf("unclaimed-counters", l.unclaimed(s), "counters of %s belong to no function that is described, and are left out; %s", where, remedy)
	sites, err := l.finishSites(ctx, r.env.Threads(), s.runs)
	if err != nil {
		return err
	}
	m := l.toMap(s, sites)
	into.lock.Lock()
	defer into.lock.Unlock()
	return into.merged.Merge(m)
}
