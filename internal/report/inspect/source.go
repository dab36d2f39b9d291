package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/report/check"
	"github.com/profconv/profconv/internal/report/source"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// Location is where something is in the source, as far as that is known.
type Location struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Source is the text of that line.
	Source string `json:"source,omitempty"`
}

// suffix follows what is printed of a thing.
func (l Location) suffix(withSource bool) string {
	if l.Line == 0 {
		return ""
	}
	text := fmt.Sprintf("  at %s:%d", l.File, l.Line)
	if withSource && l.Source != "" {
		text += "  | " + strings.TrimSpace(l.Source)
	}
	return text
}

// listing is the source of one copy of a function.
type listing struct {
	// remarks say what is missing or doubtful.
	remarks []string
	lines   []listedLine
}

// listedLine is a gap if its number is zero.
type listedLine struct {
	number int
	count  *uint64
	text   string
	calls  []string
}

// longestGap is the most lines without counts that a listing has in a row.
const longestGap = 40

// locator reads each file once.
type locator struct {
	index    *source.Index
	tree     *source.Tree
	texts    map[string][]string
	failures map[string]error
}

// Locate adds files, lines and source text to the function that was asked for. The match may be nil.
func (v *View) Locate(index *source.Index, tree *source.Tree, match *check.Match) {
	l := &locator{index, tree, map[string][]string{}, map[string]error{}}
	if p := v.SampleProfile; p != nil && !slices.Contains(p.Kind, "without lines") {
		for i := range p.Trees {
			t := &p.Trees[i]
			l.locateTree(t)
			t.listing = l.list(index.Find(t.symbol), t.Positions)
			if match == nil {
				continue
			}
			named := func(f check.Unmatched) bool { return f.Name == t.symbol }
			if t.Stale = slices.ContainsFunc(match.Stale, named); t.Stale {
				t.listing.remarks = append(t.listing.remarks, "stale: its code has changed since it was profiled, so counts may stand beside other lines; see profconv check")
			} else if slices.ContainsFunc(match.Missing, named) {
				t.listing.remarks = append(t.listing.remarks, "missing: the binary does not have this function")
			}
		}
	}
	if p := v.InstrumentedProfile; p != nil {
		for i := range p.Versions {
			if f, version := index.Find(p.Versions[i].symbol), &p.Versions[i]; f != nil {
				version.Location, version.listing = l.at(source.Line{File: f.File, Number: f.Start}), l.list(f, nil)
			}
		}
	}
	if p := v.HeapProfile; p != nil {
		for _, site := range p.Sites {
			l.locateFrames(site.Frames)
		}
		for _, context := range p.Largest {
			l.locateFrames(context.Frames)
		}
	}
}

func (l *locator) text(file string) []string {
	if _, known := l.texts[file]; !known {
		l.texts[file], l.failures[file] = l.tree.Lines(file)
	}
	return l.texts[file]
}

func (l *locator) at(line source.Line) Location {
	if line.Number == 0 {
		return Location{}
	}
	at := Location{File: l.tree.Path(line.File), Line: line.Number}
	if text := l.text(line.File); line.Number <= len(text) {
		at.Source = source.Display(text[line.Number-1])
	}
	return at
}

func (l *locator) locateTree(t *Tree) {
	f := l.index.Find(t.symbol)
	if f != nil {
		t.Location = l.at(source.Line{File: f.File, Number: f.Start})
	}
	for i := range t.Positions {
		place := &t.Positions[i]
		place.Location = l.at(f.At(place.position(), t.Checksum))
		for j := range place.Inlined {
			l.locateTree(&place.Inlined[j])
		}
	}
}

func (l *locator) locateFrames(frames []HeapFrame) {
	for i, f := range frames {
		frames[i].Location = l.at(l.index.Find(f.symbol).At(symbolmap.Position{Offset: f.Offset}, 0))
	}
}

// list gives each line the largest of its counts, which is how often it ran.
func (l *locator) list(f *source.Function, places []Place) (list listing) {
	if f == nil {
		return list
	}
	if f.Namesakes {
		list.remarks = append(list.remarks, "several functions have this name; the profile has their sum, and this source fits it best")
	}
	file, text := l.tree.Path(f.File), l.text(f.File)
	if err := l.failures[f.File]; err != nil {
		list.remarks = append(list.remarks, fmt.Sprintf("no source: %s: %v; give --source-root, or --source-map OLD=NEW", file, err))
		return list
	}
	marked := map[int]*listedLine{f.Start: {}, max(f.Start, f.End): {}}
	for _, place := range places {
		if place.File != file {
			continue
		}
		line := cmp.Or(marked[place.Line], &listedLine{})
		if marked[place.Line] = line; place.Count != nil && (line.count == nil || *line.count < *place.Count) {
			line.count = place.Count
		}
		if len(place.Targets) > 0 {
			line.calls = append(line.calls, "calls "+listCounted(place.Targets))
		}
		for _, callee := range place.Inlined {
			line.calls = append(line.calls, "inlined "+callee.Name+" (total "+textio.Number(callee.Total)+")")
		}
	}
	numbers := slices.Sorted(maps.Keys(marked))
	for i, number := range numbers {
		if number > len(text) {
			list.remarks = append(list.remarks, file+" is shorter than the file that was compiled, so its text may not fit the counts")
			break
		}
		first := number
		if i > 0 && (number-numbers[i-1] <= longestGap || places == nil) {
			first = numbers[i-1] + 1
		} else if i > 0 {
			list.lines = append(list.lines, listedLine{})
		}
		for n := first; n <= number; n++ {
			line := *cmp.Or(marked[n], &listedLine{})
			line.number, line.text = n, source.Display(text[n-1])
			list.lines = append(list.lines, line)
		}
	}
	return list
}

func (l listing) print(p *page) {
	if len(l.remarks)+len(l.lines) > 0 {
		p.WriteString("\n")
	}
	for _, remark := range l.remarks {
		p.linef("  %s", remark)
	}
	counts, width := make([]string, len(l.lines)), 0
	for i, line := range l.lines {
		if line.count != nil {
			counts[i] = textio.Number(*line.count)
			width = max(width, len(counts[i]))
		}
	}
	for i, line := range l.lines {
		if line.number == 0 {
			p.linef("%7s", "...")
			continue
		}
		p.linef("%s", strings.TrimRight(fmt.Sprintf("%7d  %*s | %s", line.number, width, counts[i], line.text), " "))
		for _, call := range line.calls {
			p.linef("%7s  %*s | %*s^ %s", "", width, "", len(line.text)-len(strings.TrimLeft(line.text, " ")), "", call)
		}
	}
}
