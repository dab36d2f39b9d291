// Package pprof reads and writes the profiles of the pprof tool, which are also what go build -pgo takes.
package pprof

import (
	"context"
	"io"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	typeOption     = "sample-type"
	contextsOption = "contexts"
	goFamily       = "go"
)

// Plugin returns the format.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "pprof",
		Doc:  "the profiles of Go, gperftools and perf_to_profile; for go tool pprof, or with --for go for go build -pgo",
		Options: []plugins.Option{
			{Name: typeOption, Kind: plugins.Text, Use: plugins.ChoosesEvent, Doc: "the sample type to read, by name or index; by default the one that measures the CPU"},
			{Name: contextsOption, Doc: "keep whole call stacks as calling contexts, when reading by lines"},
			{Name: periodsOption, Default: "true", Doc: "weigh counts of samples by their periods; else each sample weighs 1"},
			{Name: goEdgesOption, Doc: "read only the calls that go build -pgo takes, and refuse what it refuses"},
		},
		Detect: detect,
		Read:   readAll,
		Write: func(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
			return write(ctx, env, m, w, env.For.Family == goFamily)
		},
		Holds:      symbolmap.SamplesPart | symbolmap.AddressesPart | symbolmap.HeapPart,
		Symbolizes: true,
		Extensions: []string{".pprof", ".pb.gz"},
		Compilers:  []string{goFamily},
	}
}

// ForGo returns the writer that an output such as default.pgo chooses.
func ForGo() plugins.Plugin {
	return plugins.Plugin{
		Name: "go-pgo",
		Doc:  "pprof for go build -pgo, as --for go writes it",
		Write: func(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
			return write(ctx, env, m, w, true)
		},
		Holds:      symbolmap.SamplesPart | symbolmap.AddressesPart,
		Symbolizes: true,
		Extensions: []string{".pgo"},
		Compilers:  []string{goFamily},
	}
}
