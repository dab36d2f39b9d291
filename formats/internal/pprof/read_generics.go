package pprof

import (
	"slices"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
)

// nameGenerics replaces the names F[...], which older runtimes and some profilers write, by those that the compiler matches.
// A binary that is merely in place is asked only for Go's compiler.
func (r *reader) nameGenerics(binaries []*pairing.Binary) error {
	if !slices.ContainsFunc(r.profile.Function, func(f *profile.Function) bool { return names.HasElidedGoTypes(nameOf(f)) }) {
		return nil
	}
	for _, b := range binaries {
		if b.InPlace && r.env.For.Family != goFamily {
			continue
		}
		generics, err := frames.OpenGenerics(b.Binary)
		if err != nil {
			return err
		}
		if generics != nil {
			if n := r.nameInstantiations(generics); n > 0 {
				r.env.Notef("took the full names of %s from %s", textio.Plural(n, "generic function"), b.Path)
			}
			generics.Close()
		}
	}
	return nil
}

func (r *reader) nameInstantiations(generics *frames.Generics) int {
	named := map[string]*profile.Function{}
	for _, l := range r.profile.Location {
		for i, line := range l.Line {
			elided, name := nameOf(line.Function), ""
			if !names.HasElidedGoTypes(elided) {
				continue
			}
			if r.isPlaced(l) {
				id, offset := offsetOf(l)
				name = generics.At(id.Origin, offset, elided, line.Line)
			}
			if name == "" {
				name = generics.Only(elided)
			}
			if name == "" || name == elided {
				continue
			}
			if named[name] == nil {
				named[name] = &profile.Function{Name: name, Filename: line.Function.Filename, StartLine: line.Function.StartLine}
				r.profile.Function = append(r.profile.Function, named[name])
			}
			l.Line[i].Function = named[name]
		}
	}
	return len(named)
}
