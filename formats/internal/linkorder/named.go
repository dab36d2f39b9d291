package linkorder

import (
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// addNamed adds the parts of a map that know functions only by name.
func (s *source) addNamed(env *plugins.Env, m *symbolmap.Map) {
	unit, placed, inlined, unplaced := "profiled functions", uint64(0), uint64(0), uint64(0)
	tally := func(found bool, into []int, weight uint64) {
		switch {
		case weight == 0:
			return
		case found:
			placed++
		case len(into) > 0:
			inlined++
		default:
			unplaced, s.unplaced = unplaced+1, symbolmap.Add(s.unplaced, weight)
			return
		}
		s.placed = symbolmap.Add(s.placed, weight)
	}
	if m.Samples.Contexts {
		unit = "profiled contexts"
	}
	w := newSampleWalk(s, &m.Samples)
	for root := range m.Samples.Roots() {
		into, found := w.addRoot(root)
		tally(found, into, max(root.Total, root.Head))
	}
	byGUID := m.Counters.NamesByGUID()
	for f := range m.Counters.Functions() {
		into, weight := s.findInstrumented(f.Name), f.Total()
		if f.Pseudo != symbolmap.NotPseudo {
			weight = 1
		}
		s.addWeight(into, weight)
		tally(len(into) > 0, into, weight)
		for _, site := range f.Sites[symbolmap.CallTargets] {
			for _, target := range site {
				s.addCall(into, s.findInstrumented(byGUID[target.Value]), target.Count)
			}
		}
	}
	env.Tally(unit, "ordered", placed)
	env.Tally(unit, "counted into a caller", inlined)
	env.Tally(unit, "without a symbol", unplaced)
}

func (s *source) findInstrumented(name string) []int {
	if found := s.find(name); len(found) > 0 {
		return found
	}
	_, symbol := names.SplitLocal(name)
	return s.find(symbol)
}

// addWeight shares a weight among the clones or namesakes that a name may mean.
func (s *source) addWeight(functions []int, n uint64) {
	for _, f := range functions {
		s.graph.AddWeight(f, max(n/uint64(len(functions)), min(n, 1)))
	}
}

// addCall knows of no edge between two crowds, which would take quadratic time.
func (s *source) addCall(callers, callees []int, n uint64) {
	const crowd = 16
	if pairs := uint64(len(callers) * len(callees)); pairs <= crowd {
		for _, from := range callers {
			for _, to := range callees {
				s.graph.AddCall(from, to, max(n/pairs, min(n, 1)))
			}
		}
	}
}

// sampleWalk adds a sample profile. Inlined code weighs in, and calls from, the function that holds it.
type sampleWalk struct {
	*source
	// countsCalls is false for a profile of bare call stacks. There the weight of a stack stands for the calls on it.
	countsCalls bool
	// marked says that nested symbols were called unless they are marked as inlined.
	marked bool
	// hosts has the heaviest caller of each function without a symbol, into which the binary has probably inlined it.
	hosts map[string]symbolmap.Target
}

func newSampleWalk(s *source, samples *symbolmap.Samples) *sampleWalk {
	w := &sampleWalk{source: s, marked: marksInlining(samples), hosts: map[string]symbolmap.Target{}}
	for root := range samples.Roots() {
		for symbol := range root.Tree() {
			for target := range symbol.Targets() {
				w.countsCalls = w.countsCalls || target.Count > 0
				if target.Count > w.hosts[target.Name].Count && target.Name != root.Name() && len(s.find(target.Name)) == 0 {
					w.hosts[target.Name] = symbolmap.Target{Name: root.Name(), Count: target.Count}
				}
			}
		}
	}
	return w
}

// addRoot returns the functions that hold the root's code, and whether those are its own.
func (w *sampleWalk) addRoot(root symbolmap.Root) (holder []int, own bool) {
	enter := func(name string) bool {
		callee := w.find(name)
		if len(callee) == 0 {
			return false
		}
		if !w.countsCalls {
			w.addCall(holder, callee, root.Total)
		}
		holder = callee
		return true
	}
	for _, frame := range root.Callers {
		enter(frame.Name)
	}
	if root.Attributes&symbolmap.WasInlined == 0 || holder == nil {
		own = enter(root.Name())
	}
	const deepestInlining = 32
	for name, depth := root.Name(), 0; len(holder) == 0 && w.hosts[name].Count > 0 && depth < deepestInlining; depth++ {
		name = w.hosts[name].Name
		holder = w.find(name)
	}
	w.addWeight(holder, min(root.Head, 1))
	w.addTree(root.Symbol, holder)
	return holder, own
}

// marksInlining reports whether a profile says of its nested symbols which were inlined, as one made from contexts does.
func marksInlining(samples *symbolmap.Samples) bool {
	for root := range samples.Roots() {
		for symbol := range root.Tree() {
			if symbol.Attributes != 0 {
				return true
			}
		}
	}
	return false
}

func (w *sampleWalk) addTree(symbol *symbolmap.Symbol, holder []int) {
	w.addWeight(holder, layout.Self(symbol))
	for target := range symbol.Targets() {
		w.addCall(holder, w.find(target.Name), target.Count)
	}
	for _, callee := range symbol.Inlined() {
		into := holder
		if w.marked && callee.Attributes&symbolmap.WasInlined == 0 || len(holder) == 0 {
			if own := w.find(callee.Name()); len(own) > 0 {
				w.addCall(holder, own, layout.Entries(callee))
				if into = own; callee.Attributes&symbolmap.DuplicatedIntoBase != 0 {
					continue
				}
			}
		}
		w.addTree(callee, into)
	}
}
