// Package perfscript reads the text that perf script prints, and the variants of it that llvm-profgen takes.
//
// The text does not say which fields were chosen, so each line is taken by its shape.
package perfscript

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/recorded/provenance"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const assumeOption = "assume-pid"

// Plugin returns the format "perf-script".
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "perf-script",
		Doc:  "the text of perf script --show-mmap-events",
		Options: append(perfcount.Options(), plugins.Option{
			Name: assumeOption, Kind: plugins.Integer, Doc: "take samples that name no process for those of this one, and use only its mappings",
		}),
		Check:  perfcount.Check,
		Detect: detect,
		Read:   plugins.ReadEach(read),
	}
}

func detect(head []byte) bool {
	// A few lines may come first: a count, the heading of a call stack, or perf's own warnings.
	lines := textio.FirstLines(head, 8)
	if len(lines) == 0 {
		return bytes.HasPrefix(head, []byte("# ========")) && bytes.Contains(head, []byte("# captured on"))
	}
	if len(lines) > 1 && strings.HasPrefix(lines[1], "creator: ") {
		return false // callgrind's heading quotes a command, whose arguments may look like addresses
	}
	return slices.ContainsFunc(lines, func(text string) bool {
		line := []byte(text)
		prefix, branches := cutBranches(line)
		if _, kind, fields := cutRecord(prefix); len(branches) > 0 || isTaskRecord(kind) && newTasks().read(string(kind), string(fields)) {
			return true
		}
		h := parseHeading(prefix)
		return h.timed && h.event != nil || h.padded
	})
}

func isTaskRecord(kind []byte) bool {
	return slices.Contains([]string{"MMAP", "MMAP2", "COMM", "FORK"}, string(kind))
}

func read(ctx context.Context, env *plugins.Env, input plugins.Input, r io.Reader) (*symbolmap.Map, error) {
	const linesPerCheck = 1 << 12
	counted := &fileio.CountingReader{Reader: r}
	p := newParser(env, textio.NewScanner(counted))
	for n := 1; p.lines.ScanAny(); n++ {
		if n%linesPerCheck == 0 {
			if env.Progress(counted.Count, uint64(input.Size)); ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
		}
		if err := p.readLine(p.lines.Line()); err != nil {
			return nil, err
		}
	}
	if err := p.lines.Err(); err != nil {
		return nil, err
	}
	m, err := p.finish(ctx)
	if err != nil {
		return nil, err
	}
	provenance.Note(m, cmp.Or(p.recorded.reference, p.recorded.captured))
	pairing.WarnOfRebuilds(ctx, env, input, &m.Addresses, p.tasks.processes.Inodes())
	return m, nil
}
