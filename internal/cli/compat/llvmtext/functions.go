package llvmtext

import (
	"context"
	"io"
	"runtime"
	"slices"
	"strconv"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/sampleorder"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// WriteSampleFunctions prints the functions of a sample profile. The text is ten times the size of the profile, so it is not kept.
func WriteSampleFunctions(ctx context.Context, w io.Writer, s *symbolmap.Samples, options Show) error {
	shown := sampleorder.Heaviest(s)
	if options.Function != "" && !options.AllFunctions {
		shown = []symbolmap.Root{findRoot(shown, options.Function)}
	}
	const rootsInRun = 64
	return parallel.Write(ctx, runtime.GOMAXPROCS(0), len(shown), rootsInRun, w, func(text []byte, start, end int) ([]byte, error) {
		p := functionPrinter{text: text}
		for _, root := range shown[start:end] {
			p.put("Function: ").name(contextName(root)).symbol(0, root.Symbol)
		}
		return p.text, nil
	})
}

type functionPrinter struct {
	text  []byte
	liner sampleorder.Liner
}

func (p *functionPrinter) put(text string) *functionPrinter {
	p.text = append(p.text, text...)
	return p
}

func (p *functionPrinter) name(name string) *functionPrinter { return p.put(textio.Printable(name)) }

func (p *functionPrinter) number(n uint64) *functionPrinter {
	if n < 10 {
		p.text = append(p.text, '0'+byte(n))
	} else {
		p.text = strconv.AppendUint(p.text, n, 10)
	}
	return p
}

func (p *functionPrinter) indent(width int) *functionPrinter {
	const blanks = "                                "
	for ; width > len(blanks); width -= len(blanks) {
		p.put(blanks)
	}
	return p.put(blanks[:width])
}

// position starts a line of a symbol with that indent.
func (p *functionPrinter) position(indent int, at symbolmap.Position) *functionPrinter {
	if p.indent(indent + 2).number(uint64(at.Offset)); at.Discriminator != 0 {
		p.put(".").number(uint64(at.Discriminator))
	}
	return p.put(": ")
}

// symbol follows the heading.
func (p *functionPrinter) symbol(indent int, s *symbolmap.Symbol) {
	counts, _, inlined := s.Len()
	vtables := s.VTables()
	if p.put(": "); s.Checksum != 0 {
		p.put("CFG checksum ").number(s.Checksum).put("\n")
	}
	p.number(s.Total).put(", ").number(s.Head).put(", ").number(uint64(counts)).put(" sampled lines\n")
	if counts == 0 {
		p.indent(indent).put("No samples collected in the function's body\n")
	} else {
		p.indent(indent).put("Samples collected in the function's body {\n")
		p.counts(indent, s, vtables)
		p.indent(indent).put("}\n")
	}
	if inlined == 0 {
		p.indent(indent).put("No inlined callsites in this function\n")
		return
	}
	p.indent(indent).put("Samples collected in inlined callsites {\n")
	var room [8]sampleorder.CallSite
	sites := sampleorder.CallSites(s, room[:0])
	for i, site := range sites {
		p.position(indent, site.At).put("inlined callee: ").name(site.Callee.Name()).symbol(indent+4, site.Callee)
		if len(vtables) > 0 && (i == len(sites)-1 || sites[i+1].At != site.At) {
			p.vtables(indent, site.At, vtables)
		}
	}
	p.indent(indent).put("}\n")
}

func (p *functionPrinter) counts(indent int, s *symbolmap.Symbol, vtables []symbolmap.Target) {
	for line := range p.liner.Lines(s) {
		if p.position(indent, line.At).number(line.Count); len(line.Targets) > 0 {
			p.put(", calls:")
		}
		for _, target := range line.Targets {
			p.put(" ").name(target.Name).put(":").number(target.Count)
		}
		if p.put("\n"); len(vtables) > 0 {
			p.vtables(indent, line.At, vtables)
		}
	}
}

func (p *functionPrinter) vtables(indent int, at symbolmap.Position, all []symbolmap.Target) {
	first, found := slices.BinarySearchFunc(all, at, func(t symbolmap.Target, at symbolmap.Position) int { return t.At.Compare(at) })
	if !found {
		return
	}
	p.position(indent, at).put("vtables: ")
	for rest := all[first:]; len(rest) > 0 && rest[0].At == at; rest = rest[1:] {
		p.name(rest[0].Name).put(":").number(rest[0].Count).put(" ")
	}
	p.put("\n")
}
