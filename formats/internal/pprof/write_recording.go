package pprof

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// recordingWriter encodes what package frames makes of a recording.
type recordingWriter struct {
	*builder
	mappings map[*frames.Mapping]*profile.Mapping
	stack    []*profile.Location
}

func addRecording(ctx context.Context, env *plugins.Env, b *builder, addresses *symbolmap.Addresses) error {
	if b.forGo {
		var edges symbolmap.Samples
		if err := frames.AddGoEdges(ctx, env, addresses, &edges); err != nil {
			return err
		}
		return addSamples(ctx, env, b, &edges)
	}
	recording, err := frames.Open(ctx, env, addresses)
	if err != nil {
		return err
	}
	defer recording.Close()
	w := &recordingWriter{builder: b, mappings: map[*frames.Mapping]*profile.Mapping{}}
	// pprof takes the first mapping for the program.
	if program := recording.Program(); program != nil {
		w.mappingOf(program)
	}
	return recording.Emit(ctx, w)
}

// Location numbers locations as the profile does.
func (w *recordingWriter) Location(m *frames.Mapping, offset uint64, inlined ...frames.Frame) int {
	const pageMask = 1<<12 - 1
	if m == nil {
		return int(w.location(nil, 0).ID)
	}
	mapping := w.mappingOf(m)
	address := mapping.Start + m.FileOffset(offset)
	mapping.Limit = max(mapping.Limit, address|pageMask+1)
	return int(w.location(mapping, address, inlined...).ID)
}

func (w *recordingWriter) AddSample(n uint64, stack []int) {
	w.stack = w.stack[:0]
	for _, id := range stack {
		w.stack = append(w.stack, w.profile.Location[id-1])
	}
	w.add(samplesColumn, n, w.stack...)
}

func (w *recordingWriter) AddCall(n uint64, callee frames.Function, caller int) {
	w.addCall(n, callee, w.profile.Location[caller-1])
}

// mappingOf lays the binaries out side by side. A program that is linked to fixed addresses keeps them.
func (w *recordingWriter) mappingOf(m *frames.Mapping) *profile.Mapping {
	const (
		spacing     = 1 << 40
		page        = 1 << 12
		lowestFixed = 1 << 16
		kernelStart = 0xffffffff81000000
	)
	if known := w.mappings[m]; known != nil {
		return known
	}
	id, f, number := m.ID, m.File(), uint64(len(w.profile.Mapping)+1)
	mapping := &profile.Mapping{ID: number, File: id.Path, BuildID: id.BuildID, Start: number * spacing}
	w.mappings[m], w.profile.Mapping = mapping, append(w.profile.Mapping, mapping)
	switch {
	case id.Origin == symbolmap.KernelText:
		mapping.File, mapping.Start = objfile.KernelPath+"_text", kernelStart
	case id.Origin == symbolmap.KernelStext:
		mapping.File, mapping.Start = objfile.KernelPath+"_stext", kernelStart
	case id.Origin == symbolmap.AddressZero && f == nil:
		mapping.Start = 0
	}
	if f != nil {
		mapping.File, mapping.BuildID = cmp.Or(mapping.File, f.Path), cmp.Or(f.BuildID, id.BuildID)
		lines := m.HasLines()
		mapping.HasFunctions, mapping.HasFilenames, mapping.HasLineNumbers, mapping.HasInlineFrames = true, lines, lines, lines
		if i := slices.IndexFunc(f.Segments, func(s objfile.Segment) bool { return s.Executable }); i >= 0 && !m.IsKernel() {
			if s := f.Segments[i]; s.Address >= s.Offset+lowestFixed {
				mapping.Start = s.Address - s.Offset
			}
		}
	}
	mapping.Limit = mapping.Start + page
	return mapping
}
