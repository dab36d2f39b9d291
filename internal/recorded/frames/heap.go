package frames

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// profilerFiles are the sources of the heap profiler's own malloc and new, which are no part of a context.
var profilerFiles = []string{"memprof_malloc_linux.cpp", "memprof_interceptors.cpp", "memprof_new_delete.cpp"}

const (
	heapUnit   = "addresses of calls"
	buildAgain = "build it with -g -fdebug-info-for-profiling"
)

// HeapChains returns the inline chain at each address of a heap profile, innermost first, as clang looks for it.
// An address that no DWARF describes has none. The names of the functions go to h.
func HeapChains(ctx context.Context, env *plugins.Env, addresses []symbolmap.HeapAddress, h *symbolmap.Heap) ([][]symbolmap.HeapFrame, error) {
	indexes := map[symbolmap.BinaryID][]int{}
	var mappings []*pairing.Mapping
	for i, at := range addresses {
		if indexes[at.Binary] == nil && (at.Binary.BuildID != "" || !objfile.IsPseudoPath(at.Binary.Path)) {
			mappings = append(mappings, &pairing.Mapping{ID: at.Binary})
		}
		indexes[at.Binary] = append(indexes[at.Binary], i)
	}
	if mappings == nil {
		return nil, errors.New("no frame of the heap profile is in a binary with a build id; link with -Wl,--build-id, and run the program again")
	}
	for _, m := range mappings {
		m.Weight = uint64(len(indexes[m.ID]))
	}
	paired, err := pairing.PairMappings(ctx, env, mappings, pairing.Chosen)
	if ids := soughtInVain(mappings); err != nil && len(env.Binaries) == 0 && len(ids) == len(mappings) {
		return nil, fmt.Errorf("a raw heap profile needs the program that wrote it, whose build id is one of %s; %w",
			textio.Some(ids), plugins.Remedy{Setting: "binary", Value: "PROGRAM", Text: "give it and each of its libraries with --binary"})
	} else if err != nil {
		return nil, err
	}
	chains, elsewhere := make([][]symbolmap.HeapFrame, len(addresses)), len(addresses)
	var stripped []string
	for _, b := range paired.Binaries {
		var own []int
		for _, m := range b.Mappings {
			own = append(own, indexes[m.ID]...)
		}
		if !b.HasDWARF {
			stripped = append(stripped, b.Path)
			continue
		}
		s := heapSymbolizer{heap: h, guids: map[*dwarf.Declaration]uint64{}, binary: binary{files: map[*dwarf.Unit][]string{}}}
		if err := s.run(ctx, env, b, addresses, own, chains); err != nil {
			return nil, err
		}
		elsewhere -= len(own)
	}
	const remedy = "give the file before stripping or its debug file with --binary, or " + buildAgain
	if len(stripped) == len(paired.Binaries) {
		return nil, fmt.Errorf("%s has no debug information; %s", textio.Some(stripped), remedy)
	}
	env.Warnf("no-debug-info", uint64(len(stripped)), "%s has no debug information, so its frames are left out; %s", textio.Some(stripped), remedy)
	env.Tally(heapUnit, "in other binaries", uint64(elsewhere))
	return chains, nil
}

func soughtInVain(mappings []*pairing.Mapping) (buildIDs []string) {
	for _, m := range mappings {
		if m.Missing != nil && m.ID.BuildID != "" {
			buildIDs = append(buildIDs, m.ID.BuildID)
		}
	}
	return buildIDs
}

type heapSymbolizer struct {
	binary
	heap  *symbolmap.Heap
	guids map[*dwarf.Declaration]uint64
	// unplaced counts the functions that have no first line.
	unplaced uint64
}

func (s *heapSymbolizer) run(ctx context.Context, env *plugins.Env, b *pairing.Binary, addresses []symbolmap.HeapAddress, own []int, chains [][]symbolmap.HeapFrame) error {
	p, err := program.Open(b.Binary, program.Options{Package: env.Options["dwp"], ByColumn: true})
	if err != nil {
		return err
	}
	defer p.Close()
	for _, i := range own {
		if address, inCode := b.Address(addresses[i].Binary.Origin, addresses[i].Offset); inCode {
			p.Want(address)
		}
	}
	if err := p.Load(ctx, env); err != nil {
		return err
	}
	if len(p.Missing) > 0 {
		env.Warnf("missing-split-dwarf", uint64(len(p.Missing)), "%s: %v", b.Path, p.Missing[0])
	}
	outcomes := map[string]uint64{}
	var frames []program.Frame
	for _, i := range own {
		address, inCode := b.Address(addresses[i].Binary.Origin, addresses[i].Offset)
		part := p.RangeAt(address)
		if !inCode || part == nil {
			outcomes["with no debug information"]++
			continue
		}
		frames = part.AppendFrames(frames[:0], address)
		if slices.Contains(profilerFiles, path.Base(s.fileName(part.Source.Unit, frames[len(frames)-1].At.File))) {
			outcomes["in the profiler"]++
			continue
		}
		chains[i] = s.chain(frames)
		outcomes["symbolized"]++
	}
	for outcome, n := range outcomes {
		env.Tally(heapUnit, outcome, n)
	}
	// The few functions that a compiler makes up have no line in any build.
	if 2*s.unplaced > uint64(len(s.guids)) {
		env.Warnf("no-start-lines", s.unplaced, "%s does not say where its functions start, so clang will match few frames; %s", b.Path, buildAgain)
	}
	return nil
}

func (s *heapSymbolizer) chain(outermostFirst []program.Frame) []symbolmap.HeapFrame {
	chain := make([]symbolmap.HeapFrame, 0, len(outermostFirst))
	for i, f := range slices.Backward(outermostFirst) {
		guid, known := s.guids[f.Declaration]
		if !known {
			guid = s.heap.AddName(f.Name)
			if s.guids[f.Declaration] = guid; f.Line == 0 {
				s.unplaced++
			}
		}
		chain = append(chain, heapFrame(guid, f, i > 0))
	}
	return chain
}

// heapFrame keeps the 16 bits of the offset that clang looks for, which matters for a line above the function's first.
func heapFrame(guid uint64, f program.Frame, inlined bool) symbolmap.HeapFrame {
	return symbolmap.HeapFrame{Function: guid, Offset: program.LineOffset(f.At.Line, f.Line), Column: f.At.Discriminator, Inlined: inlined}
}
