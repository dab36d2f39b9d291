package names

import "strings"

const elidedTypes = "[...]"

// ElideGoTypes writes the name of a generic Go function as tracebacks do: main.(*T[go.shape.int]).m as main.(*T[...]).m.
func ElideGoTypes(name string) string {
	first, last := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']')
	if first < 0 || last < first {
		return name
	}
	return name[:first] + elidedTypes + name[last+1:]
}

// HasElidedGoTypes reports whether a name is such a one, which Go's compiler does not match.
func HasElidedGoTypes(name string) bool { return strings.Contains(name, elidedTypes) }
