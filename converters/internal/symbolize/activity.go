package symbolize

import (
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/symbolmap"
)

// activity is what happened in one function.
type activity struct {
	// ran says that a range starts in it. Then all its code that did not run is cold, not unknown.
	ran bool
	// touched says that it gets a profile.
	touched bool
	entered uint64
	calls   []call
}

type call struct {
	from   uint64
	callee string
	count  uint64
}

// activities returns the activity of each function, by its index.
func (c *conversion) activities() []activity {
	p := c.program
	all := make([]activity, len(p.Functions))
	if c.env.Options.Flag("zero-all") {
		for i := range all {
			all[i].ran, all[i].touched = true, true
		}
	}
	var part *program.FunctionRange
	for _, r := range c.Ranges {
		if part == nil || r.First < part.Start || r.First >= part.End {
			if part = p.RangeAt(r.First); part != nil {
				all[part.Function.Index].ran, all[part.Function.Index].touched = true, true
			}
		}
		if part == nil || r.Last >= part.End {
			c.touchRest(all, r)
		}
	}
	// Targets lie all over the program, so finding them is most of the work.
	callees := make([]*program.Function, len(c.Branches))
	parallel.Parts(len(callees), 1<<12, func(_ *struct{}, start, end int) {
		for i := start; i < end; i++ {
			callees[i] = p.Callee(c.Branches[i].To)
		}
	})
	for i, callee := range callees {
		if callee == nil {
			continue
		}
		branch := &c.Branches[i]
		entered := &all[callee.Index]
		entered.touched, entered.entered = true, symbolmap.Add(entered.entered, branch.Count)
		if part := p.RangeAt(branch.From); part != nil {
			caller := &all[part.Function.Index]
			caller.touched, caller.calls = true, append(caller.calls, call{branch.From, callee.Name, branch.Count})
		}
	}
	return all
}

// touchRest serves the rare range that runs on into other functions.
func (c *conversion) touchRest(all []activity, r counts.Range) {
	for _, part := range c.program.RangesIn(r.First, r.Last) {
		all[part.Function.Index].touched = true
	}
}
