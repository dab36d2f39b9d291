package frames

import (
	"context"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// NameHeap names the functions that a heap profile knows only by GUID, from some candidates and from the binaries of --binary.
func NameHeap(ctx context.Context, env *plugins.Env, h *symbolmap.Heap, candidates ...string) error {
	unnamed := map[uint64]bool{}
	for id := range symbolmap.FrameID(h.NumFrames()) {
		if guid := h.Frame(id).Function; symbolmap.IsGUID(h.Name(guid)) {
			unnamed[guid] = true
		}
	}
	try := func(name string) {
		if guid := symbolmap.GUID(name); unnamed[guid] {
			delete(unnamed, h.AddName(name))
		}
	}
	for _, name := range candidates {
		try(name)
	}
	if len(unnamed) == 0 {
		return nil
	}
	seen := map[*dwarf.Declaration]bool{}
	return eachGivenFunction(ctx, env, func(part *program.FunctionRange) {
		for _, scope := range part.Source.Scopes {
			if !seen[scope.Declaration] {
				seen[scope.Declaration] = true
				try(scope.Name)
			}
		}
	})
}

// FitHeap reports for each frame of a heap profile whether a binary of --binary has code at its line and column.
func FitHeap(ctx context.Context, env *plugins.Env, h *symbolmap.Heap) ([]bool, error) {
	place := func(id int) symbolmap.HeapFrame {
		f := h.Frame(symbolmap.FrameID(id))
		f.Inlined = false // another build may inline otherwise
		return f
	}
	fits, found, guids := make([]bool, h.NumFrames()), map[symbolmap.HeapFrame]bool{}, map[*dwarf.Declaration]uint64{}
	for id := range fits {
		found[place(id)] = false
	}
	err := eachGivenFunction(ctx, env, func(part *program.FunctionRange) {
		mark := func(scope int32, at dwarf.Location) {
			in := part.Source.Scopes[scope].Declaration
			if guids[in] == 0 {
				guids[in] = symbolmap.GUID(in.Name)
			}
			frame := heapFrame(guids[in], program.Frame{Declaration: in, At: at}, false)
			if _, wanted := found[frame]; wanted {
				found[frame] = true
			}
		}
		for _, scope := range part.Source.Scopes[1:] {
			mark(scope.Caller, scope.Call)
		}
		for _, span := range part.Spans {
			mark(span.Scope, span.Location)
		}
	})
	for id := range fits {
		fits[id] = found[place(id)]
	}
	return fits, err
}

func eachGivenFunction(ctx context.Context, env *plugins.Env, take func(*program.FunctionRange)) error {
	given, err := pairing.Given(ctx, env)
	for _, b := range given {
		if err == nil && b.HasDWARF {
			err = eachFunction(ctx, env, b.Binary, take)
		}
	}
	return err
}

func eachFunction(ctx context.Context, env *plugins.Env, b plugins.Binary, take func(*program.FunctionRange)) error {
	p, err := program.Open(b, program.Options{ByColumn: true})
	if err != nil {
		return err
	}
	defer p.Close()
	p.WantAll()
	err = p.Load(ctx, env)
	for _, f := range p.Functions {
		for _, part := range f.Ranges {
			take(part)
		}
	}
	return err
}
