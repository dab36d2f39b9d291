package page

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/report/source"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// columns has a list for each series of weights.
type columns [][]uint64

func (c columns) add(w weights) {
	for i := range c {
		c[i] = append(c[i], w[i])
	}
}

func newColumns(series, room int) columns {
	c := make(columns, series)
	for i := range c {
		c[i] = make([]uint64, 0, room)
	}
	return c
}

// viewData is a tree as the scripts read it, in columns.
type viewData struct {
	Kind kind `json:"kind"`
	// Position is what the labels of counts are, and Shape what the tree shows.
	Position string `json:"position"`
	Shape    string `json:"shape"`
	// Hot and Cold are the cutoffs of each side, as text to keep them exact.
	Hot  []string `json:"hot"`
	Cold []string `json:"cold"`

	Nodes struct {
		// Parent is -1 for the whole, which is node 0, and for the sum of a function's copies that are left out.
		Parent  []int32 `json:"parent"`
		Name    []int32 `json:"name"`
		Inlined []int8  `json:"inlined"`
		// Site is PLACE,LABEL in the parent. A PLACE is a line of the function's file, FILE:LINE, or nothing.
		Site   []string       `json:"site"`
		About  map[int]string `json:"about"`
		Self   columns        `json:"self"`
		Weight columns        `json:"weight"`
		// Counts has for each side PLACE,LABEL,COUNT and pairs of ,NAME,COUNT for each position, with semicolons between.
		// It is parsed only when it is shown, and keeps counts exact.
		Counts [][]string `json:"counts"`
	} `json:"nodes"`

	Functions struct {
		Name     []int32 `json:"name"`
		Copies   []int32 `json:"copies"`
		Self     columns `json:"self"`
		Total    columns `json:"total"`
		Outlined columns `json:"outlined"`
		Head     columns `json:"head"`
	} `json:"functions"`

	Edges struct {
		From []int32 `json:"from"`
		To   []int32 `json:"to"`
		// Inlined is 0 for a call, 1 for an inlined one, and 2 for both.
		Inlined []int8  `json:"inlined"`
		Weight  columns `json:"weight"`
		Calls   columns `json:"calls"`
	} `json:"edges"`
}

// encoder writes one tree.
type encoder struct {
	*builder
	*tree
	data    viewData
	sums    []sums
	buffer  []byte
	targets []symbolmap.Target
}

func (b *builder) encode(t *tree) viewData {
	e := &encoder{builder: b, tree: t}
	var edges []edge
	e.sums, edges = t.measure(len(b.all))
	e.describe()
	kept := e.heaviestNodes()
	listed := e.addFunctions(kept)
	e.addNodes(kept, listed)
	e.addEdges(edges, listed)
	return e.data
}

func (e *encoder) describe() {
	d, samples := &e.data, &e.sides[len(e.sides)-1].Map.Samples
	switch d.Kind = e.kind; {
	case e.kind == stacksKind:
		d.Shape = "Call stacks"
	case e.kind == heapKind:
		d.Position, d.Shape = "Offset:column", "Allocation stacks"
	case e.kind == countersKind:
		d.Position, d.Shape = "Counter", "Functions"
	case samples.NoLines:
		d.Kind, d.Shape = stacksKind, "Call stacks"
	default:
		if d.Position, d.Shape = "Line offset", "Inline trees"; samples.Probes {
			d.Position = "Probe"
		}
		if samples.Contexts {
			d.Shape = "Calling contexts"
		}
	}
	if d.Kind == samplesKind || d.Kind == countersKind {
		for _, s := range e.sides {
			hot, cold := s.cutoffs()
			d.Hot, d.Cold = append(d.Hot, strconv.FormatUint(hot, 10)), append(d.Cold, strconv.FormatUint(cold, 10))
		}
	}
}

func (e *encoder) shareOf(w weights) float64 { return e.share(w, len(e.sides)) }

// heaviestNodes marks those that the page has room for. No node outweighs its parent, so they form a tree.
func (e *encoder) heaviestNodes() []bool {
	kept, shares := make([]bool, len(e.nodes)), make([]float64, len(e.nodes))
	for n := range shares {
		shares[n] = e.shareOf(e.nodes[n].weight)
	}
	// The whole is not counted.
	least, room := -1.0, e.options.Nodes+1
	if len(shares) > room {
		least = slices.Sorted(slices.Values(shares))[len(shares)-room]
	}
	for n, share := range shares {
		if share > least {
			kept[n], room = true, room-1
		}
	}
	for n, share := range shares {
		if share == least && room > 0 {
			kept[n], room = true, room-1
		}
	}
	return kept
}

// addFunctions lists those of the kept nodes, and the heaviest of the others.
func (e *encoder) addFunctions(kept []bool) (listed []bool) {
	listed = make([]bool, len(e.sums))
	var lost weights
	lostNodes := 0
	for n := 1; n < len(kept); n++ {
		if kept[n] {
			listed[e.nodes[n].function] = true
		} else {
			lost.add(e.nodes[n].self)
			lostNodes++
		}
	}
	var all []int32
	shares := make([]float64, len(e.sums))
	for id := range e.sums {
		if e.sums[id].copies > 0 {
			all, shares[id] = append(all, int32(id)), e.shareOf(e.sums[id].total)
		}
	}
	slices.SortFunc(all, func(a, b int32) int { return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(a, b)) })
	d, room, lostFunctions := &e.data.Functions, e.options.Nodes/4, 0
	d.Name, d.Self, d.Total = []int32{}, newColumns(e.series, len(all)), newColumns(e.series, len(all))
	if e.data.Kind == samplesKind {
		d.Outlined, d.Head = newColumns(e.series, len(all)), newColumns(e.series, len(all))
	}
	for _, id := range all {
		if !listed[id] && room == 0 {
			lostFunctions++
			continue
		}
		if !listed[id] {
			listed[id], room = true, room-1
		}
		sum := &e.sums[id]
		d.Name, d.Copies = append(d.Name, e.number(id)), append(d.Copies, sum.copies)
		d.Self.add(sum.self)
		d.Total.add(sum.total)
		d.Outlined.add(e.outlined[id])
		d.Head.add(e.heads[id])
		if at := e.all[id].shown(); at != nil {
			number := e.file(at.File)
			e.files[number].weight += e.shareOf(sum.self)
		}
	}
	if lostNodes > 0 {
		text := fmt.Sprintf("%s: the graph leaves out the lightest %s of %s, with %.2f%% of the weight", e.data.Shape,
			textio.Number(lostNodes), textio.Plural(len(kept)-1, "node"), 100*e.shareOf(lost))
		if lostFunctions > 0 {
			text += fmt.Sprintf(", and the table %s of %s", textio.Number(lostFunctions), textio.Plural(len(all), "function"))
		}
		e.notice(text + ". The figures of the listed functions are whole.")
		e.env.Notef("the page leaves out the lightest %s of %s; html:nodes=N sets the limit", textio.Number(lostNodes), textio.Plural(len(kept)-1, "node"))
	}
	return listed
}

func (e *encoder) addNodes(kept, listed []bool) {
	d, room := &e.data.Nodes, min(len(kept), e.options.Nodes+1)
	d.About, d.Counts = map[int]string{}, make([][]string, len(e.sides))
	d.Self, d.Weight, d.Site = newColumns(e.series, room), newColumns(e.series, room), make([]string, 0, room)
	for side := range d.Counts {
		d.Counts[side] = make([]string, 0, room)
	}
	numbers, rests := make([]int32, len(kept)), make([][]int32, len(listed))
	for n := range e.nodes {
		switch node := &e.nodes[n]; {
		case n == 0:
			e.addNode(node, -1, "")
		case kept[n]:
			numbers[n] = int32(len(d.Parent))
			e.addNode(node, numbers[node.parent], e.site(node))
		case listed[node.function]:
			rests[node.function] = append(rests[node.function], int32(n))
		}
	}
	for id, copies := range rests {
		if copies == nil {
			continue
		}
		rest := node{nodeKey: nodeKey{function: int32(id)}, about: "the sum of those that the graph leaves out"}
		var symbols [2][]*symbolmap.Symbol
		for _, n := range copies {
			rest.self.add(e.nodes[n].self)
			for side, s := range e.nodes[n].counts {
				if s != nil {
					symbols[side] = append(symbols[side], s)
				}
			}
		}
		rest.weight, rest.counts = rest.self, [2]*symbolmap.Symbol{sumOf(symbols[0]...), sumOf(symbols[1]...)}
		e.addNode(&rest, -1, "")
	}
}

func (e *encoder) addNode(node *node, parent int32, site string) {
	d, name, inlined := &e.data.Nodes, int32(-1), int8(0)
	if node.function >= 0 {
		name = e.number(node.function)
	}
	if node.inlined {
		inlined = 1
	}
	if node.about != "" {
		d.About[len(d.Parent)] = node.about
	}
	d.Parent, d.Name, d.Inlined, d.Site = append(d.Parent, parent), append(d.Name, name), append(d.Inlined, inlined), append(d.Site, site)
	d.Self.add(node.self)
	d.Weight.add(node.weight)
	for side := range d.Counts {
		d.Counts[side] = append(d.Counts[side], e.counts(node.function, side, node.counts[side]))
	}
}

func (e *encoder) site(node *node) string {
	if node.parent == 0 {
		return ""
	}
	parent, side, checksum := &e.nodes[node.parent], len(e.sides)-1, uint64(0)
	if node.weight[side] == 0 && node.counts[side] == nil {
		side = 0
	}
	if parent.counts[side] != nil {
		checksum = parent.counts[side].Checksum
	}
	e.buffer = e.appendPosition(e.buffer[:0], parent.function, side, node.site, checksum)
	return string(e.buffer)
}

func (e *encoder) counts(function int32, side int, s *symbolmap.Symbol) string {
	if s == nil {
		return ""
	}
	text := e.buffer[:0]
	e.targets = slices.AppendSeq(e.targets[:0], s.Targets())
	targets := e.targets
	for at, n := range s.Counts() {
		if len(text) > 0 {
			text = append(text, ';')
		}
		text = strconv.AppendUint(append(e.appendPosition(text, function, side, at, s.Checksum), ','), n, 10)
		for ; len(targets) > 0 && targets[0].At == at; targets = targets[1:] {
			text = strconv.AppendInt(append(text, ','), int64(e.number(e.function(targets[0].Name))), 10)
			text = strconv.AppendUint(append(text, ','), targets[0].Count, 10)
		}
	}
	e.buffer = text
	return string(text)
}

// appendPosition appends PLACE,LABEL.
func (e *encoder) appendPosition(text []byte, function int32, side int, at symbolmap.Position, checksum uint64) []byte {
	f := &e.all[function]
	var line source.Line
	switch declared := f.declared[side]; {
	case e.kind == countersKind && at.Discriminator > 0:
		return fmt.Append(text, ",", names.ValueKind(symbolmap.ValueKind(at.Discriminator-1)), " ", at.Offset)
	case e.kind == countersKind:
	case e.kind != stacksKind && e.data.Kind == stacksKind, e.kind == stacksKind && at.Discriminator == noLine:
		return append(text, ',')
	case e.kind == stacksKind && at.Discriminator > 0:
		return append(e.appendPlace(text, f, side, source.Line{File: e.files[at.Discriminator-1].recorded, Number: int(at.Offset)}), ',')
	case e.kind == stacksKind:
		declared = cmp.Or(declared, f.shown())
		return append(e.appendPlace(text, f, side, source.Line{File: declared.File, Number: declared.Start + int(int32(at.Offset))}), ',')
	default:
		line = declared.At(at, checksum)
	}
	text = strconv.AppendUint(append(e.appendPlace(text, f, side, line), ','), uint64(at.Offset), 10)
	if separator := byte('.'); at.Discriminator != 0 {
		if e.kind == heapKind {
			separator = ':'
		}
		text = strconv.AppendUint(append(text, separator), uint64(at.Discriminator), 10)
	}
	return text
}

// appendPlace moves a line of the first profile's build to the same distance from the function's start in the second's.
func (e *encoder) appendPlace(text []byte, f *function, side int, line source.Line) []byte {
	own, shown := f.declared[side], f.shown()
	if own != nil && line.File == own.File {
		line = source.Line{File: shown.File, Number: line.Number - own.Start + shown.Start}
	}
	if line.Number <= 0 || line.File == "" {
		return text
	}
	if shown != nil && line.File == shown.File && uint(line.Number-shown.Start) <= longestFunction {
		f.last = max(f.last, line.Number)
	} else {
		number := e.file(line.File)
		e.files[number].want(line.Number, line.Number)
		text = append(strconv.AppendInt(text, int64(number), 10), ':')
	}
	return strconv.AppendInt(text, int64(line.Number), 10)
}

func (e *encoder) addEdges(edges []edge, listed []bool) {
	edges = slices.DeleteFunc(edges, func(x edge) bool {
		return !listed[x.from] || int(x.to) < len(listed) && e.sums[x.to].copies > 0 && !listed[x.to]
	})
	byEnds := func(x, y edge) int { return cmp.Or(cmp.Compare(x.from, y.from), cmp.Compare(x.to, y.to)) }
	if room := 2 * e.options.Nodes; len(edges) > room {
		for i := range edges {
			edges[i].share = max(e.shareOf(edges[i].weight), e.shareOf(edges[i].calls))
		}
		slices.SortFunc(edges, func(x, y edge) int { return cmp.Or(cmp.Compare(y.share, x.share), byEnds(x, y)) })
		e.notice(fmt.Sprintf("%s: callers and callees leave out the lightest %s of %s.", e.data.Shape, textio.Number(len(edges)-room), textio.Plural(len(edges), "edge")))
		edges = edges[:room]
	}
	slices.SortFunc(edges, byEnds)
	d := &e.data.Edges
	d.From, d.Weight = []int32{}, newColumns(e.series, len(edges))
	if len(e.calls) > 0 {
		d.Calls = newColumns(e.series, len(edges))
	}
	for _, x := range edges {
		var inlined int8
		if x.inlined {
			if inlined = 1; x.outlined {
				inlined = 2
			}
		}
		d.From, d.To, d.Inlined = append(d.From, e.number(x.from)), append(d.To, e.number(x.to)), append(d.Inlined, inlined)
		d.Weight.add(x.weight)
		d.Calls.add(x.calls)
	}
}
