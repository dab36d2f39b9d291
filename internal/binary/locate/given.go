package locate

import (
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// given holds the files of --binary.
type given []*file

func inspectGiven(paths []string) (given, error) {
	var files given
	for _, path := range paths {
		f, err := inspect(path)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(files, func(old *file) bool { return old.buildID == f.buildID && fileio.SameAs(old.path)(f.path) }) {
			files = append(files, f)
		}
	}
	return files, nil
}

func (g given) where(keep func(*file) bool) given {
	return slices.DeleteFunc(slices.Clone(g), func(f *file) bool { return !keep(f) })
}

// fitting returns one file for each build that fits a query. More than one is a tie.
// ran is the file at the recorded path, if the query has no build id and there is one.
func (g given) fitting(query plugins.BinaryQuery, ran *file) (builds given, byName bool) {
	if same := g.where(func(f *file) bool { return f.is(query.BuildID) }); len(same) > 0 {
		return same[:1], false
	}
	if query.BuildID == "" && query.Path == "" {
		return g.where(func(f *file) bool { return !f.supplement }).builds(), false
	}
	open := g.where(func(f *file) bool { return query.BuildID == "" || f.buildID == "" })
	isRecorded := func(string) bool { return false }
	if !objfile.IsPseudoPath(query.Path) {
		isRecorded = fileio.SameAs(query.Path)
	}
	if exact := open.where(func(f *file) bool { return isRecorded(f.path) }); len(exact) > 0 {
		return exact[:1], query.BuildID != ""
	}
	if ran != nil && len(g.kin(ran)) > 0 {
		return g.kin(ran)[:1], false
	}
	return open.where(func(f *file) bool { return objfile.SameName(f.path, query.Path) }).builds(), true
}

// builds leaves one file of each build: a binary stands for its copies and its debug file.
func (g given) builds() given {
	var builds given
	for _, f := range slices.Concat(g.where(func(f *file) bool { return f.hasCode && !f.hasDWARF }), g) {
		if len(builds.kin(f)) == 0 {
			builds = append(builds, f)
		}
	}
	return builds
}

// kin returns the files of the same build as f.
func (g given) kin(f *file) given {
	return g.where(func(other *file) bool {
		return f.sameBuild(other) || f.seemsToDescribe(other) || other.seemsToDescribe(f)
	})
}

func (g given) String() string {
	names := make([]string, len(g))
	for i, f := range g {
		names[i] = f.String()
	}
	return textio.Some(names)
}
