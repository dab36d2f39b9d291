package linkorder

import (
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/symtab"
	"github.com/profconv/profconv/internal/profile/callorder"
	"github.com/profconv/profconv/internal/recorded/flow"
	"github.com/profconv/profconv/symbolmap"
)

func newGraph(table *symtab.Table) *callorder.Graph {
	g := callorder.New(len(table.Functions))
	for f := range table.Functions {
		g.Sizes[f] = table.Functions[f].Size()
	}
	return g
}

// GraphOf returns the call graph of a recording, by the indexes of its table. A function weighs the bytes that it executed.
// Wholes, if it is not nil, names for each function the one to count it into.
func GraphOf(profile *flow.Profile, wholes []int) *callorder.Graph {
	table, text := profile.Table(), profile.Program.Text
	g := newGraph(table)
	// Ranges and the sources of branches come nearly in order.
	recent := 0
	near := func(address uint64) (_ int, found bool) {
		if recent < len(table.Functions) && address-table.Functions[recent].Start < table.Functions[recent].Size() {
			return recent, true
		}
		recent, found = table.At(address)
		return recent, found
	}
	whole := func(f int) int {
		if wholes != nil {
			return wholes[f]
		}
		return f
	}
	for _, r := range profile.Ranges {
		if f, found := near(r.First); found {
			g.AddWeight(whole(f), symbolmap.Multiply(r.Last-r.First+1, r.Count))
		}
	}
	for _, b := range profile.Branches {
		from, found := near(b.From)
		if !found || text.Kind(b.From) == insn.Return || b.To-table.Functions[from].Start < table.Functions[from].Size() {
			continue
		}
		if to, found := table.At(b.To); found {
			g.AddCall(whole(from), whole(to), b.Count)
		}
	}
	return g
}
