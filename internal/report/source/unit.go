package source

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/binary/program"
)

// draft is what one unit says of a function, in all its copies.
type draft struct {
	name     string
	start    uint32
	symbol   string
	checksum uint64
	// lines are by line offset, and probes by id.
	lines, probes []sighting
	// anyFile serves a function that has no line.
	anyFile uint32
}

type sighting struct{ offset, file, line uint32 }

func (d *draft) see(at dwarf.Location) {
	s := sighting{program.LineOffset(at.Line, d.start), at.File, at.Line}
	if d.anyFile = at.File; at.Line != 0 && (len(d.lines) == 0 || d.lines[len(d.lines)-1] != s) {
		d.lines = append(d.lines, s)
	}
}

// describe returns the functions of a unit, the inlined ones too.
func (r *reader) describe(unit *dwarf.Unit, functions []*dwarf.Function) (described []named) {
	var drafts, scopes []*draft
	known := map[*dwarf.Declaration]*draft{}
	for _, source := range functions {
		scopes = scopes[:0]
		for _, scope := range source.Scopes {
			d := known[scope.Declaration]
			if d == nil {
				d = &draft{name: program.CanonicalName(scope.Name), start: scope.Line}
				known[scope.Declaration], drafts = d, append(drafts, d)
			}
			if scopes = append(scopes, d); scope.Caller >= 0 {
				caller, call := scopes[scope.Caller], scope.Call
				if caller.see(call); r.probes != nil && call.Line != 0 && program.IsProbe(call.Discriminator) {
					caller.probes = append(caller.probes, sighting{program.ProbeIndex(call.Discriminator), call.File, call.Line})
				}
			}
		}
		// GCC looks up constructors, and what is local to a C++ file, by their symbols.
		if s := r.symbolIn(source.Ranges[0].Range); source.ByGCC && s != nil && strings.HasPrefix(s.Name, "_Z") {
			scopes[0].symbol = program.Stem(s.Name)
		}
		for i := range source.Ranges {
			part := &source.Ranges[i]
			for _, span := range part.Spans {
				scopes[span.Scope].see(span.Location)
			}
			if r.probes != nil {
				r.placeProbes(source, part, scopes)
			}
		}
	}
	files, _ := unit.Files() // a damaged table costs only the names
	for _, d := range drafts {
		if f := d.finish(files, r.samples.Probes); f.Start > 0 && f.File != "" {
			if described = append(described, named{d.name, f}); d.symbol != "" && d.symbol != d.name {
				described = append(described, named{d.symbol, f})
			}
		}
	}
	return described
}

// placeProbes gives a probe the first line of its own function in the code up to the next probe.
// One whose block has no code left gets none.
func (r *reader) placeProbes(source *dwarf.Function, part *dwarf.FunctionRange, scopes []*draft) {
	probes, next := r.probes.In(part.Start, part.End-1), 0
	for _, p := range probes {
		for next < len(probes) && probes[next].Address <= p.Address {
			next++
		}
		end := part.End
		if p.Call {
			end = p.Address + 1
		} else if next < len(probes) {
			end = probes[next].Address
		}
		spans := part.Spans[sort.Search(len(part.Spans), func(i int) bool { return uint64(part.Spans[i].Offset) > p.Address-part.Start })-1:]
		for _, span := range spans {
			if part.Start+uint64(span.Offset) >= end || placeProbe(&r.probes.Frames[p.Frame], p.At.Offset, source, span, scopes) {
				break
			}
		}
	}
}

func placeProbe(frame *probe.Frame, id uint32, source *dwarf.Function, span dwarf.Span, scopes []*draft) (placed bool) {
	for i, at := span.Scope, span.Location; i >= 0; i, at = source.Scopes[i].Caller, source.Scopes[i].Call {
		if d := scopes[i]; d.name == frame.Name {
			if d.checksum = frame.Checksum; at.Line != 0 {
				d.probes = append(d.probes, sighting{id, at.File, at.Line})
			}
			return at.Line != 0
		}
	}
	return false
}

// finish takes the file of the line that follows the start most closely for the function's. Code from
// other files, which a function may include, keeps its own.
func (d *draft) finish(files []string, byProbes bool) *Function {
	name := func(file uint32) string {
		if int(file) < len(files) {
			return files[file]
		}
		return ""
	}
	f := &Function{Name: d.name, File: name(d.anyFile), Start: int(d.start), probes: byProbes, checksum: d.checksum}
	if len(d.lines) > 0 {
		f.File = name(slices.MinFunc(d.lines, func(a, b sighting) int { return cmp.Compare(a.line-d.start, b.line-d.start) }).file)
	}
	for _, s := range d.lines {
		if name(s.file) == f.File {
			f.End = max(f.End, int(s.line))
		}
	}
	seen := d.lines
	if byProbes {
		seen = d.probes
	}
	slices.SortFunc(seen, func(a, b sighting) int {
		if a.offset != b.offset {
			return cmp.Compare(a.offset, b.offset)
		}
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	// The copies of a probe may disagree, and the most decide. A line of the function's own file beats any other.
	votes, best := 0, 0
	for i, s := range seen {
		if votes++; i+1 < len(seen) && seen[i+1] == s {
			continue
		}
		p := place{s.offset, Line{name(s.file), int(s.line)}}
		if !byProbes && p.File == f.File {
			votes += len(seen)
		}
		if last := len(f.places) - 1; last < 0 || f.places[last].offset != s.offset {
			f.places, best = append(f.places, p), votes
		} else if votes > best {
			f.places[last], best = p, votes
		}
		votes = 0
	}
	return f
}
