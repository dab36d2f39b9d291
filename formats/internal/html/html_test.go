package html

import (
	"bytes"
	"encoding/json"
	stdhtml "html"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/symbolmap"
)

const hostile = `</script><img src=x onerror="document.title='run'"><!--@DATA@`

func line(offset uint32) symbolmap.Position { return symbolmap.Position{Offset: offset} }

func sampled() *symbolmap.Map {
	m := &symbolmap.Map{}
	main := m.Samples.Root("main")
	main.Total, main.Head = 700, 1
	main.AddCount(line(1), 1<<63+1)
	main.AddTarget(line(3), "a<b>", 5)
	inlined := main.Inline(line(2), "_ZN2ns5Stack4pushEi")
	inlined.Total = 500
	inlined.AddCount(symbolmap.Position{Offset: 4, Discriminator: 2}, 50)
	m.Samples.Root("a<b>").Total = 180
	m.Samples.Root(hostile).Total = 120
	return m
}

func TestEveryCountIsOnThePage(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m := maptest.Samples(maptest.SampleKind{Contexts: rapid.Bool().Draw(t, "contexts"), Huge: true}).Draw(t, "samples")
		_, data, _ := bytes.Cut(plugintest.New(t, Plugin(), "").Encode(t, m), []byte(`type="application/json">`))
		var r report
		if err := json.NewDecoder(bytes.NewReader(data)).Decode(&r); err != nil {
			t.Fatal(err)
		}
		balance := map[string]int{}
		for root := range m.Samples.Roots() {
			for s := range root.Tree() {
				for _, n := range s.Counts() {
					balance[s.Name()+" "+strconv.FormatUint(n, 10)]++
				}
			}
		}
		for node, body := range r.Body {
			if r.Parent[node] >= node {
				t.Fatalf("node %d comes before its parent", node)
			}
			for _, position := range strings.Split(body, "\n")[1:] {
				balance[r.Names[r.Name[node]][0]+" "+strings.Split(position, "\t")[1]]--
			}
		}
		for count, n := range balance {
			if n != 0 {
				t.Fatalf("the profile has %q %d times more than the page", count, n)
			}
		}
	})
}

func TestNamesCannotEndTheData(t *testing.T) {
	page := string(plugintest.New(t, Plugin(), "title=<b>").Encode(t, sampled()))
	if got, want := strings.Count(page, "<"), strings.Count(skeleton+style+script, "<"); got != want {
		t.Errorf("the page has %d opening brackets, and its fixed parts %d", got, want)
	}
}

// prelude lets a test act on the page and note what it sees.
const prelude = `
const seen = [];
const all = (selector) => [...document.querySelectorAll(selector)];
const see = (selector) => seen.push(all(selector).map((e) => e.textContent).join("|"));
const click = (selector, text) => all(selector).find((e) => e.textContent === text).click();
const type = (text) => { byId("search").value = text; byId("search").dispatchEvent(new Event("input")); };
const widths = () => seen.push(all("#flame button").map((e) => Math.round(100 * e.offsetWidth / byId("flame").clientWidth)).join());
window.onerror = (message) => seen.push(message);
window.onload = () => document.body.replaceChildren(element("output", {}, JSON.stringify(seen)));
`

// browse opens the page in a browser that can reach no host, runs the actions, and returns what they saw.
func browse(t *testing.T, m *symbolmap.Map, actions string) (seen []string) {
	dir := t.TempDir()
	path := filepath.Join(dir, "page.html")
	page := append(plugintest.New(t, Plugin(), "").Encode(t, m), "<script>"+prelude+actions+"</script>"...)
	if err := os.WriteFile(path, page, 0o666); err != nil {
		t.Fatal(err)
	}
	// Its sandbox does not start for root, as in a container.
	dom := testenv.Run(t, dir, "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+filepath.Join(dir, "profile"),
		"--dump-dom", "file://"+path)
	output := regexp.MustCompile(`<output>(.*)</output>`).FindSubmatch(dom)
	if output == nil {
		t.Fatalf("the script did not run:\n%.2000s", dom)
	}
	if err := json.Unmarshal([]byte(stdhtml.UnescapeString(string(output[1]))), &seen); err != nil {
		t.Fatal(err)
	}
	return seen
}

func TestSamplesInABrowser(t *testing.T) {
	got := browse(t, sampled(), `
see("title, img");
see("#functions .name"); see("#functions tr:first-child td"); see("#counts td");
click("th button", "Total"); see("#functions .name");
click("th button", "Total"); see("#functions tr:first-child .name");
type("PUSH(int"); see("#functions .name, #found, #flame .match"); type("");
widths();
click("#flame button", "main"); see("#flame button"); widths(); see("#counts td");
click("#counts button", "a<b>"); see("#name, #about");
byId("reset").click(); widths();`)
	want := []string{
		"Profile",
		"Stack::push|main|a<b>|" + hostile, "50.0%|500|0|0|1|Stack::push", "4.2|50|",
		"main|a<b>|" + hostile + "|Stack::push",
		"Stack::push",
		"Stack::push|1 of 4, with 50.0% of the weight|Stack::push",
		"100,70,50,18,12",
		"whole profile|main|Stack::push", "100,100,71", "1|9,223,372,036,854,775,809||2||↳ Stack::push weighs 500|3|0|5 × a<b>",
		"a<b>|total 180; top level",
		"100,70,50,18,12",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestContextsInABrowser(t *testing.T) {
	m := &symbolmap.Map{Samples: symbolmap.Samples{Contexts: true}}
	m.Samples.Root("leaf", symbolmap.Frame{Name: "main", At: line(1)}).Total = 30
	m.Samples.Root("leaf", symbolmap.Frame{Name: "main", At: line(2)}, symbolmap.Frame{Name: "mid", At: line(7)}).Total = 70
	got := browse(t, m, `see("#flame button"); widths(); see("#copies option"); click("#flame button", "mid"); see("#about");`)
	want := []string{"whole profile|main|mid|leaf|leaf", "100,100,70,70,30", "70.0% in main:2 @ mid:7|30.0% in main:1", "no counts of its own; in main:2"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCountersInABrowser(t *testing.T) {
	m := &symbolmap.Map{}
	main := &symbolmap.Function{Name: "main", Hash: 0x1f, Counts: []uint64{1, 1000}}
	main.Sites[symbolmap.CallTargets] = []symbolmap.Site{{{Value: 0, Count: 1}, {Value: symbolmap.GUID("f0"), Count: 9}}}
	m.Counters.Add(main)
	for i := range 250 {
		m.Counters.Add(&symbolmap.Function{Name: "f" + strconv.Itoa(i), Counts: []uint64{1}})
	}
	got := browse(t, m, `
see("#flame > *"); see("#about, #counts td");
const rows = () => seen.push(String(all("#functions tr").length));
rows(); byId("more").click(); rows();`)
	want := []string{"whole profile|main|250 narrow frames", "hash 0x1f|0|1||1|1,000||indirect call 0|10|9 × f01 × (unknown)", "200", "251"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
