package symbolize

import (
	"fmt"

	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// checkStartLines catches -gline-tables-only alone, with which every offset would be wrong.
func (c *conversion) checkStartLines() {
	lacking := 0
	for _, f := range c.program.Functions {
		if f.Ranges[0].Source.Scopes[0].Line == 0 {
			lacking++
		}
	}
	if 2*lacking > len(c.program.Functions) {
		c.env.Warnf("no-start-lines", uint64(lacking), "the debug information of %s does not say where functions start, so the compiler cannot place their counts; build with -g or -fdebug-info-for-profiling",
			c.program.Code.Path)
	}
}

// checkDescribed says when debug information is missing for all, or much, of what was sampled.
func (c *conversion) checkDescribed() error {
	p := c.program
	t, unit := c.Deciding()
	switch total := t.Total(); {
	case t[counts.Attributed] == 0 && len(p.Missing) > 0:
		return nothingError{fmt.Errorf("%s: %w", p.Code.Path, p.Missing[0])}
	case total == 0 && len(p.Functions) > 0 && c.env.Options.Flag("zero-all"):
	case t[counts.Attributed] == 0:
		return nothingError{fmt.Errorf("none of the %s %s in %s is in code with debug information; build all of it with -g, or record a longer run",
			textio.Number(total), unit, p.Code.Path)}
	case len(p.Missing) > 0:
		c.env.Warnf("missing-split-dwarf", uint64(len(p.Missing)), "%s: %v", p.Code.Path, p.Missing[0])
	case t[counts.NoDebugInfo] > total/10:
		c.env.Warnf("no-debug-info", 1, "%s of the %s in %s are in code without debug information; build all of it with -g",
			textio.Percent(t[counts.NoDebugInfo], total), unit, p.Code.Path)
	}
	return nil
}

// allowContexts reports whether nearly all branches into a binary come with call stacks, as inStacks of them do.
// If only some of its recordings have call stacks, contexts would leave out the others.
func (c *conversion) allowContexts(b *pairing.Binary, inStacks uint64) bool {
	var all uint64
	for _, m := range b.Mappings {
		_, _, branches := m.Recorded.Totals()
		all = symbolmap.Add(all, branches)
	}
	// Hardware gives a few samples with an empty call stack.
	const tolerance = 20
	if inStacks > 0 && inStacks < all-all/tolerance {
		c.env.Notef("some samples of %s have call stacks and some do not, so its profile has no calling contexts", b.Path)
		return false
	}
	return inStacks > 0
}
