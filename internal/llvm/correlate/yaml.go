package correlate

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// Probe is a function whose counters the debug information describes.
type Probe struct {
	FunctionName  string `json:"function_name"`
	LinkageName   string `json:"linkage_name,omitempty"`
	CFGHash       uint64 `json:"cfg_hash"`
	CounterOffset uint64 `json:"counter_offset"`
	NumCounters   uint32 `json:"num_counters"`
	File          string `json:"file,omitempty"`
	Line          uint64 `json:"line,omitempty"`
}

// Probes lists what the debug information of a file says about counters, and warns of what is incomplete.
func Probes(ctx context.Context, env *plugins.Env, path string) ([]Probe, error) {
	f, err := objfile.Open(withBundle(path).DebugPath)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	result := Result{Path: f.Path}
	var found []probe
	err = parallel.Guard(func() (err error) {
		if found, err = result.readProbes(ctx, env, f, path, true); err == nil && len(found) == 0 {
			err = errors.New("it has no debug information about counters; build with -g -mllvm -profile-correlate=debug-info, and give the unstripped file")
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	result.Warn(env)
	probes := make([]Probe, len(found))
	for i, p := range found {
		var source dwarf.Source
		if p.source != nil {
			source = *p.source
		}
		probes[i] = Probe{p.Name, source.LinkageName, p.Hash, p.Counters, p.NumCounters, source.File, source.Line}
	}
	return probes, nil
}

// WriteYAML prints the probes of a file as llvm-profdata show --debug-info --show-format=yaml does.
func WriteYAML(ctx context.Context, env *plugins.Env, path string, w io.Writer) error {
	probes, err := Probes(ctx, env, path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "---\nProbes:")
	for _, p := range probes {
		fmt.Fprintf(out, "  - Function Name:   %s\n", textio.YAMLScalar(p.FunctionName))
		if p.LinkageName != "" {
			fmt.Fprintf(out, "    Linkage Name:    %s\n", textio.YAMLScalar(p.LinkageName))
		}
		fmt.Fprintf(out, "    CFG Hash:        0x%X\n    Counter Offset:  0x%X\n    Num Counters:    %d\n", p.CFGHash, p.CounterOffset, p.NumCounters)
		if p.File != "" {
			fmt.Fprintf(out, "    File:            %s\n", textio.YAMLScalar(p.File))
		}
		if p.Line != 0 {
			fmt.Fprintf(out, "    Line:            %d\n", p.Line)
		}
	}
	fmt.Fprintln(out, "...")
	return out.Flush()
}
