package outline

import (
	"context"
	"slices"

	"github.com/profconv/profconv/internal/binary/pclntab"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/symbolmap"
)

// readGo serves stripped programs too. It makes no bodies, as Go's compiler ignores how a profile was inlined.
func (r *reader) readGo(ctx context.Context, table *pclntab.Table) error {
	r.build.Go = true
	d := &r.drafts[0]
	var frames, previous []pclntab.Frame
	siteOf := func(frame pclntab.Frame) *Site {
		f := d.function(frame.Name)
		d.site(f, symbolmap.Position{}) // the callee of a bare edge is put at its first line, with code or without
		f.NoLine, f.Forwards = max(f.NoLine, program.LineOffset(0, uint32(frame.StartLine))), f.Forwards || table.IsWrapper(frame.Declaration)
		return d.site(f, symbolmap.Position{Offset: program.LineOffset(uint32(frame.Line), uint32(frame.StartLine))})
	}
	for source := range table.Funcs() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if source.Name == "" {
			continue
		}
		root := d.function(source.Name)
		d.entries[source.Entry] = append(d.entries[source.Entry], source.Name)
		d.instructions, previous = r.text.instructions(d.instructions, source.Entry, source.End, 0), previous[:0]
		var site *Site
		for n := range d.instructions {
			i := &d.instructions[n]
			if frames = source.AppendFrames(frames[:0], i.address); !slices.Equal(frames, previous) {
				for level := 1; level < len(frames); level++ {
					siteOf(frames[level]).addCall(Call{Name: frames[level-1].Name, Inlined: true})
				}
				site, previous = siteOf(frames[0]), append(previous[:0], frames...)
			}
			if site.addTransfer(i, root, source.Entry, source.End); r.Looks {
				site.Look.Add(r.text.look(i))
			}
		}
	}
	return nil
}
