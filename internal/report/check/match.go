package check

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/report/overlap"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Match says how much of a profile's weight will land on the code that it was measured on.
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
	// Refresh is nil unless that step would do better.
	Refresh *Refresh `json:"refresh,omitempty"`
}

// Unmatched is a function whose profile will not be applied, or not all of it.
type Unmatched struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
}

// goodMatch is the share under which a profile deserves a warning.
const goodMatch = 0.9

const noDebugInformation = "the binary has no debug information, so functions that are always inlined count as missing; build with -g"

func errNoNames(env *plugins.Env) error {
	return fmt.Errorf("%s: it is stripped of all names of functions; give the binary before stripping, or its debug file", env.Binaries[0])
}

// MatchOf compares a map of samples or of counters with env.Binaries, as a check does for a file in no particular format.
func MatchOf(ctx context.Context, env *plugins.Env, m *symbolmap.Map) (*Match, error) {
	var v Verdict
	err := v.checkMatch(ctx, env, Profile{Path: "PROFILE", Format: compiler.ExtBinaryFormat, Map: m})
	return v.Match, err
}

func (v *Verdict) checkMatch(ctx context.Context, env *plugins.Env, p Profile) error {
	if p.Map.Samples.Len() > 0 {
		return v.matchSamples(ctx, env, p)
	}
	c := &contents{wanted: map[uint64]bool{}, named: map[uint64]bool{}, hashes: map[uint64][]uint64{}, stages: map[bool]bool{}}
	for f := range p.Map.Counters.Functions() {
		for _, guid := range instrumentedGUIDs(f.Name) {
			c.wanted[guid] = true
		}
	}
	for id := range symbolmap.FrameID(p.Map.Heap.NumFrames()) {
		c.wanted[p.Map.Heap.Frame(id).Function] = true
	}
	for _, path := range env.Binaries {
		if err := c.readBinary(ctx, env, path); err != nil {
			return err
		}
	}
	if !c.hasNames && !c.hasRecords {
		return errNoNames(env)
	}
	m := matcher{contents: c, stale: map[string]float64{}, missing: map[string]float64{}}
	for f := range p.Map.Counters.Functions() {
		m.matchFunction(f, p.Map.Counters.Kind)
	}
	if err := m.matchHeap(ctx, env, p.Map); err != nil {
		return err
	}
	v.Match = newMatch(m.matched, m.stale, m.missing)
	switch counted := p.Map.Counters.Len() > 0; {
	case counted && c.hasRecords:
		v.Match.By = "hashes"
	case !counted && c.hasLines:
		v.Match.By = "lines"
	default:
		if v.Match.By = "names"; counted {
			v.warnf("the binary holds no records of instrumented functions, so hashes are not compared; to compare them, give a build with the flags that made the profile")
		}
		if !c.hasLines {
			v.warnf(noDebugInformation)
		}
	}
	v.judgeMatch()
	return nil
}

// Remedy is the next step for a match that is too low.
func (m *Match) Remedy() string {
	if m.Refresh != nil {
		return "refresh it, or profile this build"
	}
	return "profile this build"
}

func (v *Verdict) judgeMatch() {
	switch m, unmatched := v.Match, v.Match.StaleShare+v.Match.MissingShare; {
	case m.Share == 0 && m.Refresh != nil:
		v.problemf("none of its weight fits the binary; %s", m.Remedy())
	case m.Share == 0 && unmatched > 0:
		v.problemf("none of its weight fits the binary; check that it is a profile of this program, or profile this build")
	case unmatched > 1-goodMatch && m.Refresh != nil && m.Refresh.Share-m.Share > unmatched/2:
		v.warnf("%.1f%% of its weight does not fit the binary; %s", 100*unmatched, m.Remedy())
	case unmatched > 1-goodMatch:
		v.warnf("%.1f%% of its weight does not fit the binary; give every profiled library with --binary, or profile this build", 100*unmatched)
	}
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
	matched        float64
	stale, missing map[string]float64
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

func newMatch(matched float64, staleWeights, missingWeights map[string]float64) *Match {
	stale, staleWeight := heaviest(staleWeights)
	missing, missingWeight := heaviest(missingWeights)
	total := matched + staleWeight + missingWeight
	for _, list := range [][]Unmatched{stale, missing} {
		for i := range list {
			list[i].Share /= total
		}
	}
	return &Match{
		Share: overlap.Share(matched, total), StaleShare: overlap.Share(staleWeight, total), MissingShare: overlap.Share(missingWeight, total),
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
