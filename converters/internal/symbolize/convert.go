package symbolize

import (
	"context"
	"fmt"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/contexts"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// conversion makes the profile of one binary.
type conversion struct {
	env     *plugins.Env
	program *program.Program
	probes  *probe.Table // nil for a profile by lines
	*counts.Recorded
	recording *symbolmap.Addresses
	folded    []program.Folded
}

// convert calls gathered as soon as it needs the recording no more, which may be never.
func convert(ctx context.Context, env *plugins.Env, recording *symbolmap.Addresses, b *pairing.Binary, kind counts.Kind, gathered func(), samples *symbolmap.Samples) error {
	// GCC reads neither probes nor contexts.
	forGCC := env.For.Family == "gcc"
	p, err := program.Open(b.Binary, program.Options{Package: env.Options["dwp"], ForGCC: forGCC})
	if err != nil {
		return err
	}
	defer p.Close()
	var probeFile *objfile.File
	if env.Options.Flag("probes") && !forGCC {
		probeFile = p.ProbeFile()
	}
	if probeFile == nil && !p.Debug.HasDWARF() {
		for _, m := range b.Mappings {
			counts.ReportWhole(env, m.Recorded, kind, counts.NoDebugInfo)
		}
		if p.Code.Format == objfile.COFF {
			return nothingError{fmt.Errorf("%s has no DWARF, and PDB files are not read; compile it with -gdwarf -fdebug-info-for-profiling, and link it with lld-link /debug:dwarf", b.Path)}
		}
		return nothingError{fmt.Errorf("%s has no debug information; build it with -g (and with clang -fdebug-info-for-profiling), or give its debug file with --binary, --debug-file-directory or --debuginfod", b.Path)}
	}
	c := &conversion{env: env, program: p, recording: recording}
	if c.Recorded, err = b.Gather(p, kind); err != nil {
		return err
	}
	if env.Options.Flag(trustOption) {
		c.Trust()
	}
	withContexts, ignoreStacks := false, env.Options.Flag(contexts.IgnoreStacksOption)
	switch {
	case ignoreStacks && kind != counts.BranchStacks:
		c.recording = &symbolmap.Addresses{}
	case ignoreStacks || !kind.HasBranches():
		c.WantStacks(recording)
	case kind != counts.LoneBranches && env.Options.Flag("contexts") && !forGCC:
		withContexts = c.allowContexts(b, c.WantStacks(recording))
	}
	accesses, err := c.readAccesses(ctx, b, probeFile != nil || withContexts)
	if err != nil {
		return err
	}
	// Probes need lines for nothing but the sizes of inlined code.
	p.NamesOnly = probeFile != nil && !(withContexts && env.Options.Flag("preinline"))
	p.Sparse = kind == counts.BranchStacks && probeFile == nil && !withContexts
	if kind.HasBranches() && !withContexts && !ignoreStacks {
		c.DropStacks()
		gathered()
	}
	if err := c.load(ctx, probeFile); err != nil {
		return err
	}
	defer c.Report(env)
	if err := b.CheckFit(env, c.Recorded); err != nil {
		return err
	}
	if ignoreStacks {
		c.DropPrologues(c.recording)
	}
	if err := c.checkDescribed(); err != nil {
		return err
	}
	if !kind.HasBranches() {
		if err := c.estimate(ctx); err != nil {
			return err
		}
	}
	samples.Probes, samples.FlowSensitive = c.probes != nil, p.FlowSensitive
	switch {
	case withContexts:
		var used contexts.Used
		used, err = contexts.Generate(ctx, env, p, c.probes, c.StackRuns(c.recording), samples)
		c.Tallies.Ranges.KeepOnly(used.Ranges)
		c.Tallies.Branches.KeepOnly(used.Branches)
	case c.probes != nil:
		err = c.countProbes(ctx, samples)
	default:
		err = c.countLines(ctx, samples)
	}
	if err != nil {
		return err
	}
	if err := c.countFolded(samples); err != nil {
		return err
	}
	c.countVTables(accesses, samples)
	return c.finish(ctx, samples)
}

func (c *conversion) load(ctx context.Context, probeFile *objfile.File) (err error) {
	p := c.program
	if len(c.Hits) > 0 && c.env.Options.Flag("infer") {
		if err := p.WantCallees(ctx, c.env.Threads()); err != nil {
			return err
		}
	}
	if c.env.Options.Flag("zero-all") || c.env.Options.Flag("symbol-list") {
		p.WantAll()
	}
	err = parallel.Tasks(ctx, c.env.Threads(), func() error { return p.Load(ctx, c.env) }, func() (err error) {
		if probeFile != nil {
			_, err = p.Descriptors()
		}
		return err
	})
	if err != nil {
		return err
	}
	if c.folded, err = p.LoadFolded(ctx, c.env.Threads()); err != nil {
		return err
	}
	if probeFile == nil {
		c.checkStartLines()
		return nil
	}
	if c.env.Options.Flag("symbols") {
		p.AddSymbols()
	}
	c.probes, err = p.LoadProbes(c.env)
	return err
}

func (c *conversion) finish(ctx context.Context, samples *symbolmap.Samples) error {
	if err := dropInitializers(ctx, c.env, samples); err != nil {
		return err
	}
	if samples.Len() == 0 {
		return nothingError{fmt.Errorf("the samples in %s give no function a count; record a longer run", c.program.Code.Path)}
	}
	if c.env.Options.Flag("sum-totals") {
		for root := range samples.Roots() {
			sumTotals(root.Symbol)
		}
	}
	if c.env.Options.Flag("symbol-list") {
		for _, f := range c.program.Functions {
			samples.List(f.Name)
		}
	}
	kind := "lines"
	if c.probes != nil {
		kind = "pseudo probes"
	}
	noun := "function"
	if samples.Contexts {
		noun = "context"
	}
	c.env.Notef("symbolized %s by %s: %s", c.program.Code.Path, kind, textio.Plural(samples.Len(), noun))
	return nil
}
