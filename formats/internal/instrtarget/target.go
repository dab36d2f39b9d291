// Package instrtarget fits counters to the compiler and the version that they are written for.
package instrtarget

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// The releases of LLVM that brought something which the indexed version does not tell.
const (
	loopEntriesLLVM = 20
	shortHashLLVM   = 22
)

// Adapt returns c with the names and hashes that env.For looks for, and warns of what it will not find.
// The version is the one that is written. It leaves c unchanged.
func Adapt(env *plugins.Env, c *symbolmap.Counters, version uint32) (*symbolmap.Counters, error) {
	switch llvm := env.For.LLVM; {
	case compiler.IndexedVersion(env.For) < instrprof.OldestWritten:
		return nil, plugins.Usagef("%s reads only versions below %d, which profconv does not write; use its own llvm-profdata", env.For, instrprof.OldestWritten)
	case llvm != 0 && llvm < loopEntriesLLVM && c.Kind&symbolmap.LoopEntries != 0:
		return nil, fmt.Errorf("%s cannot use counters on loop entries; profile a build without -pgo-instrument-loop-entries", env.For)
	case c.Kind&symbolmap.IRLevel != 0:
		return adaptNames(env, c, version), nil
	}
	return adaptHashes(env, c, version), nil
}

// adaptNames deals with local functions, which are FILE:NAME up to LLVM 17 and FILE;NAME since. Newer releases find both.
func adaptNames(env *plugins.Env, c *symbolmap.Counters, version uint32) *symbolmap.Counters {
	older := map[string]string{}
	for f := range c.Functions() {
		if i := strings.LastIndexByte(f.Name, ';'); i >= 0 {
			older[f.Name] = f.Name[:i] + ":" + f.Name[i+1:]
		}
	}
	// With both spellings there, a newer compiler sees only its own.
	twins := map[string]string{}
	for name, old := range older {
		if len(c.Named(old)) > 0 {
			twins[old] = name
		}
	}
	var renamed map[string]string
	switch {
	case env.For.Family == "" && version < instrprof.WithBitmaps:
		env.Warnf("local-names", uint64(len(older)), "local functions are named FILE;NAME, which compilers before LLVM 18 do not find; %v", nameCompiler)
	case env.For.Family == "" && len(twins) > 0:
		env.Notef("kept both FILE:NAME and FILE;NAME for %s; --for sums the two", textio.Plural(len(twins), "local function"))
	case env.For.Family == "":
	case compiler.FindsSemicolonNames(env.For):
		renamed = twins
	default:
		renamed = older
	}
	if len(renamed) == 0 {
		return c
	}
	env.Notef("renamed %s to the spelling of %s", textio.Plural(len(renamed), "local function"), env.For)
	return changed(env, c, func(*symbolmap.Function) {}, renamed)
}

// adaptHashes deals with clang's front end, which keeps 60 bits of its hashes for version 13 and all 64 below.
func adaptHashes(env *plugins.Env, c *symbolmap.Counters, version uint32) *symbolmap.Counters {
	var long, short uint64
	for f := range c.Functions() {
		switch {
		case isRust(f.Name):
			return c // its hashes are not clang's
		case f.Hash > instrprof.ShortHash:
			long++
		case c.Version >= instrprof.WithShortHash && instrprof.IsDigest(f.Hash):
			short++
		}
	}
	switch {
	case env.For.Family == "rustc":
	case version < instrprof.WithShortHash:
		env.Warnf("front-end-hash", short, "clang %d has cut the hashes of large functions, so a compiler that reads version %d will find most of them out of date; "+
			"profile with the compiler that will use the profile", shortHashLLVM, version)
	case env.For.Family == "":
		env.Warnf("front-end-hash", long, "functions have the long hashes of clang %d and older, which serve llvm-cov but not a build with version %d; "+
			"%v", shortHashLLVM-1, version, nameCompiler)
	case long > 0:
		env.Notef("cut the hashes of %s for %s; for llvm-cov, leave out --for", textio.Plural(long, "function"), env.For)
		return changed(env, c, func(f *symbolmap.Function) { f.Hash &= instrprof.ShortHash }, nil)
	}
	return c
}

func isRust(name string) bool {
	name = name[strings.LastIndexByte(name, ':')+1:]
	const legacyEnd = len("17h0123456789abcdefE")
	if strings.HasPrefix(name, "_ZN") && len(name) > legacyEnd {
		return strings.HasPrefix(name[len(name)-legacyEnd:], "17h") && strings.HasSuffix(name, "E")
	}
	return strings.HasPrefix(name, "_RN") || strings.HasPrefix(name, "_RIN")
}

// changed returns a settled copy of c with each function changed, and then renamed.
func changed(env *plugins.Env, c *symbolmap.Counters, change func(*symbolmap.Function), renamed map[string]string) *symbolmap.Counters {
	var m symbolmap.Map
	out := &m.Counters
	out.Kind, out.Version, out.OmittedTraces = c.Kind, c.Version, c.OmittedTraces
	for f := range c.Functions() {
		f = f.Clone()
		change(f)
		out.Add(f)
	}
	for trace := range c.Traces() {
		out.AddTrace(symbolmap.Trace{Weight: trace.Weight, Functions: slices.Clone(trace.Functions)})
	}
	for _, id := range c.BuildIDs() {
		out.AddBuildID(id)
	}
	for kind := range symbolmap.ValueKinds {
		for _, name := range c.TargetNames(kind) {
			out.AddTargetName(kind, name)
		}
	}
	out.Rename(func(name string) string { return cmp.Or(renamed[name], name) })
	lost := m.Settle().Shapes
	env.Warnf("counter-mismatch", uint64(len(lost)),
		"two compilers gave %s one hash but different counters, so only the heaviest version is kept; merge profiles of one build", textio.Some(lost))
	return out
}

var nameCompiler = plugins.Remedy{Setting: "for", Value: "COMPILER", Text: "add --for with the compiler"}
