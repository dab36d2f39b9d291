package check

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/report/overlap"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Match says how much of a profile's weight belongs to functions that the binaries have.
type Match struct {
	// By is what was compared besides names: "checksums", "hashes", "lines", or "names" if nothing.
	By string `json:"by"`
	// The three shares add up to 1.
	Share        float64 `json:"share"`
	StaleShare   float64 `json:"stale_share"`
	MissingShare float64 `json:"missing_share"`
	// Stale and Missing start with the heaviest, and leave out what never ran.
	Stale   []Unmatched `json:"stale"`
	Missing []Unmatched `json:"missing"`
}

// Unmatched is a function whose profile will not be applied.
type Unmatched struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
}

// goodMatch is the share under which a profile deserves a warning.
const goodMatch = 0.9

func (v *Verdict) checkMatch(ctx context.Context, env *plugins.Env, p Profile) error {
	c := newContents(p)
	for _, path := range env.Binaries {
		if err := c.readBinary(ctx, env, path); err != nil {
			return err
		}
	}
	if !c.hasNames && !c.hasRecords {
		return fmt.Errorf("%s: it is stripped of all names of functions; give the binary before stripping, or its debug file", env.Binaries[0])
	}
	s := &p.Map.Samples
	m := matcher{contents: c, probes: s.Probes, stale: map[string]float64{}, missing: map[string]float64{}}
	for root := range s.Roots() {
		m.matchSymbol(root.Symbol)
	}
	for f := range p.Map.Counters.Functions() {
		m.matchFunction(f, p.Map.Counters.Kind)
	}
	v.Match = m.result()
	v.explainMatch(p, c)
	return nil
}

func (v *Verdict) explainMatch(p Profile, c *contents) {
	instrumented, probes := p.Map.Counters.Len() > 0, p.Map.Samples.Probes
	switch v.Match.By = "names"; {
	case instrumented && c.hasRecords:
		v.Match.By = "hashes"
	case instrumented:
		v.warnf("the binary holds no records of instrumented functions, so hashes are not compared; to compare them, give a build with the flags that made the profile")
	case probes && c.hasProbes:
		v.Match.By = "checksums"
	case probes:
		v.problemf("the profile is probe-based and the binary has no pseudo probes; build with -fpseudo-probe-for-profiling")
		return
	case c.hasLines:
		v.Match.By = "lines"
	}
	if v.Match.By == "names" && !c.hasLines {
		v.warnf("the binary has no debug information, so functions that are always inlined count as missing; build with -g")
	}
	if !instrumented && !probes && c.hasProbes {
		v.warnf("the binary has pseudo probes and the profile is line-based; build without -fpseudo-probe-for-profiling, or profile this build")
	}
	if c.hashedUniqueNames {
		v.warnf("the file does not say that its hashed names have unique suffixes, so clang will miss the static functions; convert it, which sets that flag")
	}
	switch unmatched := v.Match.StaleShare + v.Match.MissingShare; {
	case v.Match.Share == 0 && unmatched > 0:
		v.problemf("none of its weight fits the binary; check that it is a profile of this program, or profile this build")
	case unmatched > 1-goodMatch:
		v.warnf("%.1f%% of its weight does not fit the binary; give every profiled library with --binary, or profile this build", 100*unmatched)
	}
}

func newContents(p Profile) *contents {
	c := &contents{
		wanted: map[uint64]bool{}, named: map[uint64]bool{}, lines: map[uint64]map[uint16]bool{},
		checksums: map[uint64][]uint64{}, hashes: map[uint64][]uint64{}, stages: map[bool]bool{},
	}
	for root := range p.Map.Samples.Roots() {
		for symbol := range root.Tree() {
			c.wanted[symbolmap.GUID(symbol.Name())] = true
		}
	}
	for f := range p.Map.Counters.Functions() {
		for _, guid := range instrumentedGUIDs(f.Name) {
			c.wanted[guid] = true
		}
	}
	// A compiler keeps the unique suffix only if the sample profile has such names, and Go's names are full of dots.
	cutsAtDot := p.Format != pprofFormat && p.Map.Counters.Len() == 0 && (p.Format == afdoFormat || !hasUniqueNames(p))
	hashed := hasFlag(p, sampleprof.NamesSection, sampleprof.NamesMD5)
	c.spellings = func(name string) []string {
		canonical := program.CanonicalName(name)
		stem, _, _ := strings.Cut(name, ".")
		switch {
		case cutsAtDot && hashed && strings.Contains(name, uniqueSuffix):
			c.hashedUniqueNames = c.hashedUniqueNames || c.wanted[symbolmap.GUID(canonical)]
			return []string{stem}
		case cutsAtDot:
			return slices.Compact([]string{name, canonical, stem})
		}
		return slices.Compact([]string{name, canonical})
	}
	return c
}

// instrumentedGUIDs returns those of the bare symbol, and of the name as each version of LLVM writes it.
func instrumentedGUIDs(name string) []uint64 {
	file, symbol := names.SplitLocal(name)
	guids := []uint64{symbolmap.GUID(symbol)}
	if file != "" {
		file = file[:len(file)-1]
		guids = append(guids, symbolmap.GUID(file+":"+symbol), symbolmap.GUID(file+";"+symbol))
	}
	return guids
}

type matcher struct {
	*contents
	probes         bool
	matched        float64
	stale, missing map[string]float64
}

// matchSymbol gives up all that is inlined in a symbol that does not fit, as a compiler does.
func (m *matcher) matchSymbol(s *symbolmap.Symbol) {
	switch guid := symbolmap.GUID(s.Name()); {
	case !m.named[guid]:
		m.missing[s.Name()] += float64(s.Total)
	case m.probes && !slices.Contains(m.checksums[guid], s.Checksum), !m.probes && movedLines(s, m.lines[guid]):
		m.stale[s.Name()] += float64(s.Total)
	default:
		m.matched += float64(layout.Self(s))
		for _, callee := range s.Inlined() {
			m.matchSymbol(callee)
		}
	}
}

// movedLines reports whether most of a function's counts lie on lines that have no code in the binary.
// Offsets that wrapped around, as those of line 0 do, change with every line above the function and are left out.
func movedLines(s *symbolmap.Symbol, lines map[uint16]bool) bool {
	var balance float64
	for at, n := range s.Counts() {
		switch {
		case lines == nil || at.Offset > math.MaxInt16:
		case lines[uint16(at.Offset)]:
			balance -= float64(n)
		default:
			balance += float64(n)
		}
	}
	return balance > 0
}

func (m *matcher) matchFunction(f *symbolmap.Function, kind symbolmap.CounterKind) {
	guids := instrumentedGUIDs(f.Name)
	var hashes []uint64
	for _, guid := range guids[min(1, len(guids)-1):] {
		hashes = append(hashes, m.hashes[guid]...)
	}
	compared, checked := uint64(instrprof.ShortHash), m.hasRecords // version 13 cuts front-end hashes
	if kind&symbolmap.IRLevel != 0 {
		compared, checked = math.MaxUint64, m.stages[instrprof.AfterInlining(f)]
	}
	switch weight := float64(f.Total()); {
	case len(hashes) == 0 && (checked || !m.named[guids[0]]):
		m.missing[f.Name] += weight
	case checked && !slices.ContainsFunc(hashes, func(hash uint64) bool { return (hash^f.Hash)&compared == 0 }):
		m.stale[f.Name] += weight
	default:
		m.matched += weight
	}
}

func (m *matcher) result() *Match {
	stale, staleWeight := heaviest(m.stale)
	missing, missingWeight := heaviest(m.missing)
	total := m.matched + staleWeight + missingWeight
	for _, list := range [][]Unmatched{stale, missing} {
		for i := range list {
			list[i].Share /= total
		}
	}
	return &Match{
		Share: overlap.Share(m.matched, total), StaleShare: overlap.Share(staleWeight, total), MissingShare: overlap.Share(missingWeight, total),
		Stale: stale, Missing: missing,
	}
}

// heaviest returns a list whose shares are still weights.
func heaviest(weights map[string]float64) (list []Unmatched, sum float64) {
	list = []Unmatched{}
	for name, weight := range weights {
		if weight > 0 {
			list = append(list, Unmatched{name, weight})
		}
	}
	slices.SortFunc(list, func(a, b Unmatched) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name)) })
	for _, f := range list {
		sum += f.Share
	}
	return list, sum
}
