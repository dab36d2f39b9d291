package steps

import (
	"context"
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/binary/locate"
	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/refresh"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func refreshStep() plugins.Plugin {
	return plugins.Plugin{
		Name: "refresh", Doc: "carry a sample profile over to another build of the program",
		Options: []plugins.Option{
			{Name: "new", Kind: plugins.Text, Use: plugins.ReadsFile, Doc: "the binary to carry it to"},
			{Name: "old", Kind: plugins.Text, Use: plugins.ReadsFile, Doc: "the binary that was profiled, which makes it more exact"},
			{Name: "keep-missing", Doc: "keep the functions that the new binary lacks, such as those of libraries"},
			{Name: "reshape", Default: "true", Doc: "follow the inlining of the new binary, and give new code the count of its basic block"},
		},
		Check: func(env *plugins.Env, _ plugins.Role) error {
			if env.Options["new"] == "" {
				return plugins.Usagef("give new=BINARY, the build to carry the profile to")
			}
			return nil
		},
		Needs: symbolmap.SamplesPart, KeepsVersions: true, Transform: refreshSamples,
	}
}

func refreshSamples(ctx context.Context, env *plugins.Env, m *symbolmap.Map) (err error) {
	newPath, oldPath := env.Options["new"], env.Options["old"]
	options := refresh.Options{KeepMissing: env.Options.Flag("keep-missing"), Reshape: env.Options.Flag("reshape")}
	if options.New, err = withDebugFile(ctx, env, newPath); err != nil {
		return err
	}
	if options.Old, err = withDebugFile(ctx, env, oldPath); err != nil {
		return err
	}
	r, err := refresh.New(ctx, env, &m.Samples, options)
	if err != nil {
		return err
	}
	if err := errors.Join(checkOutline(newPath, r.New, m.Samples.Probes), checkOutline(oldPath, r.Old(), m.Samples.Probes)); err != nil {
		return err
	}
	result, err := r.Run(ctx)
	if err != nil {
		return err
	}
	if total := result.Weight.Total(); result.Samples.Len() == 0 || total > 0 && result.Weight[refresh.Dropped] == total {
		return fmt.Errorf("nothing of the profile is found in %s; check that it is a build of the profiled program", newPath)
	}
	m.Samples = *result.Samples
	return reportRefresh(env, result, r.New.Go)
}

// withDebugFile finds the debug file of a binary that the run was not given: beside it, or by its build id where the run may look.
func withDebugFile(ctx context.Context, env *plugins.Env, path string) ([]plugins.Binary, error) {
	if path == "" {
		return nil, nil
	}
	found, err := locate.WithDebugFile(ctx, env, path)
	return []plugins.Binary{found}, err
}

func checkOutline(path string, build *outline.Build, probes bool) error {
	switch {
	case build == nil:
		return nil
	case probes && !build.HasProbes:
		return fmt.Errorf("the profile is probe-based and %s has no pseudo probes; build it with -fpseudo-probe-for-profiling", path)
	case probes && !build.Described:
		return fmt.Errorf("%s has no symbol table, without which its pseudo probes cannot be placed; give the unstripped binary", path)
	case !build.Described:
		return fmt.Errorf("%s has no debug information; give a linked build with -g (and with clang -fdebug-info-for-profiling), or its debug file with --debug-file-directory", path)
	}
	return nil
}

// A refresh that drops more than one part in so many deserves a warning.
const tolerableLoss = 10

func reportRefresh(env *plugins.Env, result *refresh.Result, forGo bool) error {
	total, headline, noun := result.Weight.Total(), result.Weight, "weight"
	if forGo && result.Calls.Total() > 0 {
		headline, noun = result.Calls, "calls' weight" // Go reads nothing else
	}
	percent := func(o refresh.Outcome) string { return textio.Percent(headline[o], headline.Total()) }
	env.Notef("refresh: of the %s, %s is unchanged, %s moved, %s renamed and %s dropped",
		noun, percent(refresh.Unchanged), percent(refresh.Moved), percent(refresh.Renamed), percent(refresh.Dropped))
	for o := refresh.Unchanged; o <= refresh.Dropped; o++ {
		env.Tally("weight", o.String(), result.Weight[o])
		env.Tally("calls", o.String(), result.Calls[o])
	}
	if len(result.Renames) > 0 {
		env.Notef("refresh: renamed %s; --report lists them", textio.Plural(len(result.Renames), "function"))
	}
	if result.Outlined+result.Inlined+result.Filled > 0 || result.Pruned > 0 {
		env.Notef("refresh: then, to fit the new code, inlined %s, outlined %s, estimated %s, and removed the %s of the weight that is optimized away",
			textio.Plural(result.Inlined, "call"), textio.Number(result.Outlined), textio.Plural(result.Filled, "count"), textio.Percent(result.Pruned, total))
	}
	var err error
	for _, rename := range result.Renames {
		err = errors.Join(err, env.Detail("renames", rename))
	}
	var unaligned []string
	for _, change := range result.Changes {
		if err = errors.Join(err, env.Detail("refreshed", change)); change.Unaligned {
			unaligned = append(unaligned, change.Name)
		}
	}
	if len(unaligned) > 0 {
		env.Notef("refresh: the probes of %s could not be aligned, so they keep the old checksum and count as dropped", textio.Some(unaligned))
	}
	if result.Misfit > total/2 {
		env.Warnf("wrong-old-build", 1, "%s of the weight does not fit %s, and is aligned without it; give the build that was profiled as old=",
			textio.Percent(result.Misfit, total), env.Options["old"])
	}
	if headline[refresh.Dropped] > headline.Total()/tolerableLoss {
		env.Warnf("refresh-dropped", 1, "%s of the weight has no place in %s; profile that build soon, or add keep-missing if the profile covers other binaries too",
			percent(refresh.Dropped), env.Options["new"])
	}
	return err
}
