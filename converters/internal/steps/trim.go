package steps

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func trimStep() plugins.Plugin {
	return plugins.Plugin{
		Name: "trim", Doc: "drop cold functions or contexts",
		Options: []plugins.Option{
			{Name: "below", Kind: plugins.Integer, Doc: "drop those that weigh less than this"},
			{Name: "percentile", Kind: plugins.Number, Doc: "keep the hottest that make up this many percent of the weight, as in 99.9"},
			{Name: "size", Kind: plugins.Integer, Doc: "keep the hottest that fit into this many bytes of uncompressed sample-extbinary"},
		},
		Check: checkTrim, Needs: countedParts, Transform: transform(trim),
	}
}

func checkTrim(env *plugins.Env, _ plugins.Role) error {
	switch options, percentile := env.Options, env.Options.Number("percentile"); {
	case !options.Has("below") && !options.Has("percentile") && !options.Has("size"):
		return plugins.Usagef("give below=COUNT, percentile=PERCENT or size=BYTES")
	case options.Has("percentile") && (percentile == 0 || percentile > 100):
		return plugins.Usagef("percentile=%s is not above 0 and at most 100; write it in percent, as in 99.9", options["percentile"])
	}
	return nil
}

func trim(env *plugins.Env, m *symbolmap.Map) error {
	options := env.Options
	switch {
	case options.Has("size") && m.Counters.Len() > 0:
		return errors.New("size= is a size of sample-extbinary, and this profile is instrumented; use below= or percentile=")
	case m.Counters.Kind&symbolmap.ByteCoverage != 0:
		return errors.New("one-byte counters say only whether code ran, not how often; use the step sparse")
	}
	before, least, remark := takeCensus(m), options.Integer("below"), ""
	if options.Has("percentile") {
		least = max(least, percentileWeight(m, options.Number("percentile")))
		remark = fmt.Sprintf(", as below=%d would", least)
	}
	m.Samples.Delete(func(root symbolmap.Root) bool { return root.Total < least })
	keepCounters(&m.Counters, func(f *symbolmap.Function) bool { return f.Total() >= least })
	if options.Has("size") && m.Samples.Len() > 0 {
		if err := trimToSize(&m.Samples, options.Integer("size")); err != nil {
			return err
		}
	}
	return before.noteDropped(env, m, "trim", remark)
}

// keepCounters drops the functions that are neither wanted nor marked hot or warm. The versions of a name
// stay together, since a compiler that finds the name but not its hash reports a mismatch.
func keepCounters(c *symbolmap.Counters, wanted func(*symbolmap.Function) bool) {
	kept := map[string]bool{}
	for f := range c.Functions() {
		if wanted(f) || f.Pseudo != symbolmap.NotPseudo {
			kept[f.Name] = true
		}
	}
	c.Delete(func(f *symbolmap.Function) bool { return !kept[f.Name] })
}

// percentileWeight returns the weight of the lightest among the heaviest functions that make up a share of the total.
func percentileWeight(m *symbolmap.Map, percent float64) uint64 {
	var weights []uint64
	for root := range m.Samples.Roots() {
		weights = append(weights, root.Total)
	}
	for f := range m.Counters.Functions() {
		weights = append(weights, f.Total())
	}
	slices.Sort(weights)
	var total, cold float64
	for _, w := range weights {
		total += float64(w)
	}
	// In millionths of a percent, 100 less 99.9 is exact.
	const unit = 1e6
	spare := total * math.Round((100-percent)*unit) / (100 * unit)
	least := uint64(0)
	for _, least = range weights {
		if cold += float64(least); cold > spare {
			break
		}
	}
	return least
}

func trimToSize(s *symbolmap.Samples, budget uint64) error {
	roots := slices.SortedStableFunc(s.Roots(), func(a, b symbolmap.Root) int { return cmp.Compare(b.Total, a.Total) })
	sizer, kept := newSizer(s), map[*symbolmap.Symbol]bool{}
	for _, root := range roots {
		if sizer.addRoot(root); sizer.size() > budget {
			break
		}
		kept[root.Symbol] = true
	}
	if len(kept) == 0 {
		with := ""
		if len(s.Listed()) > 0 {
			with = " and the symbol list"
		}
		return fmt.Errorf("the hottest function%s alone may take %s; %w", with, textio.Plural(sizer.size(), "byte"),
			plugins.Remedy{Setting: "trim:size", Text: "give a larger size="})
	}
	s.Delete(func(root symbolmap.Root) bool { return !kept[root.Symbol] })
	return nil
}
