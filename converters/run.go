package converters

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/binary/locate"
	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/stage"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Run does a job. If it returns no error, the output is whole and, unless the job allows that, not empty; otherwise an old output file
// is untouched, but see [Job.OutputEach]. The result is never nil: after a failure it holds what was learned until then.
// A mistake in the job itself gives an error that matches [plugins.ErrUsage].
func Run(ctx context.Context, job Job) (*Result, error) {
	r := &run{Job: job, catalog: newCatalog(job.Plugins, job.MorePlugins), task: stage.From(ctx)}
	r.log.progress = job.Progress
	if r.Stdin == nil {
		r.Stdin = os.Stdin
	}
	if r.Stdout == nil {
		r.Stdout = os.Stdout
	}
	defer r.outputs.discard()
	err := r.finish(parallel.Guard(func() error { return r.do(ctx) }))
	return r.log.result(), err
}

// run is the state of one job.
type run struct {
	Job
	catalog  *catalog
	log      log
	compiler plugins.Compiler
	locator  *locate.Locator
	outputs  outputs
	// files are the inputs without directories, and inputs those that were read and stay.
	files  []Input
	inputs []member
	// symbolized says that the recordings were symbolized before they met the other inputs.
	symbolized bool
	// undecided says that the map still holds versions that cannot be added.
	undecided bool

	reader, writer *choice // nil until the content decides
	steps          []*choice

	// task is nil unless the run is a part of one on many machines.
	task *stage.Task

	// These serve OutputEach. unreadable are the given files that are no binaries, and partial is the failure of some.
	unreadable []*pairing.Subject
	partial    error
	turns      sync.Map
	// own makes a plugin that of one binary's run.
	own func(*choice) *choice
}

func (r *run) do(ctx context.Context) error {
	err := r.planPlugins(ctx)
	if mistake := r.planEach(); mistake != nil {
		return mistake
	}
	if err == nil {
		err = r.checkWriterByExtension()
	}
	if errors.Is(err, plugins.ErrUsage) {
		return err
	}
	// The report tells of any other failure, so its place must be checked all the same.
	if err = cmp.Or(err, r.planFiles()); err != nil {
		return err
	}
	if r.OutputEach != "" {
		r.setAsideUnreadable()
	}
	if r.isStage(stage.Plan, stage.Map) {
		r.log.muted = []string{"debug-directory-missing"} // the last task says it, once
	}
	if r.locator, err = locate.New(r.places(), r.env(nil, "")); err != nil {
		return err
	}
	switch {
	case r.isStage(stage.Plan):
		return r.endPlan(ctx)
	case r.isStage(stage.Map):
		r.compiler = r.task.Compiler
		return r.mapInputs(ctx)
	}
	if r.OutputEach == "" {
		ctx = r.withHistory(ctx)
	}
	m, err := r.read(ctx)
	if err != nil {
		return err
	}
	r.log.Map = m
	if r.OutputEach != "" {
		return r.writeEach(ctx, m)
	}
	return r.convert(ctx, m)
}

func (r *run) places() locate.Config {
	return locate.Config{Binaries: r.Binaries, DebugDirectories: r.DebugDirectories, Debuginfod: r.Debuginfod}
}

func (r *run) partsToWrite(m *symbolmap.Map) symbolmap.Parts {
	return cmp.Or(m.Parts()&^r.consumed(), m.Parts())
}

// convert is all that follows reading.
func (r *run) convert(ctx context.Context, m *symbolmap.Map) (err error) {
	written := r.partsToWrite(m)
	if r.writer, err = r.chooseWriter(written); err != nil {
		return err
	}
	r.warnOfMisleadingName(written)
	r.compiler = r.compilerOf(r.writer)
	ctx = r.withHistory(ctx)
	if err := r.transform(ctx, m); err != nil {
		return err
	}
	if r.closeHistory(ctx); r.Output == "" {
		return r.checkStrict()
	}
	return r.write(ctx, m)
}

// planPlugins checks every SPEC before any input is read.
func (r *run) planPlugins(ctx context.Context) (err error) {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case len(r.Inputs) == 0 && !r.isStage(stage.Finish):
		return plugins.Usagef("there is no input; name a file, a directory, or - for standard input")
	case r.Jobs < 0:
		return plugins.Usagef("the number of threads cannot be negative")
	}
	if r.compiler, err = compiler.Identify(ctx, r.For); err != nil {
		return err
	}
	if r.From != "" {
		if r.reader, err = r.choose(r.From, reading); err != nil {
			return err
		}
	}
	for _, spec := range r.Steps {
		step, err := r.choose(spec, transforming)
		if err != nil {
			return err
		}
		r.steps = append(r.steps, step)
	}
	if r.To == "" {
		return nil
	}
	if r.writer, err = r.choose(r.To, writing); err != nil {
		return err
	}
	if name := r.compiler.Family; name != "" && len(r.writer.Compilers) > 0 && !slices.Contains(r.writer.Compilers, name) {
		return plugins.Usagef("%s cannot read %s; %w", r.compiler, r.writer.Name, plugins.Remedy{Setting: "for", Text: "leave out --to, and --for picks the format"})
	}
	return nil
}

func (r *run) env(options plugins.Values, stage string) *plugins.Env {
	return &plugins.Env{
		Options: options, Jobs: r.Jobs, For: r.compiler, Binaries: r.Binaries, SkipDamaged: r.SkipDamaged, Inspecting: r.Output == "",
		Report: func(m plugins.Message) { r.log.record(stage, m) },
		Locate: func(ctx context.Context, query plugins.BinaryQuery) (plugins.Binary, error) {
			if r.locator == nil {
				return plugins.Binary{}, plugins.ErrNoBinary // options are checked before the binaries
			}
			found, err := r.locator.Find(ctx, query)
			return found, r.blameWorker(query, err)
		},
		Create: func(path string) (io.Writer, error) { return r.createFurther(path, stage) },
	}
}

func (r *run) checkStrict() error {
	if !r.Strict {
		return nil
	}
	return r.log.warnings.Strict(r.Allow)
}
