package outline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

func (r *reader) readLines(ctx context.Context, flowSensitive bool) error {
	data, err := dwarf.Open(ctx, r.debug, dwarf.Config{Binary: r.code.Path, Env: r.env})
	if err != nil {
		return err
	}
	defer data.Close()
	isCode := func(code dwarf.Range) bool {
		s := r.text.sectionAt(code.Start)
		return s != nil && code.End-s.Address <= s.Size
	}
	units, readers := data.Units(), make([]dwarf.Reader, len(r.drafts))
	return parallel.For(ctx, len(readers), len(units), func(worker, i int) error {
		readers[worker].IsCode, readers[worker].Columns = isCode, r.Looks
		functions, err := readers[worker].Functions(ctx, units[i])
		if missing, is := errors.AsType[*dwarf.MissingError](err); is {
			r.env.Warnf("missing-split-dwarf", 1, "%v", missing)
			return nil
		}
		w := lineWalker{reader: r, draft: &r.drafts[worker], flowSensitive: flowSensitive, known: map[*dwarf.Declaration]*Function{}}
		for _, source := range functions {
			w.walk(source)
			// GCC gives no linkage name to what is local to a C++ file, and looks it up by its symbol.
			if symbols := r.symbolsAt(source.Ranges[0].Start); source.ByGCC && len(symbols) > 0 &&
				strings.HasPrefix(symbols[0].Name, "_Z") && !strings.HasPrefix(source.Name(), "_Z") {
				source.Scopes[0].Declaration = &dwarf.Declaration{Name: program.Stem(symbols[0].Name), Line: source.Scopes[0].Line}
				w.walk(source)
			}
		}
		return err
	})
}

// lineWalker adds the functions of a unit to a draft.
type lineWalker struct {
	*reader
	*draft
	flowSensitive bool
	known         map[*dwarf.Declaration]*Function

	source *dwarf.Function
	// scopes has the function of each scope of source.
	scopes []*Function
	spots  []Spot
}

func (w *lineWalker) position(scope int32, at dwarf.Location) symbolmap.Position {
	if !w.flowSensitive && !w.source.ByGCC {
		at.Discriminator = program.BaseDiscriminator(at.Discriminator)
	}
	return symbolmap.Position{Offset: program.LineOffset(at.Line, w.source.Scopes[scope].Line), Discriminator: at.Discriminator}
}

func (w *lineWalker) walk(source *dwarf.Function) {
	w.source, w.scopes, w.spots = source, w.scopes[:0], w.spots[:0]
	body := &Body{address: source.Ranges[0].Start}
	if w.Bodies {
		body.Scopes = make([]Scope, 0, len(source.Scopes))
	}
	for i, scope := range source.Scopes {
		f := w.known[scope.Declaration]
		if f == nil {
			f = w.function(program.CanonicalName(scope.Name))
			f.NoLine, f.ByGCC = max(f.NoLine, program.LineOffset(0, scope.Line)), f.ByGCC || source.ByGCC
			if w.known[scope.Declaration] = f; i == 0 && f.Sites == nil {
				f.Sites = make([]Site, 0, min(len(source.Ranges[0].Spans)/2, 24))
			}
		}
		var at symbolmap.Position
		if w.scopes = append(w.scopes, f); scope.Caller >= 0 {
			at = w.position(scope.Caller, scope.Call)
			w.site(w.scopes[scope.Caller], at).addCall(Call{Name: f.Name, Inlined: true})
		}
		if w.Bodies {
			body.Scopes = append(body.Scopes, Scope{f.Name, scope.Caller, at})
		}
	}
	root := w.scopes[0]
	if !slices.Contains(w.entries[body.address], root.Name) {
		w.entries[body.address] = append(w.entries[body.address], root.Name)
	}
	for i := range source.Ranges {
		part := &source.Ranges[i]
		w.instructions = w.text.instructions(w.instructions, part.Start, part.End, body.Blocks)
		if w.walkPart(part); w.Bodies {
			body.addBlocks(w.instructions)
		}
	}
	if w.Bodies {
		body.Spots = slices.Clone(w.spots)
		root.Bodies = append(root.Bodies, body)
	}
}

func (w *lineWalker) walkPart(part *dwarf.FunctionRange) {
	rest := w.instructions
	for n, span := range part.Spans {
		end := part.End
		if n+1 < len(part.Spans) {
			end = part.Start + uint64(part.Spans[n+1].Offset)
		}
		at := w.position(span.Scope, span.Location)
		site := w.site(w.scopes[span.Scope], at)
		site.Indirect = site.Indirect || len(w.instructions) == 0 // without code, any line may call anything
		if w.Looks {
			site.Look.Columns |= part.Columns[n]
		}
		for ; len(rest) > 0 && rest[0].address < end; rest = rest[1:] {
			i := &rest[0]
			if site.addTransfer(i, w.scopes[0], part.Start, part.End); w.Looks {
				site.Look.Add(w.text.look(i))
			}
			if !w.Bodies {
				continue
			}
			if last := len(w.spots) - 1; last < 0 || w.spots[last].Block != i.block || w.spots[last].Scope != span.Scope || w.spots[last].At != at {
				w.spots = append(w.spots, Spot{Scope: span.Scope, Block: i.block, At: at})
			}
			w.spots[len(w.spots)-1].Weight += uint32(len(i.bytes))
		}
	}
}
