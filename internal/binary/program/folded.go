package program

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/parallel"
)

// Folded is a function whose code the linker replaced by the identical code of another.
type Folded struct {
	// Function has its own name and lines, and one range. No lookup by address finds it.
	*Function
	Into *FunctionRange
}

// LoadFolded returns the functions that were folded into loaded ones, by name.
// A mere alias, which has a symbol and no debug information of its own, is none.
func (p *Program) LoadFolded(ctx context.Context, threads int) ([]Folded, error) {
	kept, addresses := map[string]*dwarf.Function{}, map[uint64]bool{}
	for _, part := range p.parts {
		symbols := p.SymbolsAt(part.Start)
		for _, symbol := range symbols {
			name := CanonicalName(symbol.Name)
			if len(symbols) > 1 && len(part.Source.Ranges) == 1 && symbol.Function && !oneStructor(Stem(name), part.Function.Name) {
				kept[name], addresses[part.Start] = part.Source, true
			}
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	units, err := p.dwarf.UnitsSharing(addresses)
	if err != nil {
		return nil, err
	}
	sources, readers := make([][]*dwarf.Function, len(units)), make([]dwarf.Reader, threads)
	err = parallel.For(ctx, threads, len(units), func(worker, i int) (err error) {
		reader := &readers[worker]
		reader.IsCode, reader.NamesOnly, reader.Folded = p.isCode, p.NamesOnly, kept
		sources[i], err = reader.Functions(ctx, units[i])
		if _, missing := errors.AsType[*dwarf.MissingError](err); missing {
			return nil
		}
		return err
	})
	var folded []Folded
	for _, source := range slices.Concat(sources...) {
		if kept[source.Name()] == nil {
			continue // another unit's copy of an inline function
		}
		delete(kept, source.Name())
		nameScopes(source)
		f := &Function{Name: source.Name(), Index: -1}
		f.Ranges = []*FunctionRange{{FunctionRange: &source.Ranges[0], Source: source, Function: f, Entry: true}}
		folded = append(folded, Folded{f, p.RangeAt(source.Ranges[0].Start)})
	}
	slices.SortFunc(folded, func(a, b Folded) int { return strings.Compare(a.Name, b.Name) })
	return folded, err
}

// oneStructor reports whether two names are equal, or variants of one constructor or destructor, which are aliases as a rule.
func oneStructor(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if a[i] != b[i] {
			return i > 0 && strings.HasPrefix(a, "_Z") && (a[i-1] == 'C' || a[i-1] == 'D') && a[i]-'0' <= 9 && a[i+1:] == b[i+1:]
		}
	}
	return true
}

// isFunction reports whether a symbol starts a function, and not the cold part of one.
func isFunction(s objfile.Symbol) bool { return s.Function && !strings.Contains(s.Name, ".cold") }
