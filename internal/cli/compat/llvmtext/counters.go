package llvmtext

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// Show holds the flags of llvm-profdata show.
type Show struct {
	AllFunctions bool
	// Function is a part of a name for counters, and a whole name for samples.
	Function                  string
	Top                       uint64
	HotList, Detailed         bool
	Counts, Text, Covered     bool
	AfterInlining, ListBelow  bool
	BuildIDs, Version, Traces bool
	SymbolList                bool
	Values                    [symbolmap.ValueKinds]bool
	ValueCutoff               uint64
	Cutoffs                   []uint64
}

// valueKinds has LLVM's words for each kind of value.
var valueKinds = [symbolmap.ValueKinds]struct{ sites, results, statistics, inText, inOverlap string }{
	{"Indirect Call Site Count", "Indirect Target Results", "indirect call sites", "IndirectCallTarget", "IndirectCall"},
	{"Number of Memory Intrinsics Calls", "Memory Intrinsic Size Results", "memory intrinsic calls sizes", "MemOPSize", "MemOP"},
	{"Number of instrumented vtables", "VTable Results", "vtable", "VTableTarget", "VTable"},
}

var shownKinds = [...]symbolmap.ValueKind{symbolmap.CallTargets, symbolmap.VTables, symbolmap.MemOpSizes}

type countersPage struct {
	page
	Show
	source  *Source
	names   map[uint64]string
	irLevel bool

	shown, below uint64
	hottest      []peak
	// siteLengths counts, for each kind, the sites of the shown functions by their numbers of values.
	siteLengths [symbolmap.ValueKinds]map[int]int
}

type peak struct {
	name  string
	count uint64
}

// Counters prints an instrumented profile.
func Counters(source *Source, options Show) string {
	p := &countersPage{Show: options, source: source, irLevel: source.Kind&symbolmap.IRLevel != 0}
	if p.Text || p.Traces || p.Values != [symbolmap.ValueKinds]bool{} {
		p.names = source.NamesByGUID()
	}
	switch {
	case p.Text && p.irLevel:
		p.line(":ir")
	case !p.Text && p.ListBelow:
		p.line("The list of functions with the maximum counter less than %d:", p.ValueCutoff)
	}
	included := func(f *symbolmap.Function) bool { return !p.irLevel || instrprof.AfterInlining(f) == p.AfterInlining }
	if p.AllFunctions {
		p.Grow(96 * len(source.functions))
	}
	for _, f := range source.functions {
		if included(f) {
			p.function(f)
		}
	}
	if !p.Text && !p.Covered {
		p.summary(func(f *symbolmap.Function) bool { return included(f) && !source.absent[f] })
		p.fileFacts()
	}
	return p.String()
}

func (p *countersPage) function(f *symbolmap.Function) {
	selected := p.AllFunctions || p.Function != "" && strings.Contains(f.Name, p.Function)
	highest := slices.Max(f.Counts)
	switch {
	case selected && p.Text:
		p.record(f)
	case p.Covered:
		if highest > 0 || f.Pseudo != symbolmap.NotPseudo {
			p.line("%s", f.Name)
		}
	case f.Pseudo != symbolmap.NotPseudo:
		if selected {
			p.heading(f, map[symbolmap.Pseudo]string{symbolmap.PseudoHot: "    <PseudoHot>", symbolmap.PseudoWarm: "    <PseudoWarm>"}[f.Pseudo])
		}
	case highest < p.ValueCutoff:
		if p.below++; p.ListBelow {
			p.line("  %s: (Max = %d Sum = %d)", f.Name, highest, f.Total())
		}
	case !p.ListBelow:
		if p.Top > 0 || p.HotList {
			p.hottest = append(p.hottest, peak{f.Name, highest})
		}
		if selected {
			p.details(f)
		}
	}
}

func (p *countersPage) heading(f *symbolmap.Function, remark string) {
	if p.shown++; p.shown == 1 {
		p.line("Counters:")
	}
	text := append(append(append(make([]byte, 0, 256), "  "...), textio.Printable(f.Name)...), ":\n    Hash: 0x"...)
	text = hex.AppendEncode(text, binary.BigEndian.AppendUint64(make([]byte, 0, 8), f.Hash))
	text = strconv.AppendInt(append(text, "\n    Counters: "...), int64(len(f.Counts)), 10)
	p.Write(append(append(text, remark...), '\n'))
}

func (p *countersPage) details(f *symbolmap.Function) {
	p.heading(f, "")
	blocks := f.Counts
	if !p.irLevel {
		p.line("    Function count: %d", blocks[0])
		blocks = blocks[1:]
	}
	var kinds []symbolmap.ValueKind
	for _, kind := range shownKinds {
		if p.Values[kind] && (kind != symbolmap.MemOpSizes || len(f.Sites[kind]) > 0) {
			kinds = append(kinds, kind)
			p.line("    %s: %d", valueKinds[kind].sites, len(f.Sites[kind]))
		}
	}
	if p.Counts {
		numbers := make([]string, len(blocks))
		for i, n := range blocks {
			numbers[i] = strconv.FormatUint(n, 10)
		}
		p.WriteString("    Block counts: [" + strings.Join(numbers, ", ") + "]\n")
	}
	for _, kind := range kinds {
		p.line("    %s:", valueKinds[kind].results)
		for i, site := range f.Sites[kind] {
			p.site(kind, i, site)
		}
	}
}

func (p *countersPage) site(kind symbolmap.ValueKind, number int, site symbolmap.Site) {
	if p.siteLengths[kind] == nil {
		p.siteLengths[kind] = map[int]int{}
	}
	p.siteLengths[kind][len(site)]++
	var sum uint64
	for _, v := range site {
		sum = symbolmap.Add(sum, v.Count)
	}
	for _, v := range site {
		share := float64(v.Count) * 100 / float64(max(sum, 1))
		if kind == symbolmap.MemOpSizes {
			p.line("\t[ %2d, %4d, %10d ] (%.2f%%)", number, v.Value, v.Count, share)
		} else {
			p.line("\t[ %2d, %s, %10d ] (%.2f%%)", number, p.names[v.Value], v.Count, share)
		}
	}
}

func (p *countersPage) summary(included func(*symbolmap.Function) bool) {
	cutoffs := summary.Cutoffs
	if p.Cutoffs != nil {
		cutoffs = slices.Sorted(slices.Values(p.Cutoffs))
	}
	s := instrprof.Summarize(p.source.Counters, cutoffs, included)
	if flag := func(kind symbolmap.CounterKind) symbolmap.CounterKind { return min(p.source.Kind&kind, 1) }; p.irLevel {
		p.line("Instrumentation level: IR  entry_first = %d  instrument_loop_entries = %d", flag(symbolmap.EntryFirst), flag(symbolmap.LoopEntries))
	} else {
		p.line("Instrumentation level: Front-end")
	}
	if p.AllFunctions || p.Function != "" {
		p.line("Functions shown: %d", p.shown)
	}
	p.totals(totals{s.Functions, s.MaxFunction, s.MaxInternal, s.Counters, s.Total})
	if p.ValueCutoff > 0 {
		p.line("Number of functions with maximum count (< %d): %d", p.ValueCutoff, p.below)
		p.line("Number of functions with maximum count (>= %d): %d", p.ValueCutoff, s.Functions-p.below)
	}
	p.rankings(s.Entries)
	for _, kind := range shownKinds {
		if p.shown > 0 && p.Values[kind] {
			p.statistics(kind)
		}
	}
	if p.Detailed {
		p.cutoffs(s.Entries, s.Counters)
	}
}

func (p *countersPage) rankings(entries []summary.Entry) {
	weight.SortHeaviest(p.hottest, func(f peak) uint64 { return f.count })
	if p.Top > 0 {
		p.line("Top %d functions with the largest internal block counts: ", p.Top)
		for _, f := range p.hottest[:min(uint64(len(p.hottest)), p.Top)] {
			p.line("  %s, max count = %d", f.name, f.count)
		}
	}
	if !p.HotList {
		return
	}
	// The first cutoff that reaches the hot one stands in for it.
	at, _ := slices.BinarySearchFunc(entries, summary.HotCutoff, func(e summary.Entry, cutoff uint64) int { return cmp.Compare(e.Cutoff, cutoff) })
	threshold := entries[min(at, len(entries)-1)].MinCount
	p.line("# Hot count threshold: %d", threshold)
	for _, f := range p.hottest {
		if f.count >= threshold {
			p.line("%s", f.name)
		}
	}
}

func (p *countersPage) statistics(kind symbolmap.ValueKind) {
	var sites, values, longest int
	lengths := p.siteLengths[kind]
	for length, n := range lengths {
		sites, values, longest = sites+n, values+length*n, max(longest, length)
	}
	p.line("Statistics for %s profile:", valueKinds[kind].statistics)
	p.line("  Total number of sites: %d", sites)
	p.line("  Total number of sites with values: %d", sites-lengths[0])
	p.line("  Total number of profiled values: %d", values)
	p.line("  Value sites histogram:\n\tNumTargets, SiteCount")
	for length := 1; length <= longest; length++ {
		if lengths[length] > 0 {
			p.line("\t%d, %d", length, lengths[length])
		}
	}
}

func (p *countersPage) fileFacts() {
	if p.BuildIDs && (p.source.indexed || len(p.source.buildIDs) > 0) {
		p.line("Binary IDs: ")
		for _, id := range p.source.buildIDs {
			p.line("%s", id)
		}
	}
	if p.Version {
		p.line("Profile version: %d", p.source.version)
	}
	if !p.Traces {
		return
	}
	traces := p.source.traces
	p.line("Temporal Profile Traces (samples=%d seen=%d):", len(traces), symbolmap.Add(uint64(len(traces)), p.source.OmittedTraces))
	for i, trace := range traces {
		p.line("  Temporal Profile Trace %d (weight=%d count=%d):", i, trace.Weight, len(trace.Functions))
		for _, guid := range trace.Functions {
			p.line("    %s", p.names[guid])
		}
	}
}

// record prints a function as instr-text has it, but with its values in the order of the file, and all of them.
func (p *countersPage) record(f *symbolmap.Function) {
	p.line("%s\n# Func Hash:\n%d\n# Num Counters:\n%d\n# Counter Values:\n%d", f.Name, f.Hash, len(f.Counts), instrprof.FirstCounter(f))
	for _, n := range f.Counts[1:] {
		p.line("%d", n)
	}
	if len(f.Bitmap) > 0 {
		p.line("# Num Bitmap Bytes:\n$%d\n# Bitmap Byte Values:", len(f.Bitmap))
		for _, b := range f.Bitmap {
			p.line("%#x", b)
		}
		p.line("")
	}
	kinds := 0
	for _, sites := range f.Sites {
		kinds += min(len(sites), 1)
	}
	if kinds > 0 {
		p.line("# Num Value Kinds:\n%d", kinds)
	}
	for kind, sites := range f.Sites {
		if len(sites) > 0 {
			p.recordSites(symbolmap.ValueKind(kind), sites)
		}
	}
	p.line("")
}

func (p *countersPage) recordSites(kind symbolmap.ValueKind, sites []symbolmap.Site) {
	p.line("# ValueKind = IPVK_%s:\n%d\n# NumValueSites:\n%d", valueKinds[kind].inText, kind, len(sites))
	for _, site := range sites {
		p.line("%d", len(site))
		for _, v := range site {
			if kind == symbolmap.MemOpSizes {
				p.line("%d:%d", v.Value, v.Count)
			} else {
				p.line("%s:%d", cmp.Or(p.names[v.Value], "** External Symbol **"), v.Count)
			}
		}
	}
}
