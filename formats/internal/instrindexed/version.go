package instrindexed

import (
	"strings"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// extras counts what not every version holds.
type extras struct{ bitmaps, vtables, traces, semicolons, uniform uint64 }

func countExtras(c *symbolmap.Counters) (e extras) {
	for f := range c.Functions() {
		if len(f.Bitmap) > 0 {
			e.bitmaps++
		}
		if len(f.Uniform) > 0 {
			e.uniform++
		}
		if len(f.Sites[symbolmap.VTables]) > 0 {
			e.vtables++
		}
		if strings.Contains(f.Name, ";") {
			e.semicolons++
		}
	}
	for range c.Traces() {
		e.traces++
	}
	return e
}

// producerVersion returns the version that the compiler behind the data is sure to read.
func producerVersion(c *symbolmap.Counters, e extras) uint32 {
	version := max(c.Version, instrprof.OldestWritten)
	switch {
	case e.uniform > 0:
		version = max(version, instrprof.WithUniformity)
	case e.vtables > 0, c.Kind&symbolmap.LoopEntries != 0, e.bitmaps > 0 && c.Version != instrprof.WithBitmaps:
		version = max(version, instrprof.WithVTables)
	case e.semicolons > 0:
		version = max(version, instrprof.WithBitmaps)
	case c.Kind&symbolmap.Temporal != 0:
		version = max(version, instrprof.WithTraces)
	}
	return min(version, instrprof.NewestIndexed)
}

// chooseVersion also reports what the version cannot hold.
func chooseVersion(env *plugins.Env, c *symbolmap.Counters, hasHeap bool) (uint32, error) {
	e := countExtras(c)
	producer := producerVersion(c, e)
	version, reason := producer, "which the compiler that produced the data reads"
	if hasHeap && version < instrprof.WithVTables {
		version, reason = instrprof.WithVTables, "which clang reads since 19"
	}
	if env.For.Family != "" {
		version, reason = compiler.IndexedVersion(env.For), "for "+env.For.String()
	}
	if env.Options.Has("version") {
		asked := uint32(env.Options.Integer("version"))
		if !compiler.ReadsIndexed(env.For, asked) {
			return 0, plugins.Usagef("%s reads versions up to %d, not %d; leave out version=", env.For, version, asked)
		}
		version, reason = asked, "as asked"
	}
	if hasHeap && version < instrprof.WithMemProf {
		return 0, plugins.Usagef("version %d cannot hold a heap profile; leave out version=", version)
	}
	env.Notef("indexed version %d, %s", version, reason)

	lose := func(code, what string, n uint64, since uint32) {
		if version < since {
			env.Warnf(code, n, "version %d cannot hold %s, so they are left out; version %d can", version, what, since)
		}
	}
	lose("bitmaps-dropped", "MC/DC bitmaps", e.bitmaps, instrprof.WithBitmaps)
	lose("vtables-dropped", "the values of vtables", e.vtables, instrprof.WithVTables)
	lose("uniform-counters", "the uniformity bits of GPU code", e.uniform, instrprof.WithUniformity)
	lose("traces-dropped", "temporal traces", e.traces, instrprof.WithTraces)
	// No compiler reads the ids, so their loss is no fault in a version that suits the producer.
	if ids := len(c.BuildIDs()); version < producer {
		lose("build-ids-dropped", "build ids", uint64(ids), instrprof.WithBuildIDs)
	} else if ids > 0 && version < instrprof.WithBuildIDs {
		env.Notef("left out %s, which version %d cannot hold; version %d can", textio.Plural(ids, "build id"), version, instrprof.WithBuildIDs)
	}
	if version >= instrprof.WithBitmaps && (version == instrprof.WithBitmaps) != (producer == instrprof.WithBitmaps) {
		env.Warnf("bitmaps-differ", e.bitmaps, "the bits of MC/DC bitmaps changed their meaning in version %d, so llvm-cov will misread these; write version %d",
			instrprof.WithVTables, producer)
	}
	if version < instrprof.WithVTables && c.Kind&symbolmap.LoopEntries != 0 && env.For.Family == "" {
		env.Warnf("loop-entries", 1, "compilers before LLVM 20 refuse counters on loop entries in any version; profile a build without -pgo-instrument-loop-entries")
	}
	return version, nil
}
