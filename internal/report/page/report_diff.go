package page

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/report/inspect"
	"github.com/profconv/profconv/internal/textio"
)

// comparison has the figures and lists of diff.
func (b *builder) comparison(d *inspect.Difference) report {
	r := report{ID: "comparison", Label: "Comparison"}
	if d.Kind != "heap" {
		s := r.section("How far the profiles agree")
		if s.fact("Similarity", inspect.ExactPercent(d.Similarity)); d.SampleOverlap != nil {
			s.fact("Sample overlap", inspect.ExactPercent(*d.SampleOverlap))
		}
		for _, kind := range slices.Sorted(maps.Keys(d.Values)) {
			s.fact("Overlap of "+kind+"s", inspect.ExactPercent(d.Values[kind]))
		}
		s.fact("Sum of counts in A", wholeNumber(d.SumA))
		s.fact("Sum of counts in B", wholeNumber(d.SumB))
		addAgreements(s, agreement{"Functions", d.Functions}, agreement{"Hot functions", d.HotFunctions}, agreement{"Hot blocks", d.HotBlocks})
		for _, list := range []struct {
			title   string
			changes []inspect.Change
		}{{"Differs most", d.Changed}, {"Has another hash or layout", d.Mismatched}, {"New in B", d.New}, {"Gone from B", d.Gone}} {
			if len(list.changes) > 0 {
				addChanges(r.section(list.title), list.changes, "Function", b.contextLink)
			}
		}
		s.sayf("The cost of a function is what the similarity loses by it. Shares here are those of the counts, as in profconv diff; the graph weighs by totals.")
	}
	if h := d.Heap; h != nil {
		s := r.section("How far the heap profiles agree")
		s.fact("Similarity of the heap profiles", inspect.ExactPercent(h.Similarity))
		addAgreements(s, agreement{"Allocation contexts", h.Contexts}, agreement{"Cold contexts", h.ColdContexts})
		b.addContexts(s, "Turned cold in B", 1, h.TurnedCold)
		b.addContexts(s, "No longer cold in B", 1, h.TurnedWarm)
		b.addContexts(s, "New in B", 1, h.New)
		b.addContexts(s, "Gone from B", 0, h.Gone)
		if len(h.Changed) > 0 {
			addChanges(r.section("Differs most in bytes"), h.Changed, "Context", func(path string) any { return path })
		}
	}
	return r
}

func wholeNumber(x float64) string {
	if x >= 1<<64 {
		return fmt.Sprintf("%.0f", x)
	}
	return textio.Number(uint64(x))
}

type agreement struct {
	things string
	inspect.Agreement
}

func addAgreements(s *section, rows ...agreement) {
	addTable(s, "", []string{"Overlap", "In both", "Only in A", "Only in B", "Of"}, 4, rows, func(a agreement) []any {
		return []any{inspect.ExactPercent(a.Overlap), a.Both, a.OnlyA, a.OnlyB, a.things}
	})
}

func addChanges(s *section, changes []inspect.Change, noun string, cell func(name string) any) {
	addTable(s, "", []string{"Cost", "Share of A", "Share of B", "Similarity", noun}, 4, changes, func(c inspect.Change) []any {
		return []any{inspect.ExactPercent(c.Cost), inspect.ExactPercent(c.ShareA), inspect.ExactPercent(c.ShareB), inspect.ExactPercent(c.Similarity), cell(c.Name)}
	})
}

// contextLink takes a name, or a context such as main:3 @ parse.
func (b *builder) contextLink(context string) any {
	if _, known := b.byName[context]; known {
		return b.link(context, "")
	}
	frames := strings.Split(context, " @ ")
	var remark string
	for _, caller := range slices.Backward(frames[:len(frames)-1]) {
		site := max(strings.LastIndexByte(caller, ':'), 0)
		remark += " ← " + names.Short(caller[:site]) + caller[site:]
	}
	return b.link(frames[len(frames)-1], strings.TrimSpace(remark))
}
