package steps

import (
	"crypto/md5"
	"errors"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func supplementStep() plugins.Plugin {
	return plugins.Plugin{
		Name: "supplement", Doc: "warm up the instrumented functions that a sample profile among the inputs finds busy",
		Options: []plugins.Option{
			{Name: "cold", Kind: plugins.Integer, Doc: "change only functions with no counter above this; by default the profile's own cold threshold"},
			{Name: "min-counters", Kind: plugins.Integer, Default: "10", Doc: "leave functions with fewer counters, which are inlined early"},
			{Name: "zero-share", Kind: plugins.Number, Default: "0.7", Doc: "with a larger share of zeros, a function is marked instead of scaled"},
		},
		Needs: countedParts, Consumes: symbolmap.SamplesPart, Transform: transform(supplement),
	}
}

// thresholds are the least counts that LLVM calls hot, and not cold.
type thresholds struct{ hot, cold uint64 }

var heatCutoffs = []uint64{summary.HotCutoff, summary.ColdCutoff}

func thresholdsOf(entries []summary.Entry) thresholds {
	return thresholds{entries[0].MinCount, entries[1].MinCount}
}

// supplement follows adjustInstrProfile in llvm-profdata.
func supplement(env *plugins.Env, m *symbolmap.Map) error {
	switch {
	case m.Counters.Len() == 0:
		return errors.New("there is no instrumented profile to supplement; give it as an input beside the sample profile")
	case m.Samples.Len() == 0:
		return errors.New("there are no samples to supplement with; give a sample profile as an input beside the instrumented one")
	}
	sampled := thresholdsOf(sampleprof.Summarize(&m.Samples, heatCutoffs).Entries)
	counted := thresholdsOf(instrprof.Summarize(&m.Counters, heatCutoffs, nil).Entries)
	if cold := env.Options.Integer("cold"); cold != 0 {
		counted.cold = cold
	}
	h := newHeatMap(m)
	for root := range m.Samples.Roots() {
		h.add(root.Symbol, symbolmap.GUID(root.Name()))
	}
	var found, marked, scaled int
	var ambiguous []string
	for _, guid := range slices.Sorted(maps.Keys(h.heat)) {
		f, heat := h.functions[guid], max(h.heat[guid].entries, h.heat[guid].largest)
		if f == nil {
			if local := h.locals[guid]; local.ambiguous && heat >= sampled.cold {
				ambiguous = append(ambiguous, local.name)
			}
			continue
		}
		found++
		if heat < sampled.cold || f.Pseudo != symbolmap.NotPseudo || slices.Max(f.Counts) > counted.cold || uint64(len(f.Counts)) < env.Options.Integer("min-counters") {
			continue
		}
		mark, threshold := symbolmap.PseudoWarm, counted.cold
		if heat >= sampled.hot {
			mark, threshold = symbolmap.PseudoHot, counted.hot
		}
		if mostlyZero(f.Counts, float32(env.Options.Number("zero-share"))) {
			f.Pseudo, f.Counts[0] = mark, 0
			marked++
		} else if scaleUp(f, symbolmap.Multiply(threshold, 3)) {
			scaled++
		}
	}
	slices.Sort(ambiguous)
	env.Warnf("ambiguous-static", uint64(len(ambiguous)),
		"several files have a static function %s, and the samples do not say which ran, so none is supplemented; build both programs with -funique-internal-linkage-names", textio.Some(ambiguous))
	if found == 0 {
		env.Warnf("nothing-supplemented", 1, "no sampled function has counters; give a sample profile of the same program")
	}
	env.Notef("supplement: of %s with samples and counters, scaled up %s and marked %s as hot or warm", textio.Plural(found, "function"), textio.Number(scaled), textio.Number(marked))
	m.Samples = symbolmap.Samples{}
	return nil
}

// mostlyZero divides in single precision, as LLVM does: seven zeros of ten are not above 0.7.
func mostlyZero(counts []uint64, share float32) bool {
	zeros := 0
	for _, n := range counts {
		if n == 0 {
			zeros++
		}
	}
	return zeros == len(counts) || float32(zeros)/float32(len(counts)) > share
}

// scaleUp makes the largest counter of f as large as wanted, if it is smaller.
func scaleUp(f *symbolmap.Function, wanted uint64) bool {
	largest := slices.Max(f.Counts)
	if wanted <= largest {
		return false
	}
	for i, n := range f.Counts {
		f.Counts[i] = min(symbolmap.Multiply(n, wanted)/largest, symbolmap.MaxCounter)
	}
	for _, site := range slices.Concat(f.Sites[:]...) {
		for i := range site {
			site[i].Count = symbolmap.Multiply(site[i].Count, wanted) / largest
		}
	}
	return true
}

// heatMap credits samples to instrumented functions. It goes by GUID, so that hashed names count too.
type heatMap struct {
	contexts bool
	// functions lacks the names with several hashes, of which samples cannot say which ran.
	functions map[uint64]*symbolmap.Function
	// locals has the static functions, by the names that samples give them.
	locals map[uint64]local
	heat   map[uint64]heat
}

type local struct {
	name      string
	guid      uint64
	ambiguous bool
}

type heat struct{ entries, largest uint64 }

func newHeatMap(m *symbolmap.Map) *heatMap {
	h := &heatMap{contexts: m.Samples.Contexts, functions: map[uint64]*symbolmap.Function{}, locals: map[uint64]local{}, heat: map[uint64]heat{}}
	var unique, hashed bool
	for root := range m.Samples.Roots() {
		unique = unique || strings.Contains(root.Name(), names.UniqueSuffix) ||
			slices.ContainsFunc(root.Callers, func(caller symbolmap.Frame) bool { return strings.Contains(caller.Name, names.UniqueSuffix) })
		hashed = hashed || symbolmap.IsGUID(root.Name())
	}
	separator := ";"
	if version := m.Counters.Version; version != 0 && version < instrprof.WithBitmaps {
		separator = ":"
	}
	functions := slices.Collect(m.Counters.Functions())
	for i, f := range functions {
		if i > 0 && functions[i-1].Name == f.Name || i+1 < len(functions) && functions[i+1].Name == f.Name {
			continue
		}
		h.functions[symbolmap.GUID(f.Name)] = f
		file, name := cutSourceFile(f.Name, separator)
		if name == "" {
			continue
		}
		// Either build may have -funique-internal-linkage-names. Hashes hide whether the sampled one has.
		plain, _, suffixed := strings.Cut(name, names.UniqueSuffix)
		if !unique {
			h.addLocal(plain, f)
		}
		if unique || hashed {
			if !suffixed {
				sum := md5.Sum([]byte(file))
				name += names.UniqueSuffix + new(big.Int).SetBytes(sum[:]).String()
			}
			h.addLocal(name, f)
		}
	}
	return h
}

// cutSourceFile splits FILE;NAME if FILE is C or C++. Otherwise the name is empty.
func cutSourceFile(full, separator string) (file, name string) {
	file, name, _ = strings.Cut(full, separator)
	for _, ending := range []string{".cpp", "cc", ".c", ".hpp", ".h"} {
		if strings.HasSuffix(strings.ToLower(file), ending) {
			return file, name
		}
	}
	return "", ""
}

func (h *heatMap) addLocal(name string, f *symbolmap.Function) {
	_, taken := h.locals[symbolmap.GUID(name)]
	h.locals[symbolmap.GUID(name)] = local{name, symbolmap.GUID(f.Name), taken}
}

// add credits a symbol to its own function if that has counters. Otherwise the instrumented build has inlined it early, into its host.
func (h *heatMap) add(s *symbolmap.Symbol, host uint64) {
	guid, entries := symbolmap.GUID(s.Name()), layout.Entries(s)
	if h.contexts && s.Head != 0 {
		entries = s.Head
	}
	switch local, isLocal := h.locals[guid]; {
	case h.functions[guid] != nil:
		host = guid
	case !isLocal:
		entries = 0
	case !local.ambiguous:
		host = local.guid
	}
	sum := h.heat[host]
	sum.entries = symbolmap.Add(sum.entries, entries)
	for _, n := range s.Counts() {
		sum.largest = max(sum.largest, n)
	}
	h.heat[host] = sum
	for _, callee := range s.Inlined() {
		h.add(callee, host)
	}
}
