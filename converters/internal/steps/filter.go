package steps

import (
	"regexp"
	"slices"

	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func filterStep() plugins.Plugin {
	return plugins.Plugin{
		Name: "filter", Doc: "keep or drop functions by their mangled or demangled names",
		Options: []plugins.Option{
			{Name: "keep", Kind: plugins.Pattern, Doc: "keep only the functions that match"},
			{Name: "drop", Kind: plugins.Pattern, Doc: "drop the functions that match, even if keep matches too"},
			{Name: "inlined", Kind: plugins.Flag, Doc: "also drop the inlined copies that drop matches"},
		},
		Check: checkFilter, Needs: namedParts(), Transform: transform(filter),
	}
}

func checkFilter(env *plugins.Env, _ plugins.Role) error {
	switch options := env.Options; {
	case !options.Has("keep") && !options.Has("drop"):
		return plugins.Usagef("give keep=PATTERN or drop=PATTERN")
	case options.Flag("inlined") && !options.Has("drop"):
		return plugins.Usagef("inlined needs drop=PATTERN")
	}
	return nil
}

func filter(env *plugins.Env, m *symbolmap.Map) error {
	keep, err := matcher(env.Options, "keep", true)
	if err != nil {
		return err
	}
	drop, err := matcher(env.Options, "drop", false)
	if err != nil {
		return err
	}
	if err := needNames(env, m); err != nil {
		return err
	}
	before, remark, contexts := takeCensus(m), "", m.Heap.Len()
	m.Delete(func(name string) bool { return !keep(name) || drop(name) })
	if env.Options.Flag("inlined") {
		copies := 0
		for root := range m.Samples.Roots() {
			dropInlined(root.Symbol, drop, &copies)
		}
		m.Heap.Delete(func(site symbolmap.HeapSite, _ *symbolmap.HeapStats) bool {
			for frame := range memprof.Chain(&m.Heap, site.Stack) {
				if drop(m.Heap.Name(m.Heap.Frame(frame).Function)) {
					copies++
					return true
				}
			}
			return false
		})
		remark = ", counting " + textio.Plural(copies, "inlined function")
	}
	if contexts > 0 && before.noun != heapNoun {
		remark += ", and " + textio.Number(contexts-m.Heap.Len()) + " of " + textio.Plural(contexts, heapNoun)
	}
	return before.noteDropped(env, m, "filter", remark)
}

// matcher returns a test of names against the pattern in an option, or one with a fixed answer if the option is absent.
func matcher(options plugins.Values, key string, absent bool) (func(name string) bool, error) {
	if !options.Has(key) {
		return func(string) bool { return absent }, nil
	}
	pattern, err := regexp.Compile(options[key])
	answers := map[string]bool{}
	return func(name string) bool {
		matches, known := answers[name]
		if !known {
			_, symbol := names.SplitLocal(name)
			matches = pattern.MatchString(name) || pattern.MatchString(symbol) || pattern.MatchString(names.Demangle(symbol))
			answers[name] = matches
		}
		return matches
	}, err
}

// dropInlined returns the weight that s has lost.
func dropInlined(s *symbolmap.Symbol, drop func(name string) bool, copies *int) (lost uint64) {
	s.DeleteInlined(func(_ symbolmap.Position, callee *symbolmap.Symbol) bool {
		if !drop(callee.Name()) {
			lost = symbolmap.Add(lost, dropInlined(callee, drop, copies))
			return false
		}
		*copies++
		lost = symbolmap.Add(lost, callee.Total)
		return true
	})
	s.Total -= min(s.Total, lost)
	return lost
}

func sparseStep() plugins.Plugin {
	return plugins.Plugin{Name: "sparse", Doc: "drop the functions that never ran", Needs: countedParts, Transform: transform(sparse)}
}

func sparse(env *plugins.Env, m *symbolmap.Map) error {
	before := takeCensus(m)
	m.Samples.Delete(func(root symbolmap.Root) bool { return !sampled(root.Symbol) })
	keepCounters(&m.Counters, func(f *symbolmap.Function) bool {
		return f.Total() > 0 || slices.ContainsFunc(f.Bitmap, func(bits byte) bool { return bits != 0 })
	})
	return before.noteDropped(env, m, "sparse", "")
}

func sampled(root *symbolmap.Symbol) bool {
	var seen uint64
	for s := range root.Tree() {
		seen |= s.Total | s.Head
		for _, n := range s.Counts() {
			seen |= n
		}
		for target := range s.Targets() {
			seen |= target.Count
		}
	}
	return seen != 0
}
