package converters

import (
	"context"
	"errors"
	"io"
	"maps"
	"strings"
	"sync"

	"github.com/profconv/profconv/converters/internal/symbolize"
	"github.com/profconv/profconv/internal/binary/locate"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/protocol/mapcodec"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// branch is the rest of a run for one binary. It does what a run with only that binary does after reading,
// so the outputs of both are equal.
type branch struct {
	*pairing.Subject
	name string
	run  *run
	// view is nil if the branch needs a copy of the map.
	view *symbolmap.Addresses
	err  error
}

// planBranches gives each subject an output of its own. Names are compared as by a file system that ignores case.
func (r *run) planBranches(subjects []*pairing.Subject) (branches []*branch) {
	output := pattern(r.OutputEach)
	identities, rivals := make([]string, len(subjects)), map[string]int{}
	for i, s := range subjects {
		branches = append(branches, &branch{Subject: s, name: nameOf(s), err: s.Err})
		// One that fails counts too, or its namesake would take the place of its old output.
		if !branches[i].unsuited() {
			identities[i] = identityOf(s)
			rivals[strings.ToLower(output.fill(branches[i].name, identities[i]))]++
		}
	}
	taken := r.newClaims()
	for i, b := range branches {
		if b.err != nil {
			continue
		}
		name, plain := b.name, output.fill(b.name, identities[i])
		contested := rivals[strings.ToLower(plain)] > 1
		if contested {
			name += "-" + identities[i]
		}
		b.run = r.branchOff(b.Files, func(path string) string { return pattern(path).fill(name, identities[i]) })
		for _, warning := range b.Warnings {
			b.run.log.warnings.Add(warning)
		}
		if contested {
			b.run.env(nil, "").Warnf("renamed-output", 1, "several builds would be written to %s, so each has its build id added to its name; put %s in --output-each", plain, buildIDField)
		}
		b.err = taken.claim(r, b.run)
	}
	return branches
}

// branchOff returns a run that goes on from r with other binaries and outputs.
func (r *run) branchOff(binaries []string, fill func(string) string) *run {
	child := &run{Job: r.Job, catalog: r.catalog, compiler: r.compiler, inputs: r.inputs, undecided: r.undecided}
	child.Binaries, child.Output, child.OutputEach = binaries, fill(r.OutputEach), ""
	// The run has said these, and better: another build may have an output of its own.
	child.log.muted = []string{"other-build", "debug-directory-missing"}
	child.log.Read, child.outputs.kept = r.log.Read, r.outputs.kept
	if r.Report != "" {
		child.outputs.add(r.Report, reportOutput)
	}
	child.outputs.add(child.Output, mainOutput)
	child.own = func(c *choice) *choice {
		if c == nil || c.Name == symbolize.Name {
			return c
		}
		values := maps.Clone(c.values)
		for name, path := range c.files(plugins.WritesFile) {
			values[name] = fill(path)
			child.outputs.add(values[name], furtherOutput)
		}
		return &choice{takingTurns(*c.Plugin, r.turnOf(c.Name)), values}
	}
	child.writer = child.own(r.writer)
	for _, step := range r.steps {
		child.steps = append(child.steps, child.own(step))
	}
	return child
}

func (r *run) turnOf(plugin string) *sync.Mutex {
	turn, _ := r.turns.LoadOrStore(plugin, new(sync.Mutex))
	return turn.(*sync.Mutex)
}

// takingTurns serves the contract, which does not ask a plugin to take several calls at once.
func takingTurns(p plugins.Plugin, turn *sync.Mutex) *plugins.Plugin {
	inner := p
	p.Transform = func(ctx context.Context, env *plugins.Env, m *symbolmap.Map) error {
		turn.Lock()
		defer turn.Unlock()
		return inner.Transform(ctx, env, m)
	}
	p.Write = func(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
		turn.Lock()
		defer turn.Unlock()
		return inner.Write(ctx, env, m, w)
	}
	return &p
}

func (b *branch) convert(ctx context.Context, whole *symbolmap.Map) (err error) {
	r, m := b.run, &symbolmap.Map{}
	if b.view != nil {
		m.Addresses, m.Provenance.Omitted = *b.view, whole.Provenance.Omitted
		for source := range whole.Provenance.Sources() {
			m.Provenance.Add(source)
		}
	} else if m, err = mapcodec.Clone(whole); err != nil {
		return err
	} else if err := r.finalize(m, r.sourceOf(0)); err != nil {
		return err
	}
	if r.locator, err = locate.New(r.places(), r.env(nil, "")); err != nil {
		return err
	}
	if r.writer == nil {
		if r.writer, err = r.chooseWriter(r.partsToWrite(m)); err != nil {
			return err
		}
		r.writer = r.own(r.writer)
	}
	if err := r.convert(ctx, m); err != nil {
		return err
	}
	return r.flushFurther()
}

// unsuited reports whether a failure says only that the binary, which the user never named, is none to make a profile for:
// every recording has the system's libraries, and programs with a sample or two.
func (b *branch) unsuited() bool {
	if b.err == nil || b.Given || errors.Is(b.err, parallel.ErrInternal) {
		return false
	}
	return errors.Is(b.err, pairing.ErrOfTheSystem) || b.InPlace && !b.HasDWARF || b.HasDWARF && symbolize.GivesNothing(b.err)
}
