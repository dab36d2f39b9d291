package converters

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/stage"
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
	return p.Write != nil && (parts&^holds(p)).Symbolized()&^holds(p) == 0
}

// chooseWriter lets --to decide, then the compiler, then the output's extension, then the data.
func (r *run) chooseWriter(parts symbolmap.Parts) (*choice, error) {
	if r.Output == "" {
		return nil, nil
	}
	if r.writer != nil {
		return r.writer, nil
	}
	wanted := r.compiler.Family
	fits := func(p *plugins.Plugin) bool {
		return takes(p, parts) && (wanted == "" || slices.Contains(p.Compilers, wanted))
	}
	p := r.writerByExtension(parts)
	// A format that keeps everything must not hide that the inputs do not belong together.
	if p == nil {
		p = r.catalog.find(func(p *plugins.Plugin) bool { return fits(p) && len(p.Compilers) > 0 })
	}
	if p == nil && wanted == "" && !mix.BothKinds(parts) {
		p = r.catalog.find(fits)
	}
	switch {
	case p != nil:
		return r.configure(p, p.Name, writing)
	case mix.BothKinds(parts):
		return nil, r.mixError()
	case wanted != "":
		return nil, fmt.Errorf("%s reads no format that holds the %s of %s; %w", r.compiler, parts, r.sourceOf(parts), plugins.Remedy{Setting: "for", Text: "check --for"})
	}
	return nil, plugins.Usagef("no plugin writes %s", parts)
}

func (r *run) writerByExtension(parts symbolmap.Parts) *plugins.Plugin {
	fits := func(p *plugins.Plugin) bool { return takes(p, parts) && r.outputEndsLike(p) }
	p := r.catalog.atHand(fits)
	switch {
	case r.compiler.Family != "":
		return nil
	case p == nil || !p.Yields:
		return p
	}
	return r.catalog.find(func(other *plugins.Plugin) bool { return fits(other) || other.Name == p.Name && takes(other, parts) })
}

// checkWriterByExtension lets the writer that the output's name stands for refuse the job before anything is read.
// Where two formats share the ending, the data must decide first.
func (r *run) checkWriterByExtension() error {
	if r.To != "" || r.isStage(stage.Map) {
		return nil
	}
	p := r.writerByExtension(0)
	if p == nil || r.catalog.atHand(func(other *plugins.Plugin) bool {
		return other.Name != p.Name && other.Write != nil && r.outputEndsLike(other)
	}) != nil {
		return nil
	}
	_, err := r.configure(p, p.Name, writing)
	return err
}

func (r *run) outputEndsLike(p *plugins.Plugin) bool {
	return slices.ContainsFunc(p.Extensions, func(ending string) bool { return strings.HasSuffix(r.Output, ending) })
}

// writesBothKinds reports whether the user has asked for a step that uses up one kind, or for an output that keeps
// counters beside samples, which no compiler's does.
func (r *run) writesBothKinds() bool {
	const both = symbolmap.CountersPart | symbolmap.SamplesPart
	p := r.writerByExtension(both)
	if r.writer != nil {
		p = r.writer.Plugin
	}
	return r.Output == "" || r.consumed() != 0 || p != nil && takes(p, both) && len(p.Compilers) == 0
}

func (r *run) mixError() error {
	return fmt.Errorf("%s is an instrumented profile and %s is a sampled one, which do not mix; convert them separately",
		r.sourceOf(symbolmap.CountersPart), r.sourceOf(symbolmap.SamplesPart|symbolmap.AddressesPart))
}

// compilerOf tells symbolization that a format which only GCC reads is for GCC, whose discriminators differ.
func (r *run) compilerOf(writer *choice) plugins.Compiler {
	if r.compiler.Family == "" && writer != nil && slices.Equal(writer.Compilers, []string{"gcc"}) {
		return plugins.Compiler{Family: "gcc"}
	}
	// Unlike pprof, which is also for viewing, a format that is named for Go's default.pgo serves only its compiler.
	if r.compiler.Family == "" && writer != nil && slices.Equal(writer.Compilers, []string{"go"}) && slices.Equal(writer.Extensions, []string{".pgo"}) {
		return plugins.Compiler{Family: "go"}
	}
	return r.compiler
}

// foreignExtensions plainly name a format, whether or not a plugin writes it.
const foreignExtensions = `.json .jsonl .yaml .yml .toml .xml .csv .tsv .text .md .svg .png .pdf .dot .pb .proto
	.gz .zst .xz .bz2 .zip .tar .tgz .fdata .bolt .callgrind .speedscope .cpuprofile
	.profraw .memprofraw .perf .perfscript .gcda .lcov`

// anyProfileExtensions are in use for the profiles of more than one compiler.
const anyProfileExtensions = ".profdata .afdo .pgo"

// warnOfMisleadingName speaks up when the output's name promises another format than the one that the compiler or the data chose.
func (r *run) warnOfMisleadingName(parts symbolmap.Parts) {
	if r.To != "" || r.writer == nil || r.outputEndsLike(r.writer.Plugin) {
		return
	}
	env, output := r.env(nil, ""), strings.ToLower(r.Output)
	extension, remedy := filepath.Ext(output), plugins.Remedy{Setting: "to", Text: "choose the format with --to, or another name"}
	switch named := r.catalog.atHand(func(p *plugins.Plugin) bool {
		return slices.ContainsFunc(p.Extensions, func(ending string) bool { return strings.HasSuffix(output, ending) })
	}); {
	case named == nil && !slices.Contains(strings.Fields(foreignExtensions), extension):
	case named == nil:
		env.Warnf("misleading-name", 1, "%s ends in %s, but it is written as %s; %v", r.Output, extension, r.writer.Name, remedy)
	case named.Name == r.writer.Name:
	case slices.Contains(strings.Fields(anyProfileExtensions), extension) && (r.For != "" || slices.Equal(named.Compilers, r.writer.Compilers)):
	case r.For == "" && !takes(named, parts):
		env.Warnf("misleading-name", 1, "%s is named like %s, which cannot hold %s, so it is written as %s; %v", r.Output, named.Name, parts, r.writer.Name, remedy)
	default:
		env.Warnf("misleading-name", 1, "%s is named like %s, but it is written as %s; %v", r.Output, named.Name, r.writer.Name, remedy)
	}
}
