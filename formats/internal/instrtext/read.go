package instrtext

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/profconv/profconv/formats/internal/instrtarget"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// parser keeps its first error, and then acts as if the text had ended.
type parser struct {
	lines    *textio.Scanner
	counters *symbolmap.Counters
	// line is the next one that means something, or empty at the end.
	line []byte
	// within names what is being read, for errors.
	within string
	seams  seamFinder
	sites  instrtarget.Sites
	err    error
}

func read(ctx context.Context, env *plugins.Env, input plugins.Input, r io.Reader) (*symbolmap.Map, error) {
	m := &symbolmap.Map{}
	p := &parser{lines: textio.NewScanner(r), counters: &m.Counters}
	for p.advance(); len(p.line) > 0; {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		p.readFlags()
		if len(p.line) > 0 {
			p.readFunction()
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	if name := p.seams.frontEnd; name != "" && m.Counters.Kind&symbolmap.IRLevel != 0 {
		env.Warnf("front-end-joined", 1, "%s is marked as IR counters, but from %s on it looks like front-end counters, which a compiler would ignore; "+
			"if files were joined, give each as an input of its own", input.Name, textio.Excerpt(name))
	}
	p.sites.Report(env)
	instrprof.InferVersion(&m.Counters)
	return m, nil
}

func (p *parser) advance() {
	for p.err == nil && p.lines.Scan() {
		p.line = p.lines.Line()
		if !bytes.HasPrefix(textio.SkipBlanks(p.line), []byte("#")) {
			return
		}
		if string(p.line) == entryOnlyComment {
			p.counters.Kind |= symbolmap.EntryOnly
		}
	}
	if p.line = nil; p.err == nil {
		p.err = p.lines.Err()
	}
}

func (p *parser) expected(what string) {
	switch {
	case p.err != nil:
	case len(p.line) == 0:
		p.err = fmt.Errorf("it is cut short: it ends before %s of %s; copy or write it again", what, p.within)
	default:
		p.err = p.lines.Errorf("expected %s of %s, but found %s; mend that line, or the number of items before it", what, p.within, textio.Excerpt(p.line))
	}
	p.line = nil
}

// number reads a line with a number up to limit. Base 0 allows prefixes such as 0x.
func (p *parser) number(what string, base int, limit uint64) uint64 {
	n, err := strconv.ParseUint(string(textio.SkipBlanks(p.line)), base, 64)
	if err != nil || n > limit {
		p.expected(what)
		return 0
	}
	p.advance()
	return n
}

// times reads a number, and then calls read that often or until an error.
func (p *parser) times(what string, read func()) {
	for n := p.number(what, 10, math.MaxUint64); n > 0 && p.err == nil; n-- {
		read()
	}
}

// readFlags also takes those in the middle of files that were joined with cat, if they agree.
func (p *parser) readFlags() {
	if p.line[0] != ':' {
		return
	}
	kind := p.counters.Kind & symbolmap.EntryOnly
	for len(p.line) > 0 && p.line[0] == ':' {
		p.within = "the header"
		switch line := strings.ToLower(string(p.line)); line {
		case ":fe":
		case ":not_entry_first":
			kind &^= symbolmap.EntryFirst
		case tracesFlag:
			kind |= symbolmap.Temporal
			p.readTraces()
			continue
		default:
			kind |= p.knownFlag(line)
		}
		p.advance()
	}
	if err := p.counters.Kind.Mixes(kind); err != nil && p.err == nil && p.counters.Len() > 0 {
		p.err, p.line = p.lines.Errorf("a second profile starts, which does not mix with the first: %w", err), nil
	}
	p.counters.Kind |= kind
}

func (p *parser) knownFlag(line string) symbolmap.CounterKind {
	for _, flag := range flags {
		if flag.line == line {
			return flag.kind
		}
	}
	p.expected("a flag, such as :ir, :fe or :csir,")
	return 0
}

func (p *parser) readTraces() {
	p.within = "the traces"
	p.advance()
	traces := p.number("the number", 0, math.MaxUint64)
	runs := p.number("the stream size", 0, math.MaxUint64)
	p.counters.OmittedTraces = symbolmap.Add(p.counters.OmittedTraces, runs-min(runs, traces))
	for ; traces > 0 && p.err == nil; traces-- {
		trace := symbolmap.Trace{Weight: p.number("a weight", 0, math.MaxUint64)}
		if len(p.line) == 0 {
			p.expected("the functions")
		}
		for name := range bytes.SplitSeq(p.line, []byte(",")) {
			if name = bytes.TrimSpace(name); len(name) > 0 {
				trace.Functions = append(trace.Functions, p.target(symbolmap.CallTargets, name))
			}
		}
		p.counters.AddTrace(trace)
		p.advance()
	}
}

func (p *parser) readFunction() {
	f := &symbolmap.Function{Name: p.name(p.line)}
	p.within = f.Name
	p.advance()
	f.Hash = p.number("the hash", 0, math.MaxUint64)
	if len(bytes.Trim(p.line, " \t0")) == 0 {
		p.expected("at least one counter")
	}
	p.times("the number of counters", func() { f.Counts = append(f.Counts, p.number("a counter", 10, math.MaxUint64)) })
	// The name of a Swift function starts with a dollar sign too.
	if size, found := bytes.CutPrefix(p.line, []byte("$")); found && isBitmapSize(string(size)) {
		p.line = size
		for n := p.number("the size of the bitmap", 0, math.MaxUint64); n > 0 && p.err == nil; n-- {
			f.Bitmap = append(f.Bitmap, byte(p.number("a byte of the bitmap", 0, math.MaxUint8)))
		}
	}
	if textio.IsDecimal(bytes.TrimSpace(p.line)) {
		for range p.number("the number of kinds of value", 10, uint64(symbolmap.ValueKinds)) {
			p.readSites(f)
		}
	}
	if p.err == nil {
		p.seams.add(f)
		instrprof.DecodePseudo(f)
		p.counters.Add(f)
	}
}

func (p *parser) name(text []byte) string {
	if bytes.IndexByte(text, 0) >= 0 && p.err == nil {
		p.err = p.lines.Errorf("a name holds a NUL byte; copy or write the file again")
	}
	return string(text)
}

func (p *parser) readSites(f *symbolmap.Function) {
	kind := symbolmap.ValueKind(p.number("a kind of value", 10, uint64(symbolmap.ValueKinds-1)))
	if len(f.Sites[kind]) > 0 {
		p.expected("each kind of value only once in the values")
	}
	p.times("the number of sites", func() {
		var site symbolmap.Site
		p.times("the number of values", func() { site = append(site, p.value(kind)) })
		f.Sites[kind] = append(f.Sites[kind], p.sites.Distinct(kind, site))
	})
}

func (p *parser) value(kind symbolmap.ValueKind) (v symbolmap.Value) {
	colon := bytes.LastIndexByte(p.line, ':')
	target := textio.SkipBlanks(p.line[:max(colon, 0)])
	var err, valueErr error
	if v.Count, err = strconv.ParseUint(string(bytes.TrimSpace(p.line[colon+1:])), 10, 64); kind == symbolmap.MemOpSizes {
		v.Value, valueErr = strconv.ParseUint(string(target), 10, 64)
	}
	if len(target) == 0 || err != nil || valueErr != nil {
		p.expected("a VALUE:COUNT")
		return v
	}
	if kind != symbolmap.MemOpSizes && string(target) != unknownTarget {
		v.Value = p.target(kind, target)
	}
	p.advance()
	return v
}

func (p *parser) target(kind symbolmap.ValueKind, text []byte) uint64 {
	name := p.name(text)
	if !symbolmap.IsGUID(name) {
		p.counters.AddTargetName(kind, name)
	}
	return symbolmap.GUID(name)
}
