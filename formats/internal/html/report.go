package html

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// report is the data that page.js reads.
type report struct {
	Title string      `json:"title"`
	Facts [][2]string `json:"facts"`
	// Position is what the positions of this profile are called.
	Position string `json:"position"`
	Sampled  bool   `json:"sampled"`
	// Each name is the linkage name and, if they differ from it, the demangled and the short one.
	Names [][]string `json:"names"`

	// The nodes of the flame graph are kept in columns, which a browser parses fastest. Parents come
	// before their children, and node 0 is the whole profile.
	Parent []int    `json:"parent"`
	Name   []int    `json:"name"`
	Site   []string `json:"site"`
	Self   []uint64 `json:"self"`
	// Total and Head are zero for an inlined symbol.
	Total []uint64 `json:"total"`
	Head  []uint64 `json:"head"`
	// Body is parsed only when it is shown, and keeps counts exact. It is a heading, then a line for each
	// position: its label, its count, and pairs of a name's index and a count, all separated by tabs.
	Body []string `json:"body"`

	nameIndex map[string]int
	children  map[edge]int
}

type edge struct {
	parent     int
	site, name string
}

func newReport(title string) *report {
	r := &report{Title: textio.Printable(title), nameIndex: map[string]int{}, children: map[edge]int{}}
	r.addNode(edge{parent: -1, name: "whole profile"})
	return r
}

func (r *report) fact(label string, n uint64) {
	r.Facts = append(r.Facts, [2]string{label, textio.Number(n)})
}

func (r *report) name(name string) int {
	i, known := r.nameIndex[name]
	if !known {
		i, r.nameIndex[name] = len(r.Names), len(r.Names)
		forms := []string{textio.Printable(name)}
		if demangled := names.Demangle(name); demangled != name {
			forms = append(forms, textio.Printable(demangled), textio.Printable(names.Short(name)))
		}
		r.Names = append(r.Names, forms)
	}
	return i
}

func (r *report) addNode(e edge) int {
	r.Parent, r.Name, r.Site = append(r.Parent, e.parent), append(r.Name, r.name(e.name)), append(r.Site, e.site)
	r.Self, r.Total, r.Head, r.Body = append(r.Self, 0), append(r.Total, 0), append(r.Head, 0), append(r.Body, "")
	return len(r.Parent) - 1
}

// frame returns the node of a frame that contexts share.
func (r *report) frame(e edge) int {
	node, known := r.children[e]
	if !known {
		node = r.addNode(e)
		r.children[e] = node
	}
	return node
}

func (r *report) addSamples(s *symbolmap.Samples) {
	r.Sampled, r.Position = true, "Line offset"
	if s.Probes {
		r.Position = "Probe"
	}
	var total uint64
	for root := range s.Roots() {
		var at edge
		for _, caller := range root.Callers {
			at.name = caller.Name
			at = edge{parent: r.frame(at), site: names.Position(caller.At)}
		}
		at.name = root.Name()
		node := r.frame(at)
		r.Total[node], r.Head[node] = root.Total, root.Head
		r.fill(node, root.Symbol)
		total = symbolmap.Add(total, root.Total)
	}
	sum := sampleprof.Summarize(s, nil)
	r.Facts = append(r.Facts, [2]string{"Kind", "sampled, " + strings.Join(names.SampleKind(s), ", ")})
	r.fact("Functions", sum.Functions)
	if s.Contexts {
		r.fact("Contexts", uint64(s.Len()))
	}
	r.fact("Total", total)
	r.fact("Counts", sum.Counts)
	r.fact("Largest count", sum.MaxCount)
}

func (r *report) fill(node int, s *symbolmap.Symbol) {
	body := []byte("total " + textio.Number(s.Total))
	if s.Head != 0 {
		body = append(body, ", head "+textio.Number(s.Head)...)
	}
	if s.Checksum != 0 {
		body = fmt.Append(body, ", checksum ", s.Checksum)
	}
	for at, n := range s.Counts() {
		body = appendLine(body, names.Position(at), n)
		for _, target := range slices.SortedStableFunc(s.TargetsAt(at), func(a, b symbolmap.Target) int { return cmp.Compare(b.Count, a.Count) }) {
			body = r.appendTarget(body, target.Name, target.Count)
		}
	}
	r.Body[node], r.Self[node] = string(body), layout.Self(s)
	for at, callee := range s.Inlined() {
		r.fill(r.addNode(edge{node, names.Position(at), callee.Name()}), callee)
	}
}

func appendLine(body []byte, label string, n uint64) []byte {
	body = append(append(append(body, '\n'), label...), '\t')
	return strconv.AppendUint(body, n, 10)
}

func (r *report) appendTarget(body []byte, name string, n uint64) []byte {
	body = strconv.AppendInt(append(body, '\t'), int64(r.name(name)), 10)
	return strconv.AppendUint(append(body, '\t'), n, 10)
}

func (r *report) addCounters(c *symbolmap.Counters) {
	r.Position = "Counter"
	targets := c.NamesByGUID()
	for f := range c.Functions() {
		node := r.addNode(edge{name: f.Name})
		r.Self[node], r.Total[node], r.Body[node] = f.Total(), f.Total(), r.functionBody(f, targets)
	}
	sum := instrprof.Summarize(c, nil, nil)
	r.Facts = append(r.Facts, [2]string{"Kind", "instrumented, " + c.Kind.String()})
	r.fact("Functions", uint64(c.Len()))
	r.fact("Total", sum.Total)
	r.fact("Counters", sum.Counters)
	r.fact("Largest count", sum.Max)
}

func (r *report) functionBody(f *symbolmap.Function, targets map[uint64]string) string {
	body := fmt.Appendf(nil, "hash %#x", f.Hash)
	if len(f.Bitmap) > 0 {
		body = fmt.Appendf(body, ", bitmap %x", f.Bitmap)
	}
	if mark := names.Pseudo(f.Pseudo); mark != "" {
		return string(body) + ", marked " + mark
	}
	for i, n := range f.Counts {
		body = appendLine(body, strconv.Itoa(i), n)
	}
	for kind := range symbolmap.ValueKinds {
		for i, site := range f.Sites[kind] {
			var total uint64
			for _, value := range site {
				total = symbolmap.Add(total, value.Count)
			}
			body = appendLine(body, fmt.Sprint(names.ValueKind(kind), " ", i), total)
			for _, value := range site.Heaviest() {
				body = r.appendTarget(body, names.Value(kind, value.Value, targets), value.Count)
			}
		}
	}
	return string(body)
}
