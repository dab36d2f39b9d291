package flow

import (
	"context"
	"iter"
	"slices"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/infer"
	"github.com/profconv/profconv/symbolmap"
)

// estimate makes the flow out of plain samples.
func (f *Profile) estimate(ctx context.Context, threads int, hits []counts.Hit, stacks iter.Seq[counts.Stack]) error {
	code, wholes := infer.Loaded(f.Program), f.Table().Wholes()
	code.Functions = f.decodedFunctions(wholes)
	result, err := infer.Estimate(ctx, threads, code, hits, stacks)
	if err != nil {
		return err
	}
	f.Ranges, f.Branches = result.Blocks, result.Calls
	// The edges come function by function.
	var edges []infer.Edge
	previous := -1
	for e := range result.Edges() {
		part, _ := f.Table().At(e.From)
		if wholes[part] != previous {
			f.addEdges(edges)
			edges, previous = edges[:0], wholes[part]
		}
		edges = append(edges, e)
	}
	f.addEdges(edges)
	return nil
}

// addEdges adds those of one function, and leaves to the compiler's layout whatever the samples do not decide.
// The compiler knew more than a prior of even odds does.
func (f *Profile) addEdges(edges []infer.Edge) {
	const (
		// An undecided branch is taken at most so many times in twenty.
		takenShare = 9
		// Where no branch is decided, taken edges shrink until none competes with a fall-through.
		guessDivisor = 100
	)
	decided := slices.ContainsFunc(edges, func(e infer.Edge) bool { return !e.Undecided && f.Program.Text.Kind(e.From) == insn.Branch })
	for i := 1; i < len(edges); i++ {
		fall, taken := &edges[i-1], &edges[i]
		if fall.Taken {
			fall, taken = taken, fall
		}
		if fall.Undecided && fall.From == taken.From && !fall.Taken {
			sum := symbolmap.Add(fall.Count, taken.Count)
			taken.Count = min(taken.Count, sum/20*takenShare+sum%20*takenShare/20)
			fall.Count = sum - taken.Count
		}
	}
	for _, e := range edges {
		switch {
		case !e.Taken:
			f.FallThroughs = append(f.FallThroughs, counts.Range{First: e.From, Last: e.To, Count: e.Count})
		case decided:
			f.Branches = append(f.Branches, counts.Branch{From: e.From, To: e.To, Count: max(e.Count, 1)})
		default:
			f.Branches = append(f.Branches, counts.Branch{From: e.From, To: e.To, Count: max(e.Count/guessDivisor, 1)})
		}
	}
}

// decodedFunctions returns the functions that have samples or are called from those, each with the parts that were split from it.
func (f *Profile) decodedFunctions(wholes []int) (functions []infer.Function) {
	table, text := f.Table(), f.Program.Text
	decoded := make([]bool, len(table.Functions))
	for i, part := range table.Functions {
		decoded[wholes[i]] = decoded[wholes[i]] || text.Kind(part.Start) != insn.Invalid
	}
	indexes := map[int]int{}
	for i, part := range table.Functions {
		code := text.Code(part.Start)
		if !decoded[wholes[i]] || len(code) == 0 {
			continue
		}
		index, found := indexes[wholes[i]]
		if whole := &table.Functions[wholes[i]]; !found {
			index, indexes[wholes[i]] = len(functions), len(functions)
			functions = append(functions, infer.Function{Name: whole.Names[0], Entry: whole.Start})
		}
		functions[index].Parts = append(functions[index].Parts, infer.Part{Start: part.Start, Code: code[:min(uint64(len(code)), part.Size())]})
	}
	return functions
}
