package unsymbolized

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/contexts"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func detect(head []byte) bool {
	if detectAutoFDO(head) {
		return false
	}
	lines := textio.FirstLines(head, 4)
	if len(lines) > 0 && isContext([]byte(lines[0])) {
		lines = lines[1:]
	}
	for _, sign := range []string{rangeSign, branchSign} {
		if len(lines) == 0 {
			return false
		}
		switch n, ok := parseCount([]byte(lines[0])); {
		case !ok:
			return false
		case n > 0 && len(lines) > 1:
			_, ok := parseEntry([]byte(lines[1]), sign)
			return ok
		case n > 0:
			return false
		}
		lines = lines[1:]
	}
	return len(lines) == 0 || strings.HasPrefix(lines[0], "[")
}

func isContext(line []byte) bool {
	line = bytes.TrimSpace(line)
	return bytes.HasPrefix(line, []byte("[")) && bytes.HasSuffix(line, []byte("]"))
}

func parseCount(text []byte) (uint64, bool) {
	n, err := strconv.ParseUint(string(bytes.TrimSpace(text)), 10, 64)
	return n, err == nil
}

// entry is a range, a branch, or with no sign an address.
type entry struct{ from, to, count uint64 }

func parseEntry(line []byte, sign string) (e entry, ok bool) {
	ends, count, _ := bytes.Cut(bytes.TrimSpace(line), []byte(":"))
	from, to := ends, ends
	if sign != "" {
		from, to, _ = bytes.Cut(ends, []byte(sign))
	}
	var fromErr, toErr error
	e.from, fromErr = strconv.ParseUint(string(from), 16, 64)
	e.to, toErr = strconv.ParseUint(string(to), 16, 64)
	e.count, ok = parseCount(count)
	return e, ok && fromErr == nil && toErr == nil
}

type reader struct {
	*textio.Scanner
	binary    *symbolmap.Binary
	backwards uint64
	// base is added to every number.
	base uint64
	// groups has the contexts so far. Their numbers are addresses.
	groups []*contexts.Group
}

func read(ctx context.Context, env *plugins.Env, from plugins.Input, input io.Reader) (*symbolmap.Map, error) {
	// What tells the two forms apart comes after the ranges, mostly beyond what Detect sees.
	start := bytes.NewBuffer(make([]byte, 0, min(max(from.Size, 0), 64<<20)))
	kept := &keptError{Reader: input}
	letters := outline(io.TeeReader(kept, start))
	if input = io.MultiReader(start, kept); threeLists().Match(letters) {
		env.Notef("%s has a list of addresses too, so it is read as autofdo-text", from.Name)
		return readAutoFDO(ctx, env, from, input)
	}
	m := &symbolmap.Map{}
	r := reader{Scanner: textio.NewScanner(input)}
	more := r.next()
	origin, withContexts := originOf(env), more && isContext(r.Line())
	var binary *pairing.Binary
	if withContexts || fromFirstSegment(env) {
		var err error
		if binary, err = pairing.Only(ctx, env); err != nil {
			return nil, r.Errorf("it has calling contexts or counts from the first segment, and %w", err)
		}
		origin, r.base = symbolmap.AddressZero, baseOf(env, binary.Binary)
	}
	r.binary = m.Addresses.Binary(symbolmap.BinaryID{Origin: origin})
	// Files that are joined with cat add up.
	for ; more && ctx.Err() == nil; more = r.next() {
		if isContext(r.Line()) != withContexts {
			return nil, r.Errorf("lists with and without a [context] do not mix; keep them in separate files")
		}
		if withContexts {
			if err := r.readHeading(); err != nil {
				return nil, err
			}
		}
		if err := r.readList("ranges", rangeSign, r.addRange); err != nil {
			return nil, err
		}
		if !r.next() {
			return nil, r.cutShort("the number of branches is missing")
		}
		if err := r.readList("branches", branchSign, r.addBranch); err != nil {
			return nil, err
		}
	}
	env.Tally("ranges", "dropped: backwards", r.backwards)
	if err := errors.Join(r.Err(), context.Cause(ctx)); err != nil || !withContexts {
		return m, err
	}
	binary.Mappings = []*pairing.Mapping{{Recorded: r.binary}}
	return symbolizeGroups(ctx, env, binary, r.groups)
}

// keptError gives its error again to a second reader.
type keptError struct {
	io.Reader
	err error
}

func (k *keptError) Read(p []byte) (n int, err error) {
	if k.err == nil {
		n, k.err = k.Reader.Read(p)
	}
	return n, k.err
}

func (r *reader) next() bool {
	for r.Scan() {
		if r.Line()[0] != '#' {
			return true
		}
	}
	return false
}

func (r *reader) cutShort(what string) error {
	if err := r.Err(); err != nil {
		return err
	}
	return fmt.Errorf("it is cut short: %s; copy it again, or make it again", what)
}

// readList starts at the line with the length of the list.
func (r *reader) readList(name, sign string, add func(entry)) error {
	length, ok := parseCount(r.Line())
	if !ok {
		return r.Errorf("%s is not the number of %s; check the number above the lines before it", textio.Excerpt(r.Line()), name)
	}
	for i := range length {
		if !r.next() {
			return r.cutShort(fmt.Sprintf("it has %d of its %d %s", i, length, name))
		}
		e, ok := parseEntry(r.Line(), sign)
		if !ok {
			return r.Errorf("%s is not one of %d %s; write each as %s:COUNT", textio.Excerpt(r.Line()), length, name, strings.Replace("HEX"+sign+"HEX", "HEXHEX", "HEX", 1))
		}
		if e.from, e.to = e.from+r.base, e.to+r.base; e.count > 0 {
			add(e)
		}
	}
	return nil
}

func (r *reader) addRange(e entry) {
	if e.from > e.to {
		r.backwards = symbolmap.Add(r.backwards, e.count)
	} else {
		r.binary.AddRange(symbolmap.Range{First: e.from, Last: e.to}, e.count)
		if last := len(r.groups) - 1; last >= 0 {
			r.groups[last].Ranges = append(r.groups[last].Ranges, counts.Range{First: e.from, Last: e.to, Count: e.count})
		}
	}
}

func (r *reader) addBranch(e entry) {
	if origin := r.binary.ID().Origin; origin == symbolmap.CodePage && int64(e.from) < 0 || origin == symbolmap.AddressZero && e.from == externalAddress {
		e.from = symbolmap.External
	}
	r.binary.AddBranch(symbolmap.Branch{From: e.from, To: e.to}, e.count)
	if last := len(r.groups) - 1; last >= 0 {
		r.groups[last].Branches = append(r.groups[last].Branches, counts.Branch{From: e.from, To: e.to, Count: e.count})
	}
}
