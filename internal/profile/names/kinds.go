package names

import (
	"strconv"

	"github.com/profconv/profconv/symbolmap"
)

// SampleKind lists the properties of a sample profile.
func SampleKind(s *symbolmap.Samples) []string {
	words := []string{"line-based"}
	if s.Probes {
		words[0] = "probe-based"
	} else if s.NoLines {
		words[0] = "without lines"
	}
	for _, property := range []struct {
		set  bool
		word string
	}{{s.Contexts, "context-sensitive"}, {s.FlowSensitive, "flow-sensitive"}, {s.PreInlined, "pre-inlined"}, {s.Partial, "partial"}} {
		if property.set {
			words = append(words, property.word)
		}
	}
	return words
}

// ValueKind says what a site of that kind is.
func ValueKind(kind symbolmap.ValueKind) string {
	return [symbolmap.ValueKinds]string{"indirect call", "memop size", "vtable"}[kind]
}

// Value writes a profiled value, with the help of [symbolmap.Counters.NamesByGUID].
func Value(kind symbolmap.ValueKind, value uint64, byGUID map[uint64]string) string {
	switch name, known := byGUID[value]; {
	case kind == symbolmap.MemOpSizes:
	case known:
		return name
	case value == 0:
		return "(unknown)"
	}
	return strconv.FormatUint(value, 10)
}

// Pseudo returns "hot", "warm", or nothing for a function with measured counts.
func Pseudo(mark symbolmap.Pseudo) string {
	return map[symbolmap.Pseudo]string{symbolmap.PseudoWarm: "warm", symbolmap.PseudoHot: "hot"}[mark]
}
