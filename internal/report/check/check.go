// Package check works out whether a profile will do anything for a binary and a compiler.
package check

import (
	"context"
	"fmt"
	"time"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Profile is a file as a compiler would get it, and what it holds.
type Profile struct {
	// Path is the name to put into flags.
	Path   string
	Format string
	File   []byte
	Map    *symbolmap.Map
	// Compilers are those that the format's plugin names, and Version is what its reader reported.
	Compilers []string
	Version   uint32
	// Pprof is the plugin of that format, which knows how Go reads it.
	Pprof plugins.Plugin
	// MaxAge, if set, is how long before Now its newest recording may have been made.
	MaxAge time.Duration
	Now    time.Time
}

// Verdict is all that a check found.
type Verdict struct {
	Format string `json:"format"`
	// Version is that of a format whose compilers are particular about it.
	Version uint32 `json:"version,omitempty"`
	// Usable says that there are no problems.
	Usable bool `json:"usable"`
	// Compiler is the one that was asked about. Readable says that it reads the file, or without one, that some compiler does.
	Compiler string `json:"compiler,omitempty"`
	Readable bool   `json:"readable"`
	// Flags make that compiler use the profile, or without one, the usual compiler for the format.
	Flags []string `json:"flags"`
	// HotCount is the least of the counts that make up nine tenths of all.
	HotCount      uint64 `json:"hot_count"`
	EnoughSamples bool   `json:"enough_samples"`
	// Match is nil without a binary.
	Match *Match `json:"match,omitempty"`
	// Age is nil unless it was asked for and is known.
	Age *Age `json:"age,omitempty"`

	// Problems make the profile useless, and Warnings weaker. Each says the cause and the remedy.
	Problems []string `json:"problems"`
	Warnings []string `json:"warnings"`
}

func (v *Verdict) problemf(format string, args ...any) {
	v.Problems = append(v.Problems, fmt.Sprintf(format, args...))
}

func (v *Verdict) warnf(format string, args ...any) {
	v.Warnings = append(v.Warnings, fmt.Sprintf(format, args...))
}

// Run checks a profile for env.For and env.Binaries, either of which may be absent. A profile that is of
// no use gives a verdict that says so; an error means that the check could not be made.
func Run(ctx context.Context, env *plugins.Env, p Profile) (*Verdict, error) {
	v := &Verdict{Format: p.Format, Compiler: env.For.String(), Flags: []string{}, Problems: []string{}, Warnings: []string{}}
	provenance := &p.Map.Provenance
	if p.Format == compiler.PprofFormat && (env.For.Family == "" || env.For.Family == "go") {
		var err error
		if p.Map, err = v.goEdges(ctx, p); err != nil {
			return nil, err
		}
	}
	v.checkFormat(p, env.For)
	v.Readable = len(v.Problems) == 0
	if v.Readable {
		v.Flags = flags(p, env.For)
	} else if p.MaxAge > 0 && env.For.Family == "" && len(p.Compilers) == 0 {
		v.Problems = v.Problems[:0] // the formats that know their age are not for compilers, and none was asked about
	}
	if parts := p.Map.Parts() &^ symbolmap.HeapPart; parts == symbolmap.SamplesPart || parts == symbolmap.CountersPart || parts == 0 && hasHeap(p) {
		if v.EnoughSamples = true; parts != 0 {
			v.checkAmount(p.Map)
		}
		if hasHeap(p) {
			v.checkHeapAmount(&p.Map.Heap)
		}
		if len(env.Binaries) > 0 {
			if err := v.checkMatch(ctx, env, p); err != nil {
				return nil, err
			}
		}
	} else if v.Readable {
		v.problemf("it holds no call edge; record with call stacks, as perf record -g and runtime/pprof do")
	}
	if p.MaxAge > 0 {
		v.checkAge(provenance, p.Now, p.MaxAge)
	}
	v.Usable = len(v.Problems) == 0
	return v, nil
}

// A count of n samples is off by about the square root of n, so under leastHotCount a hot block is more than 30% noise.
const (
	amountCutoff  = 900_000
	leastHotCount = 10
)

func (v *Verdict) checkAmount(m *symbolmap.Map) {
	var total uint64
	if m.Parts()&symbolmap.CountersPart != 0 {
		sum := instrprof.Summarize(&m.Counters, []uint64{amountCutoff}, nil)
		total, v.HotCount, v.EnoughSamples = sum.Total, sum.Entries[0].MinCount, sum.Total > 0 // counters are exact
		for f := range m.Counters.Functions() {
			total |= uint64(f.Pseudo)
		}
	} else {
		sum := sampleprof.Summarize(&m.Samples, []uint64{amountCutoff})
		total, v.HotCount = sum.Total, sum.Entries[0].MinCount
		if v.EnoughSamples = v.HotCount >= leastHotCount; !v.EnoughSamples && total > 0 {
			v.warnf("there are too few samples: the counts that make up 90%% of the profile go down to %s, and under %d they are mostly noise; record for longer, or merge more runs",
				textio.Number(v.HotCount), leastHotCount)
		}
	}
	if total == 0 {
		v.problemf("all counts are zero; profile a run that does some work")
	}
}
