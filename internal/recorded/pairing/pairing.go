// Package pairing decides which file each mapping of a recording means, and whether the recorded addresses fit its code.
// Every step and writer that needs binaries calls [Pair], so that all take and refuse the same ones, in the same words.
package pairing

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Mapping is a binary as a recording names it.
type Mapping struct {
	ID symbolmap.BinaryID
	// Recorded has its counts. It is nil for one that does not come from [Mappings].
	Recorded *symbolmap.Binary
	// Weight is zero if it is only on call stacks.
	Weight uint64

	// Binary is the file that it is paired with. If there is none though one was sought, Missing says why.
	Binary  *Binary
	Missing error
	// byName says that only the name of Binary made the match.
	byName bool
}

// Binary is a file at hand.
type Binary struct {
	plugins.Binary
	BuildID string
	// Program says that it is no library. Given says that it, or its debug file, is a --binary.
	Program, Given bool
	// HasDWARF is about its debug file.
	HasDWARF bool
	Format   objfile.Format
	// renamed says that not even its name ties it to its mapping.
	renamed bool
	// Mappings are the names that it was recorded under, the heaviest first.
	Mappings []*Mapping
}

// Result is the pairs of one recording.
type Result struct {
	// Mappings has all of them, paired or not, and Binaries those that are. Both start with the heaviest.
	Mappings []*Mapping
	Binaries []*Binary
	// Weight is that of all mappings.
	Weight uint64
}

// Scope says which of the binaries that can be found are wanted.
type Scope int

const (
	// Chosen is for a compiler: the sampled binaries that the user gave. With none given, it is those that debug
	// directories and servers hold, and the recorded program if it is in place and the only one. At least one is paired.
	Chosen Scope = iota
	// All is every binary that is found, also libraries in place and those that are only on call stacks.
	// With none given, none may be paired.
	All
)

// Mappings lists the binaries of a recording. It fails if none has a count.
func Mappings(recording *symbolmap.Addresses) ([]*Mapping, error) {
	var mappings []*Mapping
	for b := range recording.Binaries() {
		samples, ranges, branches := b.Totals()
		weight := cmp.Or(symbolmap.Add(samples, ranges), min(branches, 1))
		mappings = append(mappings, &Mapping{ID: b.ID(), Recorded: b, Weight: weight})
	}
	if !slices.ContainsFunc(mappings, (*Mapping).sampled) {
		return nil, errors.New("the recording holds no samples in any binary; record a longer run, or sample more often with perf record -F or -c")
	}
	return mappings, nil
}

func (m *Mapping) sampled() bool { return m.Weight > 0 }

func (m *Mapping) query() plugins.BinaryQuery {
	return plugins.BinaryQuery{BuildID: m.ID.BuildID, Path: m.ID.Path, NeedsCode: true}
}

func (m *Mapping) unnamed() bool { return m.ID.BuildID == "" && m.ID.Path == "" }

// Pair finds the binaries of a recording. It refuses a --binary that is another build, warns of one that is not used,
// and names each guess. Before a binary's counts are used they must pass [Binary.CheckFit], as in [Binary.Load].
func Pair(ctx context.Context, env *plugins.Env, recording *symbolmap.Addresses, scope Scope) (*Result, error) {
	mappings, err := Mappings(recording)
	if err != nil {
		return nil, err
	}
	return PairMappings(ctx, env, mappings, scope)
}

// PairMappings is [Pair] for addresses that are kept elsewhere, such as in a heap profile. It fills in the mappings.
func PairMappings(ctx context.Context, env *plugins.Env, mappings []*Mapping, scope Scope) (*Result, error) {
	given, err := describeGiven(env)
	if err != nil {
		return nil, err
	}
	r, err := find(ctx, env, given, mappings, func(m *Mapping) bool { return scope == All || m.wantedWith(given) })
	switch {
	case err != nil:
	case len(given) > 0:
		if len(r.Binaries) == 0 && env.Options.Flag(renamedOption) {
			r.guessRenamed(ctx, env)
		}
		err = r.checkGiven(env, given)
	case scope == Chosen:
		err = r.chooseAmongFound(env)
	default:
		err = r.checkNamed()
	}
	if err != nil {
		return nil, err
	}
	r.NameGuesses(env)
	return r, nil
}

// wantedWith keeps a debug directory or a server from adding the system's libraries to what the user gave.
func (m *Mapping) wantedWith(given []file) bool {
	return m.sampled() && (len(given) == 0 || m.ID.BuildID == "" || slices.ContainsFunc(given, m.mayBe))
}

// Find pairs what it can and judges nothing, for a reader, which sees only one input of the run.
func Find(ctx context.Context, env *plugins.Env, mappings []*Mapping) (*Result, error) {
	given, err := describeGiven(env)
	if err != nil {
		return nil, err
	}
	return find(ctx, env, given, mappings, func(*Mapping) bool { return true })
}

// Given returns the binaries of --binary, each with its debug file, for a profile that names none.
func Given(ctx context.Context, env *plugins.Env) ([]*Binary, error) {
	var mappings []*Mapping
	for _, path := range env.Binaries {
		mappings = append(mappings, &Mapping{ID: symbolmap.BinaryID{Path: path}})
	}
	r, err := Find(ctx, env, mappings)
	if err != nil {
		return nil, err
	}
	return r.Binaries, nil
}

func find(ctx context.Context, env *plugins.Env, given []file, mappings []*Mapping, wanted func(*Mapping) bool) (*Result, error) {
	r := &Result{Mappings: slices.Clone(mappings)}
	slices.SortStableFunc(r.Mappings, func(a, b *Mapping) int { return cmp.Compare(b.Weight, a.Weight) })
	byPath := map[string]*Binary{}
	for _, m := range r.Mappings {
		if r.Weight = symbolmap.Add(r.Weight, m.Weight); !wanted(m) {
			continue
		}
		found, err := env.FindBinary(ctx, m.query())
		if errors.Is(err, plugins.ErrNoBinary) {
			m.Missing = err
			continue
		}
		if err == nil && byPath[found.Path] == nil {
			byPath[found.Path], err = newBinary(found, given)
			r.Binaries = append(r.Binaries, byPath[found.Path])
		}
		if err != nil {
			return nil, err
		}
		m.Binary, m.byName = byPath[found.Path], found.ByName
		m.Binary.Mappings = append(m.Binary.Mappings, m)
	}
	for _, b := range r.Binaries {
		b.dropNamesakes()
	}
	return r, nil
}

// file is what the header of a binary or a debug file says.
type file struct {
	path, buildID  string
	format         objfile.Format
	program, dwarf bool
}

func describe(path string) (file, error) {
	f, err := objfile.Open(path)
	if err != nil {
		return file{}, err
	}
	defer f.Close()
	return file{f.Path, f.BuildID, f.Format, f.Program, f.HasDWARF()}, nil
}

func describeGiven(env *plugins.Env) (given []file, err error) {
	given = make([]file, len(env.Binaries))
	for i, path := range env.Binaries {
		if given[i], err = describe(path); err != nil {
			return nil, err
		}
	}
	return given, nil
}

func newBinary(found plugins.Binary, given []file) (*Binary, error) {
	code, err := describe(found.Path)
	debug := code
	if err == nil && found.DebugPath != "" && found.DebugPath != found.Path {
		debug, err = describe(found.DebugPath)
	}
	b := &Binary{Binary: found, BuildID: code.buildID, Program: code.program, HasDWARF: debug.dwarf, Format: code.format}
	b.Given = slices.ContainsFunc(given, b.includes)
	return b, err
}

// includes reports whether f is the binary, its debug file, or a copy of either.
func (b *Binary) includes(f file) bool {
	same := fileio.SameAs(f.path)
	return f.buildID != "" && f.buildID == b.BuildID || same(b.Path) || same(b.DebugPath)
}

func (m *Mapping) hasIDOf(f file) bool {
	return f.buildID != "" && objfile.SameBuildID(f.buildID, m.ID.BuildID)
}

// mayBe reports whether a mapping that has a build id can be paired with f.
func (m *Mapping) mayBe(f file) bool {
	return m.hasIDOf(f) || f.buildID == "" && (objfile.SameName(f.path, m.ID.Path) || fileio.SameAs(f.path)(m.ID.Path))
}

// Unpair takes a binary out of the result. Cause may be nil.
func (r *Result) Unpair(b *Binary, cause error) {
	for _, m := range b.Mappings {
		m.Binary, m.Missing = nil, cause
	}
	r.Binaries = slices.DeleteFunc(slices.Clone(r.Binaries), func(other *Binary) bool { return other == b })
}

// TallyUnpaired accounts for all that was recorded in binaries that are left out.
func (r *Result) TallyUnpaired(env *plugins.Env, kind counts.Kind) {
	for _, m := range r.Mappings {
		if m.Binary == nil && m.Recorded != nil {
			counts.ReportWhole(env, m.Recorded, kind, counts.Elsewhere)
		}
	}
}
