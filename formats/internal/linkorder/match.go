package linkorder

import (
	"strings"

	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/binary/symtab"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/symbolmap"
)

// matcher finds the symbols that a profile means by a name.
type matcher struct {
	table *symtab.Table
	found map[string][]int
	// indexes has the table by each of the spellings, as far as one was needed.
	indexes [len(spellings)]map[string][]int
}

// spellings are the ways in which profiles write a symbol, the closest first. Each turns a symbol
// and a profile's name into keys; a name with no key cannot be spelled so.
var spellings = [...]struct{ ofSymbol, ofName func(string) string }{
	{func(symbol string) string { return symbolmap.NameOfGUID(symbolmap.GUID(symbol)) }, ifGUID},
	{func(symbol string) string { return symbolmap.NameOfGUID(symbolmap.GUID(program.Stem(symbol))) }, ifGUID},
	// Profiles count clones into their function, and the numbers of clones change from build to build.
	{program.Stem, program.Stem},
	// Profilers demangle, and often drop parameters. Demanglers differ in their spaces.
	{func(symbol string) string { return withoutSpaces(names.Demangle(program.Bare(symbol))) }, plainName},
	{func(symbol string) string { return withoutSpaces(names.WithoutParameters(program.Bare(symbol))) }, plainName},
	{func(symbol string) string { return withoutSpaces(names.Short(program.Bare(symbol))) }, plainName},
}

func newMatcher(table *symtab.Table) *matcher {
	return &matcher{table: table, found: map[string][]int{}}
}

func (m *matcher) find(name string) []int {
	if functions := m.table.Named(name); len(functions) > 0 {
		return functions
	}
	functions, known := m.found[name]
	for i := 0; !known && len(functions) == 0 && i < len(spellings); i++ {
		if key := spellings[i].ofName(name); key != "" {
			functions = m.index(i)[key]
		}
	}
	m.found[name] = functions
	return functions
}

func (m *matcher) index(spelling int) map[string][]int {
	if m.indexes[spelling] != nil {
		return m.indexes[spelling]
	}
	index := make(map[string][]int, len(m.table.Functions))
	for f, function := range m.table.Functions {
		for _, symbol := range function.Names {
			if _, isPart := symtab.Whole(symbol); isPart {
				continue // it was split off for being cold
			}
			if key := spellings[spelling].ofSymbol(symbol); len(index[key]) == 0 || index[key][len(index[key])-1] != f {
				index[key] = append(index[key], f)
			}
		}
	}
	m.indexes[spelling] = index
	return index
}

func ifGUID(name string) string {
	if symbolmap.IsGUID(name) {
		return name
	}
	return ""
}

func withoutSpaces(name string) string { return strings.ReplaceAll(name, " ", "") }

// plainName returns a name that is not mangled, without the suffixes that a demangler shows.
func plainName(name string) string {
	if strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R") || symbolmap.IsGUID(name) {
		return ""
	}
	name, _, _ = strings.Cut(name, " [clone ")
	name, _, _ = strings.Cut(name, " (.")
	return withoutSpaces(name)
}
