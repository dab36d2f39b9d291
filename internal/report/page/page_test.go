package page

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/report/source"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func written(t rapid.TB, nodes int, m *symbolmap.Map) (page []byte, d document) {
	var out bytes.Buffer
	if err := Write(context.Background(), &plugins.Env{}, &out, Options{Sources: &source.Tree{}, Nodes: nodes}, Profile{Map: m}); err != nil {
		t.Fatal(err)
	}
	_, data, _ := bytes.Cut(out.Bytes(), []byte(`type="application/json">`))
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(&d); err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), d
}

func TestEveryCountIsOnThePage(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m := maptest.Samples(maptest.SampleKind{Contexts: rapid.Bool().Draw(t, "contexts"), Huge: true}).Draw(t, "samples")
		_, d := written(t, DefaultNodes, m)
		balance := map[string]int{}
		for root := range m.Samples.Roots() {
			for s := range root.Tree() {
				for _, n := range s.Counts() {
					balance[s.Name()+" "+strconv.FormatUint(n, 10)]++
				}
			}
		}
		nodes := d.Views[0].Nodes
		for node, counts := range nodes.Counts[0] {
			if int(nodes.Parent[node]) >= node {
				t.Fatalf("node %d comes before its parent", node)
			}
			for position := range strings.FieldsFuncSeq(counts, func(r rune) bool { return r == ';' }) {
				balance[d.Names.Linkage[nodes.Name[node]]+" "+strings.Split(position, ",")[2]]--
			}
		}
		for count, n := range balance {
			if n != 0 {
				t.Fatalf("the profile has %q %d times more than the page", count, n)
			}
		}
	})
}

// Self, Total and the edges are pprof's by its definition, stack by stack, however few nodes the page keeps.
func TestFiguresAreThoseOfTheStacks(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m, want := &symbolmap.Map{Samples: symbolmap.Samples{Contexts: true, NoLines: true}}, map[string]uint64{}
		for _, stack := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 7), 1, 20).Draw(t, "stacks") {
			n, leaf := rapid.Uint64Range(1, 1000).Draw(t, "count"), stack[len(stack)-1]
			keys := []string{"self " + leaf, "counts " + leaf, "total " + leaf}
			var callers []symbolmap.Frame
			for i, name := range stack[:len(stack)-1] {
				if callers, keys = append(callers, symbolmap.Frame{Name: name}), append(keys, "total "+name); name != stack[i+1] {
					keys = append(keys, name+" calls "+stack[i+1])
				}
			}
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				want[key] += n
			}
			root := m.Samples.Root(leaf, callers...)
			root.Total += n
			root.AddCount(symbolmap.Position{}, n)
		}
		// That leaves room for all four functions and their twelve edges.
		limit := rapid.IntRange(12, 60).Draw(t, "nodes")
		_, d := written(t, limit, m)
		got, v, name := map[string]uint64{}, d.Views[0], d.Names.Linkage
		add := func(key string, n uint64) {
			if n > 0 {
				got[key] += n
			}
		}
		for i, f := range v.Functions.Name {
			add("self "+name[f], v.Functions.Self[0][i])
			add("total "+name[f], v.Functions.Total[0][i])
		}
		for i, from := range v.Edges.From {
			add(name[from]+" calls "+name[v.Edges.To[i]], v.Edges.Weight[0][i])
		}
		drawn, rests := 0, 0
		for node := 1; node < len(v.Nodes.Parent); node++ {
			n, _ := strconv.ParseUint(strings.TrimLeft(v.Nodes.Counts[0][node], ","), 10, 64)
			if add("counts "+name[v.Nodes.Name[node]], n); v.Nodes.Parent[node] < 0 {
				rests++
			} else {
				drawn++
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		if drawn > limit || (rests > 0) != (len(d.Notices) > 0) {
			t.Fatalf("%d nodes for a limit of %d, %d sums of others, and the notices %q", drawn, limit, rests, d.Notices)
		}
	})
}

func TestNamesCannotEndTheData(t *testing.T) {
	brackets := func(name string) int {
		m := &symbolmap.Map{}
		m.Samples.Root(name).AddTarget(symbolmap.Position{}, name+"2", 1)
		page, _ := written(t, DefaultNodes, m)
		return bytes.Count(page, []byte("<"))
	}
	if got, want := brackets("</script><!--@SCRIPT@@DATA@"), brackets("f"); got != want {
		t.Errorf("the page has %d opening brackets, and one with a plain name %d", got, want)
	}
}
