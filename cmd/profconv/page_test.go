package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/testing/browser"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/internal/textio"
)

// visitor uses pages as a person does: by what they show.
type visitor struct {
	*testing.T
	*browser.Browser
	dir string
}

func TestPageInABrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	testenv.Need(t, browser.Program)
	b, err := browser.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	for _, visit := range []struct {
		name string
		do   func(*visitor)
	}{
		{"stacks", (*visitor).stacks}, {"zoom", (*visitor).zoom}, {"keyboard", (*visitor).keyboard}, {"markup", (*visitor).markup},
		{"source", (*visitor).source}, {"recorded-stacks", (*visitor).recordedStacks}, {"show", (*visitor).agreesWithShow},
		{"diff", (*visitor).diff}, {"compiler", (*visitor).compiler}, {"heap", (*visitor).heap}, {"limits", (*visitor).limits},
	} {
		t.Run(visit.name, func(t *testing.T) {
			v := &visitor{t, b, t.TempDir()}
			visit.do(v)
			v.checkProblems()
		})
	}
}

func (v *visitor) must(err error) {
	if v.Helper(); err != nil {
		v.Fatal(err)
	}
}

func (v *visitor) checkProblems() {
	if v.Helper(); len(v.Problems) > 0 {
		v.Errorf("the browser reports %s", v.Problems)
	}
}

func (v *visitor) profconv(args ...string) []byte {
	v.Helper()
	return testenv.Run(v, v.dir, "profconv", args...)
}

func (v *visitor) write(name, text string) {
	v.must(os.WriteFile(filepath.Join(v.dir, name), []byte(text), 0o666))
}

// visit runs a command that writes a page, and opens that.
func (v *visitor) visit(args ...string) []byte {
	v.Helper()
	output := v.profconv(append(args, "-o", "page.html")...)
	v.open("")
	return output
}

func (v *visitor) open(state string) {
	v.checkProblems()
	v.must(v.Open(filepath.Join(v.dir, "page.html"), state))
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

// see returns the text of each element, with bars between the cells of a row and the parts of a fact.
func (v *visitor) see(selector string) (texts []string) {
	v.Helper()
	v.must(v.Eval(`[...document.querySelectorAll(`+quoted(selector)+`)].map((e) =>
		e.matches("tr, dl > div:has(dd)") ? [...e.children].map((part) => part.textContent).join("|") : e.textContent)`, &texts))
	return texts
}

func (v *visitor) expect(selector string, want ...string) {
	v.Helper()
	if diff := cmp.Diff(append([]string{}, want...), v.see(selector)); diff != "" {
		v.Errorf("%s (-want +got):\n%s", selector, diff)
	}
}

func (v *visitor) expectAmong(selector string, want ...string) {
	v.Helper()
	got := v.see(selector)
	for _, text := range want {
		if !slices.Contains(got, text) {
			v.Errorf("%s lacks %q among %q", selector, text, got)
		}
	}
}

func (v *visitor) expectValue(script, want string) {
	v.Helper()
	var got string
	if v.must(v.Eval("String("+script+")", &got)); got != want {
		v.Errorf("%s is %q, want %q", script, got, want)
	}
}

func (v *visitor) click(selector, text string) {
	v.Helper()
	v.must(v.Eval(`[...document.querySelectorAll(`+quoted(selector)+`)].find((e) => e.textContent === `+quoted(text)+`).click()`, nil))
}

func (v *visitor) press(keys ...string) {
	for _, key := range keys {
		v.must(v.Press(key))
	}
}

func (v *visitor) back() {
	v.must(v.Eval(`new Promise((done) => { addEventListener("popstate", () => done(), { once: true }); history.back(); })`, nil))
}

// expectFrames takes the label and the percentage of the width of each, level by level.
func (v *visitor) expectFrames(want string) {
	v.Helper()
	v.expectValue(`[...document.querySelectorAll("#flame button")].map((e) => e.textContent + ":" + Math.round(100 * e.offsetWidth / e.parentNode.clientWidth)).join(" ")`, want)
}

// writeStacks makes a pprof file of stacks such as "main:3;work:12". Function n of the names starts at line 10n+1 of app.go.
func (v *visitor) writeStacks(path string, names []string, stacks []string, counts ...int64) {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}}
	for i, name := range names {
		p.Function = append(p.Function, &profile.Function{ID: uint64(i + 1), Name: name, Filename: "/build/app.go", StartLine: int64(10*i + 1)})
	}
	for i, stack := range stacks {
		sample := &profile.Sample{Value: counts[i : i+1]}
		for _, frame := range slices.Backward(strings.Split(stack, ";")) {
			var line int64
			_, err := fmt.Sscan(frame[strings.LastIndexByte(frame, ':')+1:], &line)
			v.must(err)
			l := &profile.Location{ID: uint64(len(p.Location) + 1), Line: []profile.Line{{Function: p.Function[line/10], Line: line}}}
			p.Location, sample.Location = append(p.Location, l), append(sample.Location, l)
		}
		p.Sample = append(p.Sample, sample)
	}
	var file bytes.Buffer
	v.must(p.Write(&file))
	v.write(path, file.String())
}

var (
	walkNames  = []string{"main", "walk", "leaf"}
	walkStacks = []string{"main:2;walk:12;walk:12;walk:13;leaf:22", "main:2;walk:14", "main:3;leaf:22", "main:4"}
)

func (v *visitor) visitWalk() {
	v.writeStacks("walk.pprof", walkNames, walkStacks, 40, 30, 20, 10)
	v.visit("convert", "walk.pprof")
}

func (v *visitor) stacks() {
	v.visitWalk()
	v.expect("#functions tr", "leaf|60|60.00%|60|60.00%", "walk|30|30.00%|70|70.00%", "main|10|10.00%|100|100.0%")
	v.expectFrames("all:100 main:100 walk:70 leaf:20 walk:40 walk:40 leaf:40")
	v.expect("#callers tbody tr", "walk|40|40.00%", "main|20|20.00%")
	v.click("#callers a", "walk")
	v.expect("#name, #where", "walk", "/build/app.go:11")
	v.expect("#callers tbody tr, #callees tbody tr", "main|70|70.00%", "leaf|40|40.00%")
	// The recursive call is twice on one stack, and counts once.
	v.expect("#source tbody tr", "12||40|▸ callswalk40 samples", "13||40|▸ callsleaf40 samples", "14|30|30|")
	v.click("#directions a", "Inverted")
	v.expectFrames("all:100 leaf:60 walk:30 main:10 walk:40 main:20 main:30 walk:40 walk:40 main:40")
	v.click("#columns a", "Total")
	v.expect("#functions a", "main", "walk", "leaf")
	v.click("#columns a", "Total")
	v.expect("#functions a", "leaf", "walk", "main")
}

func (v *visitor) zoom() {
	const whole, zoomed = "all:100 main:100 walk:70 leaf:20 walk:40 walk:40 leaf:40", "all:100 main:100 walk:100 walk:57 walk:57 leaf:57"
	v.visitWalk()
	v.click("#flame button", "walk")
	v.expectFrames(zoomed)
	v.press("/", "L", "E", "A")
	v.expect("#found, #flame .match, #functions a, #name", "1 of 3 functions, with 60.00% of the weight", "leaf", "leaf", "walk")
	var address string
	v.must(v.Eval("location.hash", &address))
	v.back()
	v.expect("#flame .match")
	v.expectValue(`document.getElementById("search").value`, "")
	v.expectFrames(zoomed)
	v.back()
	v.expectFrames(whole)
	v.expect("#name", "leaf")

	v.open(address)
	v.expectFrames(zoomed)
	v.expect("#functions a, #name", "leaf", "walk")
	v.open("#search=/^(main|leaf)$/")
	v.expect("#functions a", "leaf", "main")
	v.open("#zoom=gone&function=gone&copy=99&tab=x&view=y&sort=z&pane=%22&line=%22]")
	v.expectFrames(whole)

	const colour = "getComputedStyle(document.body).backgroundColor"
	v.must(v.Prefer("dark"))
	v.expectValue(colour, "rgb(22, 25, 29)")
	v.open("#theme=light")
	v.expectValue(colour, "rgb(255, 255, 255)")
	v.must(v.Prefer("light"))
}

func (v *visitor) keyboard() {
	v.visitWalk()
	for range 20 {
		if v.press("Tab"); len(v.see("#flame :focus")) > 0 {
			break
		}
	}
	v.press("ArrowDown", "ArrowDown", "ArrowRight")
	v.expect("#pointed", "20 samples (20.00%) — leaf")
	v.press("Enter")
	v.expectFrames("all:100 main:100 leaf:100")
	v.press("ArrowUp", "Enter")
	v.expect("#flame :focus, #name", "main", "main")
	v.press("Escape")
	v.expect("#reset:disabled", "Reset zoom")
	v.press("/", "l", "ArrowDown", "ArrowDown", "Enter")
	v.expect("#functions :focus, #name", "walk", "walk")
}

func (v *visitor) markup() {
	const name, line = `</script><img src=x onerror="document.title='run'"><!--@DATA@`, `s := "</script><script>document.title='run'</script><b>&amp;" // @SCRIPT@`
	v.writeStacks("a.pprof", []string{"main", name}, []string{"main:2;f:12"}, 5)
	v.writeStacks("<i>.pprof", []string{"main", name}, []string{"main:2;f:12", "main:3"}, 5, 1)
	v.write("app.go", strings.Repeat("\r\n", 11)+line+"\r\n")
	v.visit("convert", "a.pprof", "--to", "html:title=<b>,source-root=.,source-map=/build=.")
	v.expect("title, #flame button, #name", "<b>", "all", "main", name, name)
	v.expectAmong("#source tr", "12|5|5|"+line)
	v.click("#flame button", name)
	v.expect("img, b, i, #name", name)
	v.visit("diff", "a.pprof", "<i>.pprof", "--source-root", ".", "--source-map", "/build=.")
	v.click("#flame button", name)
	v.expectAmong("#source tr", "12|5|5|−17%|"+line)
	v.click("#tabs a", "Comparison")
	v.expectAmong("#report .function", name)
	v.expect("img, b, i, title", "Difference: a.pprof → <i>.pprof")
}

func example(name string) string { return testenv.Path("testdata", "example", name) }

// The function step of the example starts at line 32, and mix at line 5 of its header.
const stepProfile = `step:1000:9
 1: 90
 1.2: 70
 6: 12 square:9 halve:3
 65504: 4
 9: mix:300
  1: 11
 21: mix:200
  1: 18446744073709551
square:50:9
 0: 9
`

func (v *visitor) source() {
	v.write("step.txt", stepProfile)
	v.visit("convert", "step.txt", "--binary", example("app"), "--to", "html:source-root="+example(""))
	v.click("#functions a", "mix")
	v.expect("#figures > div", "Self|500", "Total|500", "Outlined|0", "Head|0")
	v.expectAmong("#source tr", "6|18,446,744,073,709,562|  if (a & 4)")
	v.click("#callers a", "step")
	v.expect("#where", "app.c:32")
	v.expectAmong("#source tr", "33|90|  switch (state >> 7 & 7) {", "34||  case 0:", "38|12|    return state ^ operations[state >> 3 & 3](state);",
		"|9 ×square3 ×halve", "|▸ inlinedmixweight 300", "65504|4|")
	v.expect("#callees tbody tr", "square|9", "halve|3", "mix|500|47.62%")
	v.click("#source button", "▸ inlined")
	v.expectAmong(".nested tr", "work.h", "6|11|  if (a & 4)")
	v.click("#panes a", "By line offset")
	v.expectAmong("#source tr", "1|90|app.c:33", "1.2|70|app.c:33")

	v.visit("convert", "step.txt", "--binary", example("app"))
	v.open("#function=step&line=33")
	v.expect("#where, #source tr.chosen", "app.c:32", "33|90|")
	if bytes.Contains(testenv.ReadFile(v, filepath.Join(v.dir, "page.html")), []byte("operations[state")) {
		v.Error("the page has source that nobody asked for")
	}
}

func (v *visitor) recordedStacks() {
	v.visit("convert", example("stacks.data"), "--binary", example("app-probes"))
	v.expect("#views a", "Call stacks", "Compiler's profile")
	v.click("#functions a", "step")
	v.expect("#callers a", "main")
	v.click("#views a", "Compiler's profile")
	v.expect("#name", "step")
	// Probes have become the lines of the calls in app.c.
	v.expectAmong(`#source [data-line="35"] .function, #source [data-line="43"] .function`, "fibonacci", "sum")
	v.expect(`#source [data-line="53"] .function`, "mix")
	v.visit("convert", example("stacks.data"), "--binary", example("app-probes"), "--step", "filter:drop=^sum$")
	v.expect("#notices li", "The call stacks of the inputs are left out: steps apply to the profile and not to them.")
}

func percentOf(share float64) string { return fmt.Sprintf("%.3f%%", 100*share) }

func (v *visitor) agreesWithShow() {
	type figures struct {
		Functions, Total, Counts, Counters uint64
		Cutoffs                            []struct {
			Share    float64
			MinCount uint64 `json:"min_count"`
		}
		Hottest []struct {
			Name        string
			Total, Head uint64
		}
	}
	for _, input := range []string{example("expected/lines.prof"), example("expected/contexts.txt"), testenv.Path("testdata", "instr", "ir-22.profdata")} {
		var shown struct {
			Sampled      *figures `json:"sample_profile"`
			Instrumented *figures `json:"instrumented_profile"`
		}
		v.must(json.Unmarshal(v.profconv("show", "--json", "--top", "0", input), &shown))
		v.visit("convert", input)
		want, cells := shown.Sampled, []int{5, 6}
		if want == nil {
			want, cells = shown.Instrumented, []int{1}
		}
		v.expectAmong("#facts > div", "Functions|"+textio.Number(want.Functions), "Total|"+textio.Number(want.Total))
		var got map[string][]string
		v.must(v.Eval(`Object.fromEntries([...document.querySelectorAll("#functions tr")].map((row) =>
			[new URLSearchParams(row.querySelector("a").hash.slice(1)).get("function"), [...row.cells].map((cell) => cell.textContent)]))`, &got))
		if len(want.Hottest) < 3 {
			v.Fatalf("show lists too little of %s", input)
		}
		for _, f := range want.Hottest {
			for i, cell := range cells {
				if n := textio.Number([]uint64{f.Total, f.Head}[i]); len(got[f.Name]) <= cell || got[f.Name][cell] != n {
					v.Errorf("%s: %s has %q on the page, and %s in show", input, f.Name, got[f.Name], n)
				}
			}
		}
		v.click("#tabs a", "What the compiler sees")
		for _, c := range want.Cutoffs {
			if label := map[float64]string{0.99: "Hot from|", 0.999999: "Cold up to|"}[c.Share]; label != "" {
				v.expectAmong("#report dl > div", label+textio.Number(c.MinCount))
			}
		}
	}
}

func (v *visitor) diff() {
	v.write("a.txt", "step:800:8\n 1: 80\n 3: 8\nsum:100:1\n 1: 10\nhalve:100:1\n 1: 10\n")
	v.write("b.txt", "step:800:8\n 1: 40\n 3: 40\nsum:1000:1\n 1: 100\nsquare:200:1\n 0: 20\n")
	type change struct {
		Name             string
		Cost, Similarity float64
		A                float64 `json:"share_a"`
		B                float64 `json:"share_b"`
	}
	var told struct {
		Similarity         float64
		Overlap            float64 `json:"sample_overlap"`
		Changed, New, Gone []change
	}
	v.must(json.Unmarshal(v.visit("diff", "a.txt", "b.txt", "--json", "--binary", example("app"), "--source-root", example("")), &told))
	v.expectAmong("#facts > div", "Similarity|"+percentOf(told.Similarity))
	v.expect("#functions td:not(.name)", strings.Fields(`−40.00% 80.00% 40.00% −40.00% 80.00% 40.00%  +40.00% 10.00% 50.00% +40.00% 10.00% 50.00%
		−10.00% 10.00% 0.00% −10.00% 10.00% 0.00%  +10.00% 0.00% 10.00% +10.00% 0.00% 10.00%`)...)
	v.expectFrames("all:100 step:60 sum:30 halve:5 square:5")
	v.expectValue(`[...document.querySelectorAll("#flame .tinted")].map((e) => e.style.getPropertyValue("--tint"))`, "var(--cold),var(--hot),var(--cold),var(--hot)")
	v.expectAmong("#source tr", "33|80|40|−75%|  switch (state >> 7 & 7) {", "35|8|40|+150%|    return state + fibonacci(state % 9);")
	v.click("#tabs a", "Comparison")
	v.expectAmong("#report dl > div", "Sample overlap|"+percentOf(told.Overlap))
	var rows []string
	for _, c := range slices.Concat(told.Changed, told.New, told.Gone) {
		rows = append(rows, strings.Join([]string{percentOf(c.Cost), percentOf(c.A), percentOf(c.B), percentOf(c.Similarity), c.Name}, "|"))
	}
	if v.expect("#report section:not(:first-child) tbody tr", rows...); len(rows) != 4 {
		v.Errorf("diff lists %q", rows)
	}
	v.click("#report a", "square")
	v.expect("#explore:not([hidden]) #name", "square")

	v.writeStacks("a.pprof", walkNames, walkStacks, 40, 30, 20, 10)
	v.writeStacks("b.pprof", walkNames, walkStacks, 20, 60, 100, 20)
	v.visit("diff", "a.pprof", "b.pprof")
	v.click("#functions a", "leaf")
	v.expect("#callers tbody tr", "main|20.00%|50.00%", "walk|40.00%|10.00%")
}

func (v *visitor) compiler() {
	v.write("old.txt", "step:100:1\n 1: 60\n 2: 10 fibonacci:10\nretired:30:1\n 1: 30\n")
	var checked struct {
		Match struct {
			By             string
			Share          float64
			Stale, Missing []struct {
				Name  string
				Share float64
			}
		}
	}
	v.must(json.Unmarshal(v.profconv("check", "old.txt", "--binary", example("app"), "--json"), &checked))
	v.visit("convert", "old.txt", "--binary", example("app"))
	v.expect("#functions .name:not(th)", "stepstale", "retiredmissing")
	v.click("#tabs a", "What the compiler sees")
	v.expectAmong("#report dl > div", "Match by lines|"+percentOf(checked.Match.Share))
	for _, f := range slices.Concat(checked.Match.Stale, checked.Match.Missing) {
		v.expectAmong("#report tr", percentOf(f.Share)+"|"+f.Name)
	}

	v.visit("convert", "old.txt", "--step", "refresh:new="+example("app"))
	v.expect("#functions .name, #where", "stepmoved", "app.c:32")
	v.expect(`#source [data-line="35"] .function`, "fibonacci")
	v.click("#tabs a", "What the compiler sees")
	v.expectAmong("#report h2, #report tr", "What refresh moved", "0|0|0|30|retired", "old.txt|sample-text")

	var report struct {
		Tallies []struct {
			Unit     string
			Outcomes map[string]uint64
		}
	}
	v.must(json.Unmarshal(v.visit("convert", example("perf.data"), "--binary", example("app"), "--report", "-"), &report))
	v.open("#tab=compiler")
	text := strings.Join(v.see("#report tr, #report p"), "\n")
	for _, tally := range report.Tallies {
		for outcome, n := range tally.Outcomes {
			if !slices.ContainsFunc(strings.Split(text, "\n"), func(row string) bool {
				return strings.HasPrefix(row, textio.Number(n)+"|") && strings.HasSuffix(row, "|"+tally.Unit+"|"+outcome)
			}) {
				v.Errorf("the page lacks the %d %s %s:\n%s", n, tally.Unit, outcome, text)
			}
		}
	}
	if len(report.Tallies) == 0 || !strings.Contains(text, "symbolized app by lines") || !strings.Contains(text, "|app|") {
		v.Errorf("the page does not say where the profile came from:\n%s", text)
	}
}

func (v *visitor) heap() {
	heap := testenv.Path("testdata", "heap")
	v.visit("convert", filepath.Join(heap, "static.yaml"))
	v.expectAmong("#facts > div", "Cold bytes|4,096")
	v.click("#tabs a", "Allocations")
	v.expectAmong("#report tr", "64|0|2|1|notcold|mainat +2:10", "8|0|1|1|hot|mainat +3:10")
	v.visit("convert", filepath.Join(heap, "one-22.memprofraw"), "--binary", filepath.Join(heap, "app-22"), "--to", "html:source-root="+heap)
	v.click("#functions a", "busy")
	v.expectAmong("#figures > div", "Total|48")
	if code := v.see("#source .code.heat"); len(code) != 1 || !strings.Contains(code[0], "make<int>(4)") {
		v.Errorf("busy allocates at %q", code)
	}
}

func (v *visitor) limits() {
	var text strings.Builder
	for i := range 250 {
		fmt.Fprintf(&text, "main;f%d %d\n", i, 1+i/240*999)
	}
	text.WriteString("main;duk_hobject_with_a_long_prefix_getprop 880\nmain;duk_hobject_with_a_long_prefix_putprop 880\n")
	v.write("wide.folded", text.String())
	v.visit("convert", "wide.folded")
	v.expectValue(`document.querySelectorAll("#functions tr").length`, "40")
	v.click("#more", "Show more")
	v.expectValue(`document.querySelectorAll("#functions tr").length`, "80")
	for _, ending := range []string{"getprop", "putprop"} {
		if labels := v.see("#flame button"); !slices.ContainsFunc(labels, func(label string) bool { return strings.HasPrefix(label, "…") && strings.HasSuffix(label, ending) }) {
			v.Errorf("no label of %q ends in %s", labels, ending)
		}
	}
	v.visit("convert", "wide.folded", "--to", "html:nodes=13")
	v.expect("#notices li", "Call stacks: the graph leaves out the lightest 240 of 253 nodes, with 2.00% of the weight, and the table 237 of 253 functions. "+
		"The figures of the listed functions are whole.")
	v.expectAmong("#functions tr", "main|0|0.00%|12,000|100.0%", "f0|1|0.01%|1|0.01%")
}
