package outline

import (
	"context"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/symbolmap"
)

func (r *reader) readProbes(ctx context.Context, file *objfile.File) error {
	descriptors, err := probe.Descriptors(file)
	if err != nil {
		return err
	}
	names := make([]string, 0, len(descriptors))
	for _, descriptor := range descriptors {
		names = append(names, descriptor.Name)
		r.drafts[0].function(descriptor.Name).Checksum = descriptor.Checksum
	}
	if file.Relocatable {
		return nil
	}
	table, err := probe.Read(file, descriptors, names, r.symbols)
	if err != nil {
		return err
	}
	table.Sort()
	symbols := slices.DeleteFunc(slices.Clone(r.symbols), func(s objfile.Symbol) bool { return s.Size == 0 })
	symbols = slices.CompactFunc(symbols, func(a, b objfile.Symbol) bool { return a.Address == b.Address })
	return parallel.For(ctx, len(r.drafts), len(symbols), func(worker, i int) error {
		w := probeWalker{reader: r, draft: &r.drafts[worker], table: table, symbol: symbols[i], scopes: map[int32]probeScope{}}
		w.walk()
		return nil
	})
}

// probeWalker adds the probes in the code of one symbol to a draft.
type probeWalker struct {
	*reader
	*draft
	table  *probe.Table
	symbol objfile.Symbol
	// scopes is by frame.
	scopes map[int32]probeScope
}

type probeScope struct {
	function, root *Function
	body           *Body
	index          int32
}

func (w *probeWalker) walk() {
	start, end := w.symbol.Address, w.symbol.Address+w.symbol.Size
	probes := w.table.In(start, end-1)
	if len(probes) == 0 {
		return
	}
	w.instructions = w.text.instructions(w.instructions, start, end, 0)
	var look Look
	for n, p := range probes {
		scope := w.scope(p.Frame)
		site := w.site(scope.function, p.At)
		first, found := indexAt(w.instructions, p.Address)
		if !found {
			site.Indirect = site.Indirect || p.Call // without code, it may call anything
			continue
		}
		if w.Looks && (n == 0 || probes[n-1].Address != p.Address) {
			look = w.lookFrom(w.instructions[first:], probes[n:])
		}
		if site.Look.Add(look); p.Call {
			site.addTransfer(&w.instructions[first], scope.root, start, end)
		}
		if w.Bodies {
			scope.body.Spots = append(scope.body.Spots, Spot{Scope: scope.index, Block: w.instructions[first].block, At: p.At, Weight: 1})
		}
	}
}

// lookFrom describes the code from the first probe to the next at another address, within its block.
func (w *probeWalker) lookFrom(instructions []instruction, probes []probe.Probe) (look Look) {
	end := ^uint64(0)
	if next := slices.IndexFunc(probes, func(p probe.Probe) bool { return p.Address != probes[0].Address }); next >= 0 {
		end = probes[next].Address
	}
	for n := 0; n < len(instructions) && instructions[n].address < end && instructions[n].block == instructions[0].block; n++ {
		look.Add(w.text.look(&instructions[n]))
	}
	return look
}

func (w *probeWalker) scope(index int32) probeScope {
	scope, known := w.scopes[index]
	if known {
		return scope
	}
	frame := &w.table.Frames[index]
	scope.function = w.function(frame.Name)
	entry := Scope{Name: frame.Name, Caller: -1}
	if frame.Caller() < 0 {
		scope.root, scope.body = scope.function, &Body{address: w.symbol.Address}
		if frame.Parent < 0 && w.Bodies {
			scope.body.addBlocks(w.instructions)
			scope.root.Bodies = append(scope.root.Bodies, scope.body)
		}
		if frame.Parent < 0 && program.Stem(w.symbol.Name) == frame.Name {
			w.entries[w.symbol.Address] = append(w.entries[w.symbol.Address], frame.Name)
		}
	} else {
		caller := w.scope(frame.Caller())
		scope.root, scope.body = caller.root, caller.body
		entry.Caller, entry.At = caller.index, symbolmap.Position{Offset: frame.Site}
		w.site(caller.function, entry.At).addCall(Call{Name: frame.Name, Inlined: true})
	}
	scope.index, scope.body.Scopes = int32(len(scope.body.Scopes)), append(scope.body.Scopes, entry)
	w.scopes[index] = scope
	return scope
}
