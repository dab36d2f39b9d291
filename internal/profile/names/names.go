// Package names writes the names of functions, positions and calling contexts for people.
package names

import (
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

// UniqueSuffix and a number follow the name of a static function under -funique-internal-linkage-names.
const UniqueSuffix = ".__uniq."

// A short mangled name can stand for an exponentially long one.
const (
	longestMangled      = 1 << 14
	longestDemangledLog = 14
)

// Demangle returns a C++ or Rust name as it reads in the source, and any other name as it is.
// The file that instrumentation puts before a local name stays.
func Demangle(name string) string { return demangleWith(name) }

// WithoutParameters is Demangle as perf does it.
func WithoutParameters(name string) string { return demangleWith(name, demangle.NoParams) }

// Short is Demangle without parameters, template arguments and the suffixes of clones.
func Short(name string) string {
	name, _, _ = strings.Cut(name, UniqueSuffix)
	return demangleWith(name, demangle.NoParams, demangle.NoTemplateParams, demangle.NoClones, demangle.NoABITags)
}

func demangleWith(name string, options ...demangle.Option) string {
	file, symbol := SplitLocal(name)
	if !strings.HasPrefix(symbol, "_") || len(symbol) > longestMangled {
		return name
	}
	// A name that the demangler fails on is still a name.
	_ = parallel.Guard(func() error {
		name = file + demangle.Filter(symbol, append(options, demangle.MaxLength(longestDemangledLog))...)
		return nil
	})
	return name
}

// SplitLocal cuts an instrumented name such as a.c;f or a.c:f after its separator. Other names have no file.
func SplitLocal(name string) (file, symbol string) {
	i := strings.LastIndexAny(name, ";:")
	return name[:i+1], name[i+1:]
}

// Style turns a linkage name into the one to show.
type Style func(name string) string

// StyleOf returns the style that demangles, or the one that does not.
func StyleOf(demangled bool) Style {
	if demangled {
		return Demangle
	}
	return func(name string) string { return name }
}

// Position writes a position as LLVM's text format does: 4, or 4.2 with a discriminator.
func Position(at symbolmap.Position) string {
	text := strconv.FormatUint(uint64(at.Offset), 10)
	if at.Discriminator != 0 {
		text += "." + strconv.FormatUint(uint64(at.Discriminator), 10)
	}
	return text
}

// Context writes a function after its callers, as in main:3 @ parse:1.2 @ next.
func (style Style) Context(callers []symbolmap.Frame, name string) string {
	var text strings.Builder
	for _, caller := range callers {
		text.WriteString(style(caller.Name) + ":" + Position(caller.At) + " @ ")
	}
	return text.String() + style(name)
}
