package converters

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func holds(p *plugins.Plugin) symbolmap.Parts {
	if p.Holds == 0 {
		return symbolmap.SamplesPart
	}
	return p.Holds
}

// takes reports whether p can write the parts, if need be after symbolization.
func takes(p *plugins.Plugin, parts symbolmap.Parts) bool {
	held := holds(p)
	if held&symbolmap.SamplesPart != 0 {
		held |= symbolmap.AddressesPart
	}
	return p.Write != nil && parts&^held == 0
}

func (r *run) checkOutputPlace() error {
	if r.Output == "" || r.Output == "-" {
		return nil
	}
	if err := fileio.CheckWritable(r.Output); err != nil {
		return fmt.Errorf("cannot write %s: %w", r.Output, err)
	}
	if slices.ContainsFunc(r.Binaries, fileio.SameAs(r.Output)) {
		return plugins.Usagef("the output %s is also given with --binary; write elsewhere", r.Output)
	}
	return nil
}

// checkRecordingsStay keeps a slip in -o from replacing a recording, which no writer can give back.
// Other inputs may be the output, so that a profile can grow in place.
func (r *run) checkRecordingsStay(b batch, m *symbolmap.Map) error {
	if b.reader.Write != nil || m.Parts()&symbolmap.AddressesPart == 0 {
		return nil
	}
	isOutput := fileio.SameAs(r.Output)
	for _, input := range b.inputs {
		if isOutput(input.Name) {
			return plugins.Usagef("the output %s is also a recording that is read; write elsewhere", r.Output)
		}
	}
	return nil
}

// chooseWriter lets the compiler decide, then the output's extension, then the data.
func (r *run) chooseWriter(parts symbolmap.Parts) (err error) {
	if r.Output == "" {
		r.writer = nil
		return nil
	}
	if r.writer != nil {
		return nil
	}
	family := r.compiler.Family
	fits := func(p *plugins.Plugin) bool {
		return takes(p, parts) && (family == "" || slices.Contains(p.Compilers, family))
	}
	var p *plugins.Plugin
	if family == "" {
		p = firstFit(r.Plugins, func(p *plugins.Plugin) bool { return fits(p) && r.outputEndsLike(p) })
	}
	// A format that keeps everything must not hide that the inputs do not belong together.
	if p == nil {
		p = r.catalog.find(func(p *plugins.Plugin) bool { return fits(p) && len(p.Compilers) > 0 })
	}
	if p == nil && family == "" && !mixesCounters(parts) {
		p = r.catalog.find(fits)
	}
	switch {
	case p != nil:
		r.noteMisleadingName(p, parts)
		r.writer, err = configure(p, "", nil)
		return err
	case mixesCounters(parts):
		return r.mixError()
	case family != "":
		return fmt.Errorf("%s reads no format that holds the %s of %s; check --for", r.compiler, parts, r.sourceOf(parts))
	}
	return plugins.Usagef("no plugin writes %s", parts)
}

func (r *run) outputEndsLike(p *plugins.Plugin) bool {
	return slices.ContainsFunc(p.Extensions, func(ending string) bool { return strings.HasSuffix(r.Output, ending) })
}

// noteMisleadingName speaks up when the extension promises a file for another program than the one that gets it.
func (r *run) noteMisleadingName(chosen *plugins.Plugin, parts symbolmap.Parts) {
	named := firstFit(r.Plugins, r.outputEndsLike)
	if named != nil && !takes(named, parts) && !slices.Equal(named.Compilers, chosen.Compilers) {
		r.env(nil, "").Notef("%s is named like %s, which cannot hold %s, so it is written as %s", r.Output, named.Name, parts, chosen.Name)
	}
}

// inferCompiler tells symbolization that a format which only GCC reads is for GCC, whose discriminators differ.
func (r *run) inferCompiler() {
	if r.compiler.Family == "" && r.writer != nil && len(r.writer.Compilers) == 1 && r.writer.Compilers[0] == "gcc" {
		r.compiler.Family = "gcc"
	}
}

func mixesCounters(parts symbolmap.Parts) bool {
	return parts&symbolmap.CountersPart != 0 && parts != symbolmap.CountersPart
}

func (r *run) mixError() error {
	return fmt.Errorf("%s is an instrumented profile and %s is a sampled one, which do not mix; convert them separately",
		r.sourceOf(symbolmap.CountersPart), r.sourceOf(symbolmap.SamplesPart|symbolmap.AddressesPart))
}

func (r *run) sourceOf(parts symbolmap.Parts) string {
	for part := symbolmap.SamplesPart; part <= symbolmap.AddressesPart; part <<= 1 {
		if parts&part != 0 && r.sources[part] != "" {
			return r.sources[part]
		}
	}
	return "the input"
}

func (r *run) write(ctx context.Context, m *symbolmap.Map) error {
	parts := m.Parts()
	if extra := parts &^ holds(r.writer.Plugin); extra != 0 {
		if mixesCounters(parts) {
			return r.mixError()
		}
		return fmt.Errorf("%s cannot hold the %s of %s; give --to one of %s", r.writer.Name, extra, r.sourceOf(extra),
			r.catalog.names(func(p *plugins.Plugin) bool { return takes(p, parts) }))
	}
	if parts == symbolmap.SamplesPart && !anyRan(&m.Samples) {
		r.env(nil, "").Warnf("empty-input", 1, "every count is zero, so a compiler learns nothing from the profile; profile a longer run")
	}
	if err := r.checkStrict(); err != nil {
		return err
	}
	sink, name := &sink{ctx: ctx}, r.Output
	var strictErr error
	fill := func(w io.Writer) error {
		sink.w = w
		buffered := bufio.NewWriterSize(sink, 256<<10)
		if err := r.writer.Write(ctx, r.env(r.writer.values, "write "+r.writer.Name), m, buffered); err != nil {
			return err
		}
		if strictErr = r.checkStrict(); strictErr != nil {
			return strictErr
		}
		if err := buffered.Flush(); err != nil {
			return err
		}
		if sink.size == 0 {
			return fmt.Errorf("%s makes nothing of this profile; choose another format with --to", r.writer.Name)
		}
		return nil
	}
	var err error
	if r.Output == "-" {
		if name = "standard output"; r.Stdout == nil {
			r.Stdout = os.Stdout
		}
		err = fill(r.Stdout)
	} else {
		err = fileio.Write(r.Output, fill)
	}
	switch {
	case strictErr != nil:
		return strictErr
	case err != nil:
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	r.log.Written = &Writing{Path: r.Output, Format: r.writer.Name, Bytes: sink.size, Functions: m.Samples.Len() + m.Counters.Len()}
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

// sink counts the output, words its errors, and stops a writer that does not watch its context.
type sink struct {
	ctx  context.Context
	w    io.Writer
	size uint64
}

func (s *sink) Write(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	n, err := s.w.Write(p)
	s.size += uint64(n)
	if err != nil {
		return n, fileio.Cause(err)
	}
	return n, nil
}
