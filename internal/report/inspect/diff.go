package inspect

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/internal/report/overlap"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// Difference says how far a profile B agrees with a profile A.
type Difference struct {
	// Kind is "sample", "instrumented" or "heap".
	Kind       string  `json:"kind"`
	Similarity float64 `json:"similarity"`
	// SampleOverlap is the sum of the smaller count at each position over that of the larger.
	SampleOverlap *float64 `json:"sample_overlap,omitempty"`
	// Values is the overlap of each kind of value that either profile has.
	Values map[string]float64 `json:"value_overlap,omitempty"`
	SumA   float64            `json:"count_sum_a"`
	SumB   float64            `json:"count_sum_b"`

	Functions    Agreement `json:"functions"`
	HotFunctions Agreement `json:"hot_functions"`
	HotBlocks    Agreement `json:"hot_blocks"`
	// Mismatches counts the instrumented functions of B that have another hash or layout in A.
	Mismatches uint64 `json:"mismatched_functions"`

	// Each list starts with the function that costs the most similarity.
	Changed    []Change `json:"changed"`
	Mismatched []Change `json:"mismatched"`
	New        []Change `json:"new"`
	Gone       []Change `json:"gone"`

	// Heap is there if either has a heap profile. Beside other counts, Similarity is the lesser of the two.
	Heap *HeapDifference `json:"heap,omitempty"`
}

// Agreement counts things by the profiles that have them.
type Agreement struct {
	Overlap float64 `json:"overlap"`
	Both    uint64  `json:"both"`
	OnlyA   uint64  `json:"only_a"`
	OnlyB   uint64  `json:"only_b"`
}

func agreement(s overlap.Sets) Agreement {
	return Agreement{s.Overlap(), s.Both, s.BaseOnly, s.TestOnly}
}

// Change is a function or a context that is not the same in both profiles.
type Change struct {
	Name       string  `json:"name"`
	ShareA     float64 `json:"share_a"`
	ShareB     float64 `json:"share_b"`
	Similarity float64 `json:"similarity"`
	// Cost is what the similarity of the profiles loses by it.
	Cost float64 `json:"cost"`

	callers []symbolmap.Frame
	context int
}

const roundingError = 1e-12

// Compare compares two sample profiles, or the functions of two instrumented ones that were counted before or after inlining,
// and their heap profiles.
func Compare(a, b *symbolmap.Map, afterInlining bool, options Options) (*Difference, error) {
	var (
		d   *Difference
		err error
	)
	hasHeap := (a.Parts()|b.Parts())&symbolmap.HeapPart != 0
	switch parts := (a.Parts() | b.Parts()) &^ symbolmap.HeapPart; {
	case parts.Unsymbolized() != 0:
		return nil, errors.New("a recording holds addresses, not functions; give --binary")
	case hasHeap && a.Parts()&b.Parts() == 0:
		return nil, errors.New("only one is a heap profile; compare profiles of one kind")
	case hasHeap && a.Parts()&b.Parts() == symbolmap.HeapPart && !afterInlining:
		d = &Difference{Kind: "heap", Similarity: 1}
	case parts == symbolmap.CountersPart:
		d, err = compareCounters(&a.Counters, &b.Counters, afterInlining)
	case parts != symbolmap.SamplesPart:
		return nil, errors.New("one profile is instrumented and the other sampled; compare profiles of one kind")
	case afterInlining:
		return nil, errors.New("only instrumented profiles have counters after inlining; leave out --after-inlining")
	default:
		d, err = compareSamples(&a.Samples, &b.Samples)
	}
	if err != nil {
		return nil, err
	}
	if hasHeap {
		d.Heap = compareHeaps(&a.Heap, &b.Heap, options)
		d.Similarity = min(d.Similarity, d.Heap.Similarity)
	}
	for _, list := range []*[]Change{&d.Changed, &d.Mismatched, &d.New, &d.Gone} {
		*list = costliest(*list, options.Top)
		for i, change := range *list {
			(*list)[i].Name = options.style().Context(change.callers, change.Name)
		}
	}
	return d, nil
}

// costliest sorts indexes, as changes are large and few are kept.
func costliest(changes []Change, n int) []Change {
	order := make([]int32, len(changes))
	for i := range order {
		order[i] = int32(i)
	}
	weight.SortHeaviest(order, func(i int32) uint64 {
		// The bits of a float sort as its size does.
		const sign = 1 << 63
		cost := changes[i].Cost
		if cost < 0 {
			return ^math.Float64bits(cost)
		}
		return math.Float64bits(cost) | sign
	})
	kept := []Change{}
	for _, i := range top(order, n) {
		kept = append(kept, changes[i])
	}
	return kept
}

// add files a function, of whose weight the profiles have a part in common.
func (d *Difference) add(presence overlap.Presence, change Change, common float64) {
	change.Cost = (change.ShareA+change.ShareB)/2 - common
	switch {
	case presence == overlap.InBase:
		d.Gone = append(d.Gone, change)
	case presence == overlap.InTest:
		d.New = append(d.New, change)
	case presence == overlap.Mismatched:
		d.Mismatched = append(d.Mismatched, change)
	case change.Cost > roundingError:
		d.Changed = append(d.Changed, change)
	}
}

func compareSamples(a, b *symbolmap.Samples) (*Difference, error) {
	c, err := overlap.CompareSamples(a, b)
	if err != nil {
		return nil, err
	}
	common := overlap.Share(c.Common, c.Union)
	d := &Difference{
		Kind: "sample", Similarity: c.Similarity, SampleOverlap: &common, SumA: float64(c.Base), SumB: float64(c.Test),
		Functions: agreement(c.Functions), HotFunctions: agreement(c.HotFunctions), HotBlocks: agreement(c.HotBlocks),
	}
	d.Changed = make([]Change, 0, c.Functions.Both)
	for _, f := range c.Details {
		change := Change{Name: f.Name, callers: f.Callers, ShareA: overlap.Share(f.Base, c.Base), ShareB: overlap.Share(f.Test, c.Test), Similarity: f.Similarity}
		d.add(f.Presence, change, f.Similarity*(change.ShareA+change.ShareB)/2)
	}
	return d, nil
}

func compareCounters(a, b *symbolmap.Counters, afterInlining bool) (*Difference, error) {
	if afterInlining && a.Kind&b.Kind&symbolmap.ContextSensitive == 0 {
		return nil, errors.New("not both come from builds with -fcs-profile-generate; leave out --after-inlining")
	}
	c, err := overlap.CompareCounters(a, b, afterInlining)
	if errors.Is(err, overlap.ErrZeroBase) || errors.Is(err, overlap.ErrZeroTest) {
		if !afterInlining && a.Kind&b.Kind&symbolmap.ContextSensitive != 0 {
			err = fmt.Errorf("%w, or add --after-inlining", err)
		}
	}
	if err != nil {
		return nil, err
	}
	d := &Difference{
		Kind: "instrumented", Similarity: c.Overlap.Counters, Values: map[string]float64{}, SumA: c.Base.Counters, SumB: c.Test.Counters,
		Functions: agreement(c.Functions), HotFunctions: agreement(c.HotFunctions), HotBlocks: agreement(c.HotBlocks), Mismatches: c.MismatchedFunctions,
	}
	for kind := range symbolmap.ValueKinds {
		if c.Base.Values[kind]+c.Test.Values[kind] > 0 {
			d.Values[names.ValueKind(kind)] = c.Overlap.Values[kind]
		}
	}
	d.Changed = make([]Change, 0, c.Functions.Both)
	for _, f := range c.Details {
		d.add(f.Presence, Change{Name: f.Name, ShareA: f.Base.Counters / d.SumA, ShareB: f.Test.Counters / d.SumB, Similarity: f.Overlap.Counters}, f.Common)
	}
	return d, nil
}

// ExactPercent writes a share with the three decimals of llvm-profdata overlap.
func ExactPercent(share float64) string { return fmt.Sprintf("%.3f%%", 100*share) }

// Print writes the difference for a terminal.
func (d *Difference) Print(w io.Writer) error {
	p := newPage(w)
	p.linef("similarity: %s", ExactPercent(d.Similarity))
	if d.Kind == "heap" {
		d.Heap.print(p)
		return p.Flush()
	}
	if d.SampleOverlap != nil {
		p.linef("sample overlap: %s", ExactPercent(*d.SampleOverlap))
	}
	for kind := range symbolmap.ValueKinds {
		if share, found := d.Values[names.ValueKind(kind)]; found {
			p.linef("%s overlap: %s", names.ValueKind(kind), ExactPercent(share))
		}
	}
	d.Functions.print(p, "function")
	d.HotFunctions.print(p, "hot-function")
	d.HotBlocks.print(p, "hot-block")
	p.countIfAny("functions with another hash or layout", int(d.Mismatches))
	p.linef("sum of counts: %.0f in A, %.0f in B", d.SumA, d.SumB)
	printChanges(p, "differs most", d.Changed)
	printChanges(p, "has another hash or layout", d.Mismatched)
	printChanges(p, "new in B", d.New)
	printChanges(p, "gone from B", d.Gone)
	if d.Heap != nil {
		p.WriteString("\n")
		p.linef("similarity of the heap profiles: %s", ExactPercent(d.Heap.Similarity))
		d.Heap.print(p)
	}
	return p.Flush()
}

func (a Agreement) print(p *page, thing string) {
	p.linef("%s overlap: %s (%s in both, %s only in A, %s only in B)", thing, ExactPercent(a.Overlap),
		textio.Number(a.Both), textio.Number(a.OnlyA), textio.Number(a.OnlyB))
}

func printChanges(p *page, heading string, changes []Change) {
	if len(changes) == 0 {
		return
	}
	rows := [][]string{{"cost", "share of A", "share of B", "similarity", heading}}
	for _, c := range changes {
		rows = append(rows, []string{ExactPercent(c.Cost), ExactPercent(c.ShareA), ExactPercent(c.ShareB), ExactPercent(c.Similarity), c.Name})
	}
	p.table(rows)
}
