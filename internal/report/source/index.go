// Package source finds the files and lines that a profile's positions mean, and their text.
package source

import (
	"cmp"
	"context"
	"slices"

	"github.com/profconv/profconv/internal/binary/locate"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Line is a place in the source. The zero value is none.
type Line struct {
	File   string
	Number int
}

// Function is where a function is in the source.
type Function struct {
	// Name is the binary's, also where a profile has only the hash.
	Name, File string
	// Start is its first line, and End the last with code, if that is known.
	Start, End int
	// Namesakes says that other functions have this name too, as static ones may. A profile has their sum.
	Namesakes bool

	probes   bool
	checksum uint64
	// places has what the binary says of each offset or probe, in order.
	places []place
}

type place struct {
	offset uint32
	Line
}

func (f *Function) search(offset uint32) (int, bool) {
	return slices.BinarySearchFunc(f.places, offset, func(p place, offset uint32) int { return cmp.Compare(p.offset, offset) })
}

// At returns the line of a position in a symbol with that checksum. A nil function has none.
func (f *Function) At(at symbolmap.Position, checksum uint64) Line {
	if f == nil || f.probes && checksum != 0 && checksum != f.checksum {
		return Line{}
	}
	if f.probes && at.Offset == 1 {
		return Line{f.File, f.Start} // the entry
	}
	if i, found := f.search(at.Offset); found {
		return f.places[i].Line
	}
	if number := f.Start + int(int16(at.Offset)); !f.probes && number > 0 && at.Offset <= frames.OffsetMask {
		return Line{f.File, number}
	}
	return Line{}
}

// Index has the functions of some binaries.
type Index struct {
	// Binaries are those that it was read from. Own says that the profile was made from them, or for them, in this run.
	Binaries []plugins.Binary
	Own      bool

	byName map[string]*Function
	byGUID map[uint64]*Function
}

// Open reads the binaries that the positions of a profile refer to: those that it was refreshed for, else those that it
// was symbolized against, else those of env. Of functions with one name, that of the first binary counts.
// A binary that gives no lines costs a warning.
func Open(ctx context.Context, env *plugins.Env, m *symbolmap.Map, h *history.History) (*Index, error) {
	x := &Index{byName: map[string]*Function{}}
	if err := x.findBinaries(ctx, env, h); err != nil {
		return nil, err
	}
	for _, b := range x.Binaries {
		r := reader{env: env, samples: &m.Samples}
		if x.Own && len(h.Steps) == 0 {
			r.only = bareNames(&m.Samples)
		}
		var found map[string]*Function
		err := parallel.Guard(func() (err error) { found, err = r.read(ctx, b); return err })
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			env.Warnf("no-source", 1, "files and lines are left out: %v", err)
		case len(found) == 0 && m.Samples.Len() > 0:
			env.Warnf("no-source", 1, "%s has no debug information, so files and lines are left out; build with -g", b.Path)
		case len(found) == 0:
			env.Notef("%s has no debug information, so files and lines are left out", b.Path)
		}
		for name, f := range found {
			x.byName[name] = cmp.Or(x.byName[name], f)
		}
	}
	for _, stacks := range h.ReadStacks() {
		x.Declare(stacks)
	}
	return x, nil
}

func (x *Index) findBinaries(ctx context.Context, env *plugins.Env, h *history.History) (err error) {
	paths := h.RefreshedFor()
	switch {
	case paths != nil:
		x.Own = true
	case h.Recording != nil:
		x.Own = !h.Mixed
		x.Binaries, err = h.Binaries(ctx, env)
		return err
	default:
		paths = env.Binaries
	}
	for _, path := range paths {
		found, err := locate.WithDebugFile(ctx, history.Muted(env), path)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(x.Binaries, func(b plugins.Binary) bool { return b.DebugPath == found.DebugPath }) {
			x.Binaries = append(x.Binaries, found)
		}
	}
	return nil
}

// bareNames returns all of a profile, and whether each must have a symbol. What a profile has inlined, its binary may not.
func bareNames(samples *symbolmap.Samples) map[string]bool {
	all := make(map[string]bool, samples.Len())
	add := func(name string, outlined bool) {
		if name = program.Bare(name); !all[name] {
			all[name] = outlined
		}
	}
	for root := range samples.Roots() {
		add(root.Name(), !samples.Contexts)
		for _, caller := range root.Callers {
			add(caller.Name, false)
		}
		for s := range root.Tree() {
			add(s.Name(), false)
		}
	}
	return all
}

// Declare adds the functions of call stacks that no binary has described.
func (x *Index) Declare(stacks *history.Stacks) {
	for _, location := range stacks.Locations {
		for _, f := range location {
			if x.byName[f.Name] == nil && f.File != "" && f.Start > 0 {
				x.byName[f.Name] = &Function{Name: f.Name, File: f.File, Start: int(f.Start)}
			}
		}
	}
}

// Find returns the function that a profile calls so, or nil. It is not for many goroutines.
func (x *Index) Find(name string) *Function {
	if f := x.byName[name]; f != nil || len(x.byName) == 0 {
		return f
	}
	if !symbolmap.IsGUID(name) {
		_, symbol := names.SplitLocal(name)
		return cmp.Or(x.byName[symbol], x.byName[program.CanonicalName(symbol)], x.byName[program.Bare(symbol)])
	}
	if x.byGUID == nil {
		x.byGUID = make(map[uint64]*Function, len(x.byName))
		for name, f := range x.byName {
			x.byGUID[symbolmap.GUID(name)] = f
		}
	}
	return x.byGUID[symbolmap.GUID(name)]
}
