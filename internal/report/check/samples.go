package check

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/locate"
	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/refresh"
	"github.com/profconv/profconv/internal/report/overlap"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Refresh is what the step refresh would make of a profile.
type Refresh struct {
	// Share is the weight that it would carry over.
	Share float64 `json:"share"`
	// Command is for a POSIX shell.
	Command string `json:"command"`
	// Changes are those of each function, and Renames the new names.
	Changes []refresh.Change `json:"-"`
	Renames []refresh.Rename `json:"-"`
}

// leastRecovery is the share of the weight for which a refresh is worth telling of.
const leastRecovery = 0.001

func (v *Verdict) matchSamples(ctx context.Context, env *plugins.Env, p Profile) error {
	// A compiler keeps the unique suffix only if the sample profile has such names, and Go's names are full of dots.
	options := refresh.Options{CutSuffixes: p.Format != compiler.PprofFormat && (p.Format == compiler.AFDOFormat || !hasUniqueNames(p))}
	for _, path := range env.Binaries {
		found, err := locate.WithDebugFile(ctx, env, path)
		if err != nil {
			return err
		}
		// A debug file that is given beside its binary is read with that.
		options.New = slices.DeleteFunc(options.New, func(b plugins.Binary) bool { return b.Path == found.DebugPath })
		if !slices.ContainsFunc(options.New, func(b plugins.Binary) bool { return b.DebugPath == path }) {
			options.New = append(options.New, found)
		}
	}
	samples := &p.Map.Samples
	r, err := refresh.New(ctx, env, samples, options)
	if err != nil {
		return err
	}
	if len(r.New.Functions) == 0 {
		return errNoNames(env)
	}
	result, err := r.Run(ctx)
	if err != nil {
		return err
	}
	// Without the flag that says so, a compiler hashes a name after it has cut the suffix.
	hashed, missed := options.CutSuffixes && hasFlag(p, sampleprof.NamesSection, sampleprof.NamesMD5), false
	landing := r.Landing(result.Samples, func(name string, f *outline.Function) bool {
		hidden := hashed && strings.Contains(f.Name, names.UniqueSuffix) && symbolmap.GUID(name) == symbolmap.GUID(f.Name)
		missed = missed || hidden
		return hidden
	})
	v.Match = newMatch(landing.Landed, landing.Stale, landing.Missing)
	switch v.Match.By = "names"; {
	case samples.Probes && r.New.HasProbes:
		v.Match.By = "checksums"
	case samples.Probes:
		v.problemf("the profile is probe-based and the binary has no pseudo probes; build with -fpseudo-probe-for-profiling")
		return nil
	case r.New.Described:
		v.Match.By = "lines"
	default:
		v.warnf(noDebugInformation)
	}
	if !samples.Probes && r.New.HasProbes {
		v.warnf("the binary has pseudo probes and the profile is line-based; build without -fpseudo-probe-for-profiling, or profile this build")
	}
	if missed {
		v.warnf("the file does not say that its hashed names have unique suffixes, so clang will miss the static functions; convert it, which sets that flag")
	}
	carried := result.Counts
	if p.Format == compiler.PprofFormat && result.Calls.Total() > 0 {
		carried = result.Calls
	}
	share := overlap.Share(carried.Total()-carried[refresh.Dropped], carried.Total())
	if r.New.Described && share >= v.Match.Share+leastRecovery && carried[refresh.Moved]|carried[refresh.Renamed] != 0 {
		v.Match.Refresh = &Refresh{share, refreshCommand(env, p, options.New), result.Changes, result.Renames}
	}
	v.judgeMatch()
	return nil
}

// refreshCommand writes beside the profile, in its format.
func refreshCommand(env *plugins.Env, p Profile, binaries []plugins.Binary) string {
	input, output := p.Path, filepath.Join(filepath.Dir(p.Path), "refreshed-"+filepath.Base(p.Path))
	if input == "-" {
		output = "refreshed.prof"
	} else if strings.HasPrefix(input, "-") || strings.HasPrefix(input, "@") {
		input = "./" + input
	}
	words := []string{"profconv", "convert", input}
	for _, b := range binaries {
		spec := "refresh:new=" + harness.Escape(b.Path)
		if len(binaries) > 1 {
			spec += ",keep-missing"
		}
		if words = append(words, "--step", spec); b.DebugPath != b.Path && slices.Contains(env.Binaries, b.DebugPath) && p.Format != compiler.PprofFormat {
			words = append(words, "--binary", b.DebugPath)
		}
	}
	switch {
	case env.For.Family != "":
		words = append(words, "--for", env.For.String())
	case p.Format == compiler.PprofFormat:
		words = append(words, "--for", "go")
	case p.Format == compiler.AFDOFormat && p.Version < 10:
		words = append(words, "--to", fmt.Sprintf("%s:version=%d", p.Format, p.Version))
	default:
		words = append(words, "--to", p.Format)
	}
	return textio.ShellCommand(append(words, "-o", output))
}
