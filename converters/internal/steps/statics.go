package steps

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// uniqueStatic matches a function outside all namespaces: the length of its name, the name with its parameters, and the hash of its file.
var uniqueStatic = textio.Pattern(`^_ZL(\d+)([^.]+)` + regexp.QuoteMeta(names.UniqueSuffix) + `(\d+)(\.llvm\.\d+)?$`)

// staticNamesOfC returns the plain names of the static functions of C files, which clang mangles only to give them a unique suffix.
// C++ mangles them in any case, and a name does not tell the two apart. So a file is taken for C if the profile has no sign of C++,
// or else if its functions are inlined in, or inline, one with a plain name and none of C++.
func staticNamesOfC(m *symbolmap.Map) map[string]string {
	fileOf, plain := map[string]string{}, map[string]string{}
	cpp, c, anyCPP := map[string]bool{}, map[string]bool{}, false
	m.Rename(func(name string) string {
		match := uniqueStatic().FindStringSubmatch(name)
		if match == nil || strings.ContainsAny(names.Demangle(name), "&:<") {
			_, file, _ := strings.Cut(name, names.UniqueSuffix)
			if strings.HasPrefix(name, "_Z") {
				cpp[file], anyCPP = true, true
			}
		} else if length, err := strconv.Atoi(match[1]); err == nil && 0 < length && length < len(match[2]) {
			fileOf[name], plain[name] = match[3], match[2][:length]
		}
		return name
	})
	note := func(static, neighbour string) {
		switch file := fileOf[static]; {
		case file == "" || fileOf[neighbour] != "" || neighbour == "main":
		case strings.HasPrefix(neighbour, "_Z"):
			cpp[file] = true
		default:
			c[file] = true
		}
	}
	for root := range m.Samples.Roots() {
		for s := range root.Tree() {
			for _, callee := range s.Inlined() {
				note(s.Name(), callee.Name())
				note(callee.Name(), s.Name())
			}
		}
	}
	for name, file := range fileOf {
		if cpp[file] || anyCPP && !c[file] {
			delete(plain, name)
		}
	}
	return plain
}
