package check

import (
	"cmp"
	"strings"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// flags returns what makes a compiler that reads the file apply it.
func flags(p Profile, c plugins.Compiler) []string {
	s, counters := &p.Map.Samples, &p.Map.Counters
	var list, heapFlags []string
	if hasHeap(p) {
		heapFlags = []string{"-g", "-fdebug-info-for-profiling", "-fmemory-profile-use=" + p.Path}
	}
	add := func(needed bool, flags ...string) {
		if needed {
			list = append(list, flags...)
		}
	}
	switch family, instrumented := cmp.Or(c.Family, readers(p)[0]), p.Format == compiler.IndexedFormat; {
	case family == "go":
		return []string{"-pgo=" + p.Path}
	case family == "gcc":
		return []string{"-O2", "-g", "-fauto-profile=" + p.Path}
	case family == "rustc" && instrumented:
		return []string{"-Copt-level=3", "-Cprofile-use=" + p.Path}
	case family == "rustc":
		list = []string{"-Copt-level=3", "-Cdebuginfo=1", "-Zprofile-sample-use=" + p.Path}
		add(s.FlowSensitive, "-Cllvm-args=-enable-fs-discriminator")
		return list
	case instrumented && counters.Len() == 0 && hasHeap(p):
		return append([]string{"-O2"}, heapFlags...)
	case instrumented && counters.Kind&symbolmap.IRLevel == 0:
		return append([]string{"-O2", "-fprofile-instr-use=" + p.Path}, heapFlags...)
	case instrumented:
		list = append([]string{"-O2", "-fprofile-use=" + p.Path}, heapFlags...)
	default:
		list = []string{"-O2", "-g", "-fprofile-sample-use=" + p.Path}
		add(s.Probes, "-fpseudo-probe-for-profiling")
		add(!s.Probes && hasDiscriminators(s), "-fdebug-info-for-profiling")
		add(s.FlowSensitive, "-mllvm", "-enable-fs-discriminator")
	}
	add(hasUniqueNames(p), "-funique-internal-linkage-names")
	return list
}

func anySymbol(s *symbolmap.Samples, test func(*symbolmap.Symbol) bool) bool {
	for root := range s.Roots() {
		for symbol := range root.Tree() {
			if test(symbol) {
				return true
			}
		}
	}
	return false
}

func hasDiscriminators(s *symbolmap.Samples) bool {
	return anySymbol(s, func(symbol *symbolmap.Symbol) bool {
		for at := range symbol.Counts() {
			if at.Discriminator != 0 {
				return true
			}
		}
		return false
	})
}

// hasUniqueNames decides, as LLVM does, whether the compiler looks up functions with their unique suffixes.
func hasUniqueNames(p Profile) bool {
	for f := range p.Map.Counters.Functions() {
		if strings.Contains(f.Name, names.UniqueSuffix) {
			return true
		}
	}
	return hasFlag(p, sampleprof.NamesSection, sampleprof.NamesUniqueSuffix) ||
		anySymbol(&p.Map.Samples, func(symbol *symbolmap.Symbol) bool { return strings.Contains(symbol.Name(), names.UniqueSuffix) })
}
