package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/output"
	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/internal/report/check"
	"github.com/profconv/profconv/internal/report/inspect"
	"github.com/profconv/profconv/internal/report/page"
	"github.com/profconv/profconv/internal/report/source"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// sourceFlags say where the files are that a binary names.
type sourceFlags struct {
	root    string
	renames []string
}

func (s *sourceFlags) declare(flags *pflag.FlagSet, rootUsage string) {
	flags.StringVar(&s.root, "source-root", "", rootUsage)
	flags.StringArrayVar(&s.renames, "source-map", nil, "rename the start of source paths, as `OLD=NEW`; repeatable")
}

// tree refuses the flags where they would do nothing.
func (s *sourceFlags) tree(used bool, needed string) (*source.Tree, error) {
	if !used && (s.root != "" || s.renames != nil) {
		return nil, plugins.Usagef("--source-root and --source-map need %s", needed)
	}
	return source.NewTree(s.root, s.renames)
}

// locate adds files, lines and source text to the view of a function.
func (s *showFlags) locate(ctx context.Context, view *inspect.View, m *symbolmap.Map, h *history.History, tree *source.Tree) error {
	if len(s.job.Job.Binaries)+len(s.sources.renames) == 0 && !tree.HasRoot() && h.Recording == nil {
		return nil // a profile alone, which may name any file, has none read
	}
	env, err := s.job.BinaryEnv()
	if err != nil {
		return err
	}
	index, err := source.Open(ctx, &env.Env, m, h)
	if err != nil {
		return err
	}
	var match *check.Match
	if !index.Own && len(env.Binaries) > 0 && m.Samples.Len() > 0 && !m.Samples.NoLines {
		match, _ = check.MatchOf(ctx, history.Muted(&env.Env), m) // a binary that cannot be compared gives no lines either
	}
	view.Locate(index, tree, match)
	return s.job.PrintWarnings(&env.Warnings)
}

func (d *diffFlags) checkOutput(inputs []string) error {
	switch ending := strings.ToLower(filepath.Ext(d.output)); {
	case d.output == "":
		return nil
	case d.output == "-" && d.view.asJSON:
		return plugins.Usagef("the page and the JSON cannot both go to standard output; give -o a file")
	case d.output != "-" && ending != ".html" && ending != ".htm":
		return plugins.Usagef("diff writes a page to -o; give a name that ends in .html, or - for standard output")
	}
	return output.Check("the output", d.output, output.Reads{Inputs: inputs, Binaries: d.job.Job.Binaries}.Occupant(d.output))
}

// writePage is a job of its own, so that the page is an output like any other. Its input is what is already read.
func (d *diffFlags) writePage(ctx context.Context, sources *source.Tree, profiles []page.Profile) error {
	options := page.Options{Title: "Difference", Sources: sources, Nodes: page.DefaultNodes, AfterInlining: d.afterInlining}
	compared := plugins.Plugin{
		Name: history.Viewer, Holds: symbolmap.AllParts(),
		Read: func(context.Context, *plugins.Env, []plugins.Input) (*symbolmap.Map, error) {
			return profiles[1].Map, nil
		},
		Write: func(ctx context.Context, env *plugins.Env, _ *symbolmap.Map, w io.Writer) error {
			return page.Write(ctx, env, w, options, profiles...)
		},
	}
	given := d.job.Job
	job := converters.Job{
		Plugins: []plugins.Plugin{compared}, From: compared.Name, To: compared.Name,
		Inputs: runner.PlainInputs([]string{"-"}), Stdin: strings.NewReader("-"), Output: d.output, Stdout: os.Stdout,
		Binaries: given.Binaries, DebugDirectories: given.DebugDirectories, Debuginfod: given.Debuginfod,
		Jobs: given.Jobs, Strict: given.Strict, Allow: given.Allow,
	}
	for _, input := range slices.Concat(profiles[0].History.Inputs, profiles[1].History.Inputs) {
		job.Keep = append(job.Keep, input.Name)
	}
	result, err := converters.Run(ctx, job)
	if result.Read = nil; result.Written != nil {
		result.Written.Functions = 0
	}
	d.job.PrintSummary(result, d.job.Quiet || err != nil)
	return err
}
