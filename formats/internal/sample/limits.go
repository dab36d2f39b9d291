package sample

import (
	"fmt"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// MaxOffset is the largest line offset or probe id that compilers read.
const MaxOffset = 0xffff

// OffsetError is the error for a position beyond [MaxOffset].
func OffsetError(function string, at symbolmap.Position) error {
	return fmt.Errorf("%s has the offset %d, and compilers read none above %d; keep such a profile with --to symbolmap",
		textio.Excerpt(function), at.Offset, MaxOffset)
}

// WarnOfExtras warns about what only ext-binary holds, for a writer of another format.
func WarnOfExtras(env *plugins.Env, format string, samples *symbolmap.Samples) {
	const remedy = "write sample-extbinary to keep it"
	if samples.FlowSensitive {
		env.Warnf("flow-sensitive-dropped", 1, "%s cannot mark a profile as flow-sensitive; %s", format, remedy)
	}
	if samples.Partial {
		env.Warnf("partial-dropped", 1, "%s cannot mark a profile as partial; %s", format, remedy)
	}
	if n := len(samples.Listed()); n > 0 {
		env.Warnf("symbol-list-dropped", 1, "%s cannot hold the symbol list of %s; %s", format, textio.Plural(n, "name"), remedy)
	}
}

// WarnOfAttributes warns, if the profile has attributes, that a format has no place for them.
func WarnOfAttributes(env *plugins.Env, format string, present bool) {
	if present {
		env.Warnf("attributes-dropped", 1, "%s cannot hold the decisions of the pre-inliner; write sample-extbinary to keep them", format)
	}
}

// WarnOfHashes warns that n functions are written under their hashes, which only ext-binary tells from names.
func WarnOfHashes(env *plugins.Env, format string, n int) {
	env.Warnf("hashed-names", uint64(n),
		"functions are known only by the MD5 of their names, which no compiler matches in %s; write sample-extbinary, or merge with a profile that has the names", format)
}

// WarnOfVTables warns, if the profile has counts of vtables, that a writer leaves them out.
func WarnOfVTables(env *plugins.Env, samples *symbolmap.Samples) {
	var n uint64
	for root := range samples.Roots() {
		for s := range root.Tree() {
			n += uint64(len(s.VTables()))
		}
	}
	env.Warnf("vtables-dropped", n, "the counts of vtables at virtual calls, which only LLVM 22 and later read, are left out, and the call targets are kept; %v",
		plugins.Remedy{Setting: "sample-extbinary:vtables", Text: "write sample-extbinary:vtables to keep them"})
}
