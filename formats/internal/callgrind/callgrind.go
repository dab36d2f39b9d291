// Package callgrind reads what valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes writes:
// how often each instruction ran, and each call and jump was made. valgrind's callgrind/dump.c defines the format.
package callgrind

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	recipe = "valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes"
	mark   = "# callgrind format"
)

// Plugin returns the format.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name:   "callgrind",
		Doc:    "exact counts, from " + recipe,
		Detect: detect,
		Read:   plugins.ReadEach(read),
	}
}

func detect(head []byte) bool {
	lines := textio.NewScanner(bytes.NewReader(head))
	if lines.Scan() && string(bytes.TrimSpace(lines.Line())) == mark {
		return true
	}
	// Before valgrind 3.13 there was no mark.
	first := textio.FirstLines(head, 32)
	has := func(key string) bool {
		return slices.ContainsFunc(first, func(line string) bool { return strings.HasPrefix(line, key) })
	}
	return has("events: ") && (has("creator: ") || has("positions: ") || has("cmd: "))
}

func read(ctx context.Context, env *plugins.Env, input plugins.Input, r io.Reader) (*symbolmap.Map, error) {
	const linesPerCheck = 1 << 14
	counted := &fileio.CountingReader{Reader: r}
	p := newParser(textio.NewScanner(counted))
	for n := 1; p.lines.Scan(); n++ {
		if n%linesPerCheck == 0 {
			if env.Progress(counted.Count, uint64(input.Size)); ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
		}
		if err := p.readLine(textio.SkipBlanks(p.lines.Line())); err != nil {
			return nil, err
		}
	}
	if err := p.finish(); err != nil {
		return nil, err
	}
	m := p.run.fill(env)
	pairing.WarnOfRebuilds(ctx, env, input, &m.Addresses, nil)
	return m, nil
}
