package contexts

import (
	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/symbolmap"
)

// sizes knows the bytes of code that each function has in each place where it is inlined.
// Its tree is upside down: a node's children are the callers.
type sizes struct{ root *node }

// sizes measures the functions that were sampled.
func (g *generator) sizes() sizes {
	s, known := sizes{&node{}}, map[*dwarf.Declaration]*function{}
	for _, f := range g.program.Functions {
		for _, part := range f.Ranges {
			g.measure(s, part, known)
		}
	}
	if g.probes == nil {
		return s
	}
	// A function that was inlined and then optimized away has only its probes left.
	frames, functions := g.probes.Frames, g.functions()
	for i := range frames {
		if f := &frames[i]; f.First < f.End {
			n := s.root.child(symbolmap.Position{}, functions[i])
			for ; f.Parent >= 0; f = &frames[f.Parent] {
				n = n.child(symbolmap.Position{Offset: f.Site}, functions[f.Parent])
			}
			n.sizeKnown = true
		}
	}
	return s
}

func (g *generator) measure(s sizes, part *program.FunctionRange, known map[*dwarf.Declaration]*function) {
	scopes := part.Source.Scopes
	bytes := make([]uint64, len(scopes))
	for i, span := range part.Spans {
		end := part.End - part.Start
		if i+1 < len(part.Spans) {
			end = uint64(part.Spans[i+1].Offset)
		}
		bytes[span.Scope] += end - uint64(span.Offset)
	}
	functions := make([]*function, len(scopes))
	for i, size := range bytes {
		if functions[i] = known[scopes[i].Declaration]; functions[i] == nil {
			functions[i] = g.tree.function(scopes[i].Name)
			known[scopes[i].Declaration] = functions[i]
		}
		if size == 0 {
			continue
		}
		n := s.root.child(symbolmap.Position{}, functions[i])
		for scope := &scopes[i]; scope.Caller >= 0; scope = &scopes[scope.Caller] {
			caller := &scopes[scope.Caller]
			site := g.program.Position(part.Source, caller.Declaration, scope.Call)
			if g.probes != nil {
				site = symbolmap.Position{Offset: program.ProbeIndex(scope.Call.Discriminator)}
			}
			n = n.child(site, functions[scope.Caller])
		}
		n.size, n.sizeKnown = n.size+size, true
	}
}

// of returns the size of a function in the place that shares most innermost frames with its context,
// or else in some other place.
func (s sizes) of(context *node) uint64 {
	var best *node
	n := s.root
	for site := (symbolmap.Position{}); context.parent != nil; site, context = context.site, context.parent {
		next := n.find(site, context.function)
		if next == nil {
			break
		}
		if n = next; n.sizeKnown {
			best = n
		}
	}
	if best != nil {
		return best.size
	}
	for !n.sizeKnown && n != s.root && len(n.children) > 0 {
		n = n.children[0].node
	}
	return n.size
}
