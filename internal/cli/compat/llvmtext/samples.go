package llvmtext

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/profile/sampleorder"
	"github.com/profconv/profconv/symbolmap"
)

// SampleSummary prints what the options ask for beside the functions.
func SampleSummary(s *symbolmap.Samples, options Show) string {
	var p page
	var listed []string
	if options.SymbolList {
		listed = s.Listed()
	}
	if len(listed) > 0 {
		p.line("======== Dump profile symbol list ========")
		for _, name := range listed {
			p.line("%s", name)
		}
	}
	if options.Detailed {
		all := sampleprof.Summarize(s, summary.Cutoffs)
		p.totals(totals{all.Functions, all.MaxHead, 0, all.Counts, all.Total})
		p.cutoffs(all.Entries, all.Counts)
	}
	if options.HotList || options.Top > 0 {
		p.hotFunctions(s, sampleorder.Heaviest(s), options.Top)
	}
	return p.String()
}

func contextName(root symbolmap.Root) string {
	return names.StyleOf(false).Context(root.Callers, root.Name())
}

// findRoot returns a root without name and counts if there is none, as LLVM shows that.
func findRoot(roots []symbolmap.Root, name string) symbolmap.Root {
	hashed := symbolmap.NameOfGUID(symbolmap.GUID(name))
	for _, root := range roots {
		if own := contextName(root); own == name || own == hashed {
			return root
		}
	}
	return symbolmap.Root{Symbol: &symbolmap.Symbol{}}
}

func highestCount(root *symbolmap.Symbol) (highest uint64) {
	for s := range root.Tree() {
		for _, n := range s.Counts() {
			highest = max(highest, n)
		}
	}
	return highest
}

func (p *page) hotFunctions(s *symbolmap.Samples, roots []symbolmap.Root, top uint64) {
	threshold := sampleprof.Summarize(s, []uint64{summary.HotCutoff}).Entries[0].MinCount
	var hot []symbolmap.Root
	var total, hotTotal uint64
	for _, root := range roots {
		if total = symbolmap.Add(total, root.Total); highestCount(root.Symbol) >= threshold {
			hot, hotTotal = append(hot, root), symbolmap.Add(hotTotal, root.Total)
		}
	}
	p.line("%d out of %d functions with profile (%s) are considered hot functions (max sample >= %d).",
		len(hot), len(roots), percent(float64(len(hot))/float64(len(roots)), 2), threshold)
	p.line("%d out of %d profile counts (%s) are from hot functions.", hotTotal, total, percent(float64(hotTotal)/float64(total), 2))
	columns := []int{0, 24, 42, 58}
	p.row(columns, "Total sample (%)", "Max sample", "Entry sample", "Function name")
	if top > 0 {
		hot = hot[:min(uint64(len(hot)), top)]
	}
	for _, root := range hot {
		entries := layout.Entries(root.Symbol)
		if s.Contexts && root.Head > 0 {
			entries = root.Head
		}
		p.row(columns, fmt.Sprintf("%d (%.2f%%)", root.Total, float64(root.Total)*100/float64(max(total, 1))),
			strconv.FormatUint(highestCount(root.Symbol), 10), strconv.FormatUint(entries, 10), contextName(root))
	}
}

// Sections prints the section table of a whole ext-binary file.
func Sections(file []byte) (string, error) {
	sections, err := sampleprof.Sections(file)
	var p page
	header, sum := uint64(len(file)), uint64(0)
	for _, s := range sections {
		p.line("%s - Offset: %d, Size: %d, Flags: {%s}", s.Type.String(), s.Offset, s.Size, strings.Join(s.FlagNames(), ","))
		header, sum = min(header, s.Offset), sum+s.Size
	}
	p.line("Header Size: %d\nTotal Sections Size: %d\nFile Size: %d", header, sum, len(file))
	return p.String(), err
}

// SymbolMap prints a profile as AutoFDO's tools do, without the functions that weigh less than a share of the heaviest.
func SymbolMap(s *symbolmap.Samples, cutoffPercent uint64) string {
	var p page
	roots := sampleorder.Heaviest(s)
	p.line("Length of symbol map: %d\nNumber of functions:  %d", len(roots), len(roots))
	for _, root := range roots {
		if float64(root.Total)*100 >= float64(roots[0].Total)*float64(cutoffPercent) {
			p.line("%s total:%d head:%d", contextName(root), root.Total, root.Head)
			p.symbolBody("  ", root.Symbol)
		}
	}
	return p.String()
}

func (p *page) symbolBody(indent string, s *symbolmap.Symbol) {
	for line := range new(sampleorder.Liner).Lines(s) {
		var targets strings.Builder
		for _, target := range line.Targets {
			fmt.Fprintf(&targets, "  %s:%d", target.Name, target.Count)
		}
		p.line("%s%s: %d%s", indent, names.Position(line.At), line.Count, targets.String())
	}
	for at, callee := range sampleorder.Inlined(s) {
		p.line("%s%s: %s total:%d", indent, names.Position(at), callee.Name(), callee.Total)
		p.symbolBody(indent+"  ", callee)
	}
}
