package compat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// byteCounter is a writer that keeps only the size.
type byteCounter uint64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// limitSize keeps as many of the hottest functions as fit. It asks the writer of a SPEC, as only that knows what compression saves.
func limitSize(ctx context.Context, env *plugins.Env, s *symbolmap.Samples, spec string, limit uint64) error {
	writer, trial, err := configureBuiltin(spec, env)
	if err != nil {
		return err
	}
	trial.Report = nil
	roots, listed := slices.SortedStableFunc(s.Roots(), func(a, b symbolmap.Root) int { return cmp.Compare(b.Total, a.Total) }), s.Listed()
	var size byteCounter
	fits := func(n int) bool {
		m := &symbolmap.Map{Samples: symbolmap.Samples{Probes: s.Probes, Contexts: s.Contexts, FlowSensitive: s.FlowSensitive, Partial: s.Partial, PreInlined: s.PreInlined}}
		for _, root := range roots[:n] {
			*m.Samples.Root(root.Name(), root.Callers...) = *root.Symbol // writers change nothing, so the trees can be shared
		}
		for _, name := range listed {
			m.Samples.List(name)
		}
		size = 0
		err = cmp.Or(err, context.Cause(ctx), writer.Write(ctx, trial, m, &size))
		return err == nil && uint64(size) <= limit
	}
	if fits(len(roots)) || err != nil {
		return err
	}
	kept := sort.Search(len(roots)-1, func(n int) bool { return err != nil || !fits(n+1) })
	if err == nil && kept == 0 {
		err = fmt.Errorf("the hottest function alone takes %s; give a larger limit", textio.Plural(uint64(size), "byte"))
	}
	dropped := map[*symbolmap.Symbol]bool{}
	for _, root := range roots[kept:] {
		dropped[root.Symbol] = true
	}
	s.Delete(func(root symbolmap.Root) bool { return dropped[root.Symbol] })
	return err
}
