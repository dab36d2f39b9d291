package linkorder

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/profile/callorder"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

var giveBinary = plugins.Remedy{Setting: "binary", Text: "give the program with --binary"}

// readUnchecked takes the profile's own names for symbols, and guesses their sizes from their numbers of counts.
func (s *source) readUnchecked(env *plugins.Env, m *symbolmap.Map) error {
	const bytesPerCount = 16
	sizes, onlyInlined, marked := make(map[string]int, m.Samples.Len()+m.Counters.Len()), map[string]bool{}, marksInlining(&m.Samples)
	for root := range m.Samples.Roots() {
		size := 0
		for symbol := range root.Tree() {
			counts, _, _ := symbol.Len()
			size += counts
			if marked && symbol.Attributes&symbolmap.WasInlined == 0 {
				sizes[symbol.Name()] = max(sizes[symbol.Name()], counts)
			}
		}
		if root.Attributes&symbolmap.WasInlined != 0 && len(root.Callers) > 0 {
			onlyInlined[root.Name()] = true
		} else {
			sizes[root.Name()] = max(sizes[root.Name()], size)
		}
	}
	for root := range m.Samples.Roots() {
		for _, frame := range root.Callers {
			if !onlyInlined[frame.Name] {
				sizes[frame.Name] += 0
			}
		}
	}
	for f := range m.Counters.Functions() {
		_, symbol := names.SplitLocal(f.Name)
		sizes[symbol] = max(sizes[symbol], len(f.Counts))
	}
	var hashed, demangled []string
	indexes := make(map[string][]int, len(sizes))
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		switch {
		case symbolmap.IsGUID(name):
			hashed = append(hashed, name)
		case strings.ContainsAny(name, " :<(["):
			demangled = append(demangled, name)
		default:
			indexes[name], s.names = []int{len(s.names)}, append(s.names, []string{name})
		}
	}
	s.graph, s.find = callorder.New(len(s.names)), func(name string) []int { return indexes[name] }
	for f, aliases := range s.names {
		s.graph.Sizes[f] = bytesPerCount * uint64(sizes[aliases[0]]+1)
	}
	s.addNamed(env, m)
	if !s.anyRan() {
		return fmt.Errorf("no function that ran is known by the name of its symbol; %w", giveBinary)
	}
	env.Warnf("hashed-names", uint64(len(hashed)), "the order leaves out %s known only by MD5; %v", textio.Plural(len(hashed), "function"), giveBinary)
	env.Warnf("unlisted-functions", uint64(len(demangled)), "the order leaves out %s, which is no symbol's name; %v", textio.Some(demangled), giveBinary)
	env.Notef("without --binary the names are not checked, and lld warns of each that the link lacks; the order needs -ffunction-sections")
	if m.Counters.Len() > 0 {
		env.Notef("instrumentation counts no direct calls, so the graph has only indirect ones")
	}
	return nil
}
