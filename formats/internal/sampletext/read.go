package sampletext

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// reader builds each frame apart and merges it when it ends, as only then is its checksum known.
type reader struct {
	samples *symbolmap.Samples
	// names has the recent ones, and joined those of the others that look like two lines.
	names  sample.Interner
	joined []string
	// open holds the function being read, then the frames inlined in it down to the current line.
	open []frame
	// spare are symbols for the frames at each depth.
	spare []*symbolmap.Symbol
	flats uint64
	// unchecked counts the functions that had no checksum line.
	unchecked uint64
}

type frame struct {
	read, into *symbolmap.Symbol
	// checked says that the frame has had its checksum line.
	checked bool
}

func read(ctx context.Context, env *plugins.Env, _ plugins.Input, in io.Reader) (*symbolmap.Map, error) {
	m := &symbolmap.Map{}
	r := reader{samples: &m.Samples}
	lines := textio.NewScanner(in)
	for n := 0; lines.Scan(); n++ {
		if n%(1<<16) == 0 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err := r.line(lines.Line()); err != nil {
			return nil, lines.Errorf("%s: %w", textio.Excerpt(lines.Line()), err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	r.closeTo(0)
	r.warnOfJoinedLines(env)
	env.Warnf("flat-mark-dropped", r.flats, "the mark %s is left out, and the functions that had it are kept", flatWord)
	if m.Samples.Probes {
		env.Warnf("checksum-missing", r.unchecked,
			"functions of a probe-based profile have no checksum, so a compiler ignores them; check that the file is whole and holds one profile")
	}
	return m, nil
}

// twoLines matches the name that comes of a count with the header of a function right after it.
var twoLines = textio.Pattern(`(^|:)\d.*:\d+$|:\d+(:\d|\[)`)

// recentNames fit the processor's cache. Among more, finding a name costs several times as much as another copy.
const recentNames = 1 << 15

func (r *reader) forgetNames() {
	for _, name := range r.names.Names() {
		if strings.Contains(name, ":") && twoLines().MatchString(name) {
			r.joined = append(r.joined, name)
		}
	}
	r.names.Forget()
}

// warnOfJoinedLines notices a file that was joined to one without a last line end, which is still sound text.
func (r *reader) warnOfJoinedLines(env *plugins.Env) {
	r.forgetNames()
	slices.Sort(r.joined)
	names := slices.Compact(r.joined)
	for i, name := range names {
		names[i] = textio.Excerpt(name)
	}
	env.Warnf("unread-data", uint64(len(names)), "the name %s looks like two lines run together; end each file with a line break before joining them", textio.Some(names))
}

func (r *reader) line(line []byte) error {
	if len(r.names.Names()) >= recentNames {
		r.forgetNames()
	}
	text := textio.SkipBlanks(line)
	depth := len(line) - len(text)
	switch {
	case text[0] == '#':
		return nil
	case bytes.IndexByte(line, 0) >= 0:
		return errors.New("text cannot hold a NUL byte; copy or write the profile again")
	case depth == 0:
		return r.header(line)
	case bytes.IndexByte(line[:depth], '\t') >= 0:
		return errors.New("a tab does not say how deep the line is; indent by one space for each level")
	case len(r.open) == 0:
		return errors.New("it is indented, but no function has begun; start with NAME:TOTAL:HEAD")
	}
	// As in LLVM, a line that is indented too far belongs to the innermost frame.
	r.closeTo(depth)
	current := &r.open[len(r.open)-1]
	if text[0] == '!' {
		return r.metadata(current, text)
	}
	return r.body(current.read, text)
}

func (r *reader) begin(into *symbolmap.Symbol, total, head uint64) {
	if len(r.open) == len(r.spare) {
		r.spare = append(r.spare, &symbolmap.Symbol{})
	}
	read := r.spare[len(r.open)]
	*read = symbolmap.Symbol{Total: total, Head: head}
	r.open = append(r.open, frame{read: read, into: into})
}

func (r *reader) closeTo(depth int) {
	for last := len(r.open) - 1; last >= depth; last-- {
		if last == 0 && !r.open[last].checked {
			r.unchecked++
		}
		r.open[last].into.Merge(r.open[last].read)
		r.open = r.open[:last]
	}
}

func (r *reader) header(line []byte) (err error) {
	name, total, head, ok := parseHeader(line)
	if !ok {
		return errors.New("expected NAME:TOTAL:HEAD with numbers of at most 64 bits; indent the lines of a function's body")
	}
	inContext := name[0] == '['
	if r.samples.Len() > 0 && inContext != r.samples.Contexts {
		return errors.New("functions with and without a [context] do not mix; keep them in separate files")
	}
	var callers []symbolmap.Frame
	if r.samples.Contexts = inContext; inContext {
		if callers, name, err = r.context(name); err != nil {
			return err
		}
	}
	r.closeTo(0)
	r.begin(r.samples.Root(r.names.Intern(name), callers...), total, head)
	return nil
}

func (r *reader) context(text []byte) (callers []symbolmap.Frame, leaf []byte, err error) {
	malformed := errors.New("expected a context such as [main:3 @ caller:1.2 @ leaf]")
	text, closed := bytes.CutSuffix(text[1:], []byte("]"))
	for {
		call, rest, more := bytes.Cut(text, []byte(frameSeparator))
		if !more {
			break
		}
		colon := bytes.LastIndexByte(call, ':')
		at, ok := parsePosition(call[colon+1:])
		if colon <= 0 || !ok {
			return nil, nil, malformed
		}
		callers, text = append(callers, symbolmap.Frame{Name: r.names.Intern(call[:colon]), At: at}), rest
	}
	if !closed || len(text) == 0 {
		return nil, nil, malformed
	}
	return callers, text, nil
}

func (r *reader) metadata(current *frame, text []byte) error {
	if value, found := bytes.CutPrefix(text, []byte(checksumWord)); found {
		checksum, ok := parseNumber(textio.SkipBlanks(value))
		if !ok || current.checked && checksum != current.read.Checksum {
			return errors.New("expected one checksum for each function, a number of at most 64 bits")
		}
		current.read.Checksum, current.checked, r.samples.Probes = checksum, true, true
		return nil
	}
	if value, found := bytes.CutPrefix(text, []byte(attributesWord)); found {
		attributes, ok := parseNumber(textio.SkipBlanks(value))
		if !ok || attributes > math.MaxUint32 {
			return errors.New("expected attributes as a number of at most 32 bits")
		}
		current.read.Attributes |= symbolmap.Attributes(attributes)
		r.samples.PreInlined = r.samples.PreInlined || current.read.Attributes&symbolmap.ShouldBeInlined != 0
		return nil
	}
	if string(text) != flatWord {
		return fmt.Errorf("expected %s, %s or %s; remove the line", checksumWord, attributesWord, flatWord)
	}
	r.flats++
	return nil
}

func (r *reader) body(s *symbolmap.Symbol, text []byte) error {
	place, rest, _ := bytes.Cut(text, []byte(":"))
	at, ok := parsePosition(place)
	if rest = textio.SkipBlanks(rest); !ok || len(rest) == 0 {
		return fmt.Errorf("expected OFFSET[.DISCRIMINATOR]: and a count or an inlined function, with an offset of at most %d", sample.MaxOffset)
	}
	if word, targets := textio.CutWord(rest); textio.IsDecimal(word) {
		return r.counts(s, at, word, targets)
	}
	if list, found := bytes.CutPrefix(rest, []byte(vtablesWord)); found {
		return r.vtables(s, at, textio.SkipBlanks(list))
	}
	name, total, ok := cutCount(rest)
	switch {
	case !ok:
		return errors.New("expected a count, or an inlined function as NAME:TOTAL")
	case len(r.open) > symbolmap.MaxDepth:
		return fmt.Errorf("it is inlined deeper than the limit of %d", symbolmap.MaxDepth)
	}
	r.begin(s.Inline(at, r.names.Intern(name)), total, 0)
	return nil
}

func (r *reader) counts(s *symbolmap.Symbol, at symbolmap.Position, digits, targets []byte) error {
	count, ok := parseNumber(digits)
	if !ok {
		return errors.New("the count does not fit 64 bits")
	}
	s.AddCount(at, count)
	for len(targets) > 0 {
		var name []byte
		if name, count, targets, ok = cutTarget(targets); !ok {
			return errors.New("expected call targets as NAME:COUNT, with counts of at most 64 bits")
		}
		s.AddTarget(at, r.names.Intern(name), count)
	}
	return nil
}

func (r *reader) vtables(s *symbolmap.Symbol, at symbolmap.Position, list []byte) error {
	for len(list) > 0 {
		name, count, rest, ok := cutTarget(list)
		if !ok {
			return errors.New("expected vtables as NAME:COUNT, with counts of at most 64 bits")
		}
		s.AddVTable(at, r.names.Intern(name), count)
		list = rest
	}
	return nil
}
