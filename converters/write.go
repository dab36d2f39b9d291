package converters

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/output"
	"github.com/profconv/profconv/internal/stage"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func (r *run) write(ctx context.Context, m *symbolmap.Map) error {
	parts := m.Parts()
	if extra := parts &^ holds(r.writer.Plugin); extra != 0 {
		if mix.BothKinds(parts) {
			return r.mixError()
		}
		return fmt.Errorf("%s cannot hold the %s of %s; give --to one of %s", r.writer.Name, extra, r.sourceOf(extra),
			r.catalog.names(func(p *plugins.Plugin) bool { return takes(p, parts) }))
	}
	// One that also symbolizes, as pprof's does, may serve a viewer, and decides for itself.
	if m.Samples.NoLines && len(r.writer.Compilers) > 0 && !r.writer.Symbolizes {
		return fmt.Errorf("%s: %w", r.sourceOf(symbolmap.SamplesPart), compiler.ErrNoLines)
	}
	if parts == symbolmap.SamplesPart && m.Weight() == 0 && !anyRan(&m.Samples) {
		r.env(nil, "").Warnf("empty-input", 1, "every count is zero, so a compiler learns nothing from the profile; profile a longer run")
	}
	if parts == 0 {
		r.env(nil, "").Warnf("empty-input", 1, "the profile has no function; if some were expected, check that the measured code ran")
	}
	if err := r.checkStrict(); err != nil {
		return err
	}
	out, err := r.create(r.Output)
	if err != nil {
		return err
	}
	out.ctx = ctx
	if err := r.writer.Write(ctx, r.env(r.writer.values, "write "+r.writer.Name), m, out.buffer); err != nil {
		return output.Failed(r.Output, err)
	}
	if err := r.checkStrict(); err != nil {
		return err
	}
	if out.size == 0 && out.buffer.Buffered() == 0 && parts != 0 {
		return output.Failed(r.Output, cmp.Or(out.buffer.Flush(), fmt.Errorf("%s makes nothing of this profile; choose another format with --to", r.writer.Name)))
	}
	if err := out.flush(); err != nil {
		return err
	}
	r.log.Written = &Writing{Path: r.Output, Format: r.writer.Name, Bytes: out.size, Functions: m.Samples.Len() + m.Counters.Len()}
	return nil
}

func anyRan(samples *symbolmap.Samples) bool {
	for root := range samples.Roots() {
		for s := range root.Tree() {
			if s.Total > 0 {
				return true
			}
			for _, n := range s.Counts() {
				if n > 0 {
					return true
				}
			}
		}
	}
	return false
}

// sink is an output on its way. It counts the bytes, and stops a writer that does not watch its context.
type sink struct {
	path string
	// format is set for the further output of a plugin.
	format string
	ctx    context.Context
	buffer *bufio.Writer
	w      io.Writer
	// pending is nil for standard output.
	pending *fileio.Pending
	size    uint64
}

// create starts an output whose place has been checked.
func (r *run) create(path string) (*sink, error) {
	s := &sink{path: path, w: r.Stdout}
	if path != "-" {
		var err error
		if s.pending, err = fileio.Create(path); err != nil {
			return nil, output.Failed(path, err)
		}
		s.w = s.pending
	}
	s.buffer = bufio.NewWriterSize(s, 64<<10)
	r.outputs.open = append(r.outputs.open, s)
	return s, nil
}

func (s *sink) Write(p []byte) (int, error) {
	if s.ctx != nil && s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	n, err := s.w.Write(p)
	s.size += uint64(n)
	return n, fileio.Cause(err)
}

func (s *sink) flush() error {
	err := s.buffer.Flush()
	if err == nil && s.pending != nil {
		err = s.pending.Flush()
	}
	return output.Failed(s.path, err)
}

// flushFurther ends the outputs that plugins made.
func (r *run) flushFurther() error {
	for _, s := range r.outputs.open {
		if s.format != "" {
			if err := s.flush(); err != nil {
				return err
			}
			r.log.AlsoWritten, s.format = append(r.log.AlsoWritten, Writing{Path: s.path, Format: s.format, Bytes: s.size}), ""
		}
	}
	return nil
}

// finish replaces the old outputs only when all new ones and the report are whole.
func (r *run) finish(err error) error {
	if err == nil {
		err = r.flushFurther()
	}
	if err == nil {
		if err = r.writeReport(r.partial); err != nil {
			r.outputs.mayReport = false
		}
	}
	for _, s := range r.outputs.open {
		if err == nil && s.pending != nil {
			err = output.Failed(s.path, s.pending.Commit())
		}
	}
	if err != nil {
		r.log.unwrite(err)
		if !errors.Is(err, plugins.ErrUsage) {
			_ = r.writeReport(err) // the first failure is the one to tell
		}
	}
	return cmp.Or(err, r.partial)
}

func (r *run) writeReport(failure error) error {
	if _, unfinished := errors.AsType[*stage.Rereading](failure); !r.outputs.mayReport || unfinished || r.isStage(stage.Plan) {
		return nil
	}
	report := struct {
		OK    bool   `json:"ok"`
		Error string `json:"error,omitempty"`
		*Result
	}{OK: failure == nil, Result: r.log.result()}
	if failure != nil {
		report.Error = failure.Error()
	}
	fill := func(w io.Writer) error { return textio.WriteJSON(w, report) }
	if r.task != nil {
		var text strings.Builder
		if err := fill(&text); err != nil {
			return err
		}
		namer := r.task.Namer()
		r.task.Answer.Report = namer.Replace(r.Report)
		fill = func(w io.Writer) error { _, err := namer.WriteString(w, text.String()); return err }
	}
	if r.Report == "-" {
		return output.Failed(r.Report, fill(r.Stdout))
	}
	return output.Failed(r.Report, fileio.Write(r.Report, fill))
}
