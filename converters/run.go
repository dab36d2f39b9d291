package converters

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/profconv/profconv/converters/internal/symbolize"
	"github.com/profconv/profconv/internal/binary/locate"
	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Run does a job. If it returns no error, the output is whole and not empty; otherwise an old output file
// is untouched. The result is never nil: after a failure it holds what was learned until then.
// A mistake in the job itself gives an error that matches [plugins.ErrUsage].
func Run(ctx context.Context, job Job) (*Result, error) {
	r := &run{Job: job, catalog: catalog{known: job.Plugins, more: job.MorePlugins}, sources: map[symbolmap.Parts]string{}}
	r.log.progress = job.Progress
	err := parallel.Guard(func() error { return r.do(ctx) })
	return r.log.result(), err
}

// run is the state of one job.
type run struct {
	Job
	catalog  catalog
	log      log
	compiler plugins.Compiler
	locator  *locate.Locator
	// sources names an input for each part of the map, for errors.
	sources map[symbolmap.Parts]string
	// largestTotal is the weight of the heaviest input, under EqualWeight.
	largestTotal uint64

	reader, writer *choice // nil until the content decides
	steps          []*choice
}

func (r *run) do(ctx context.Context) error {
	if err := r.plan(ctx); err != nil {
		return err
	}
	var err error
	r.locator, err = locate.New(locate.Config{Binaries: r.Binaries, DebugDirectories: r.DebugDirectories, Debuginfod: r.Debuginfod}, r.env(nil, ""))
	if err != nil {
		return err
	}
	m, err := r.read(ctx)
	if err != nil {
		return err
	}
	r.log.Map = m
	if err := r.transform(ctx, m); err != nil {
		return err
	}
	if r.Output == "" {
		return r.checkStrict()
	}
	return r.write(ctx, m)
}

// plan checks all that can be checked before any input is read.
func (r *run) plan(ctx context.Context) (err error) {
	switch {
	case len(r.Inputs) == 0:
		return plugins.Usagef("there is no input; name a file, a folder, or - for standard input")
	case r.Jobs < 0:
		return plugins.Usagef("the number of threads cannot be negative")
	}
	if r.compiler, err = compiler.Identify(ctx, r.For); err != nil {
		return err
	}
	if r.From != "" {
		if r.reader, err = r.catalog.choose(r.From, reading, r.ReadOptions); err != nil {
			return err
		}
	}
	for _, spec := range r.Steps {
		step, err := r.catalog.choose(spec, transforming, nil)
		if err != nil {
			return err
		}
		r.steps = append(r.steps, step)
	}
	if r.To != "" {
		if r.writer, err = r.catalog.choose(r.To, writing, nil); err != nil {
			return err
		}
		if family := r.compiler.Family; family != "" && len(r.writer.Compilers) > 0 && !slices.Contains(r.writer.Compilers, family) {
			return plugins.Usagef("%s cannot read %s; leave out --to, and --for picks the format", r.compiler, r.writer.Name)
		}
	}
	return r.checkOutputPlace()
}

func (r *run) env(options plugins.Values, stage string) *plugins.Env {
	return &plugins.Env{
		Options: options, Jobs: r.Jobs, For: r.compiler, Binaries: r.Binaries, SkipDamaged: r.SkipDamaged, Inspecting: r.Output == "",
		Report: func(m plugins.Message) { r.log.record(stage, m) },
		Locate: func(ctx context.Context, query plugins.BinaryQuery) (plugins.Binary, error) {
			return r.locator.Find(ctx, query)
		},
	}
}

func (r *run) transform(ctx context.Context, m *symbolmap.Map) error {
	if err := r.chooseWriter(m.Parts()); err != nil {
		return err
	}
	r.inferCompiler()
	steps := r.steps
	if r.needsSymbols(m) {
		step, err := r.symbolizer()
		if err != nil {
			return err
		}
		steps = slices.Insert(steps, 0, step)
	}
	for _, step := range steps {
		if err := step.Transform(ctx, r.env(step.values, step.Name), m); err != nil {
			if step.Name == symbolize.Name {
				return fmt.Errorf("%s: %w", r.sources[symbolmap.AddressesPart], err)
			}
			return fmt.Errorf("step %s: %w", step.Name, err)
		}
		if err := r.settle(m, "step "+step.Name); err != nil {
			return err
		}
		if m.Parts() == 0 {
			return fmt.Errorf("step %s leaves nothing of the profile; loosen its options", step.Name)
		}
	}
	if r.writer == nil || !r.writer.Symbolizes {
		for b := range m.Addresses.Binaries() {
			_, ranges, branches := b.Totals()
			r.env(nil, "").Tally("ranges", "kept as addresses", ranges)
			r.env(nil, "").Tally("branches", "kept as addresses", branches)
		}
	}
	return nil
}

// symbolizer serves jobs whose plugins do not include those of Builtin, too.
func (r *run) symbolizer() (*choice, error) {
	builtin := catalog{known: append(slices.Clone(r.Plugins), symbolize.Plugin())}
	return builtin.choose(symbolize.Name, transforming, nil)
}

// needsSymbols reports whether addresses are to become samples though no step asks for it.
func (r *run) needsSymbols(m *symbolmap.Map) bool {
	if m.Parts()&symbolmap.AddressesPart == 0 || slices.ContainsFunc(r.steps, func(c *choice) bool { return c.Name == symbolize.Name }) {
		return false
	}
	hasBinaries := len(r.Binaries)+len(r.DebugDirectories) > 0 || r.Debuginfod
	if r.writer == nil {
		return hasBinaries || len(r.steps) > 0
	}
	switch holds := holds(r.writer.Plugin); {
	case holds&symbolmap.SamplesPart == 0:
		return false
	case holds&symbolmap.AddressesPart == 0:
		return true
	case r.writer.Symbolizes:
		return len(r.steps) > 0
	}
	return hasBinaries
}

// settle follows every change of the map by a plugin, so that the next can trust it.
func (r *run) settle(m *symbolmap.Map, author string) error {
	if err := m.Validate(); err != nil {
		return fmt.Errorf("%s gives an invalid profile: %w", author, err)
	}
	env := r.env(nil, "")
	saturated := harness.Finalize(m, env)
	if !r.log.warned("counter-overflow") {
		env.Warnf("counter-overflow", uint64(len(saturated)),
			"counts of %s have reached the largest value; use smaller weights, or scale the inputs down", textio.Some(saturated))
	}
	return nil
}

func (r *run) checkStrict() error {
	if r.Strict && len(r.log.result().Warnings) > 0 {
		return errors.New("there are warnings, and --strict makes them an error; mend their causes or leave out --strict")
	}
	return nil
}
