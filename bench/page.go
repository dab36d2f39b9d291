package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/profconv/profconv/internal/testing/browser"
)

func pageBenchmarks() []benchmark {
	return []benchmark{
		{"page", "page.big", false, []string{"big-line"}, func(l *lab) error {
			return l.timePage("`big`", true, "--binary", l.inCorpus("big.line"), l.inCorpus("big.line.lbr.data"))
		}},
		{"page", "page.million", false, nil, func(l *lab) error {
			profile, err := l.derive("million.txt", func(path string) error { return os.WriteFile(path, millionNodes(), 0o666) })
			if err != nil {
				return err
			}
			return l.timePage("a million nodes", false, profile)
		}},
	}
}

// millionNodes has 50,000 functions with 19 others inlined in each, whose weights fall off as real ones do.
func millionNodes() []byte {
	const functions, inlined = 50_000, 19
	random := rand.New(rand.NewPCG(1, 2))
	var text bytes.Buffer
	for f := range functions {
		n := 1 + 10_000_000/(f+10)
		fmt.Fprintf(&text, "module_%d_function_%d:%d:%d\n 1: %[4]d module_0_function_%d:%[4]d\n", f/100, f, n*(inlined+1), n, random.IntN(100))
		for i := range inlined {
			// Each third callee has the next two within it.
			depth, below := 1+i%3, min(3-i%3, inlined-i)
			fmt.Fprintf(&text, "%*s%d: helper_%d:%d\n%*s1: %d\n", depth, "", 2+i, random.IntN(functions), n*below, depth+1, "", n)
		}
	}
	return text.Bytes()
}

// painted is a script that waits for the next frame to be drawn.
const painted = `new Promise((done) => requestAnimationFrame(() => setTimeout(done)))`

func (l *lab) timePage(name string, judged bool, inputs ...string) error {
	page := l.inWork("page.html")
	runs, err := l.inTurns(3, l.convert(inputs...).to(l.inWork("page.prof")), l.convert(inputs...).to(page))
	if err != nil {
		return err
	}
	opening, searching, err := browse(page, l.repeatsOr(3))
	if err != nil {
		return err
	}
	conversion, writing, target := runs[0], runs[1], ""
	if judged {
		target = verdict("2×", writing.wall <= 2*conversion.wall) + "; " + verdict("2 s", opening.wall < 2) + "; " + verdict("100 ms", searching.wall <= 0.1)
	}
	l.report.add("The page", cell{"Profile", name}, cell{"Conversion", seconds(conversion.wall)}, cell{"Page", seconds(writing.wall)},
		cell{"Ratio", times(writing.wall / conversion.wall)}, cell{"In CPU time", times(writing.cpu / conversion.cpu)}, cell{"Size", megabytes(sizeOf(page))},
		cell{"Opens in", seconds(opening.wall)},
		cell{"Slowest search", seconds(searching.wall)}, cell{"Its CPU time", seconds(searching.cpu)}, cell{"Target", target})
	return nil
}

// browse returns the median time to open a page, and that of the slowest of some searches. Both last until the result is painted.
// The CPU time of a search is that of the page's own thread.
func browse(page string, repeats int) (opening, searching measurement, err error) {
	b, err := browser.Start()
	if err != nil {
		return opening, searching, err
	}
	defer b.Close()
	actions := []func() error{func() error { return b.Open(page, "") }}
	for _, query := range []string{"e", "1", "12", "123", `/[27]_?\d3$/`, "no such name"} {
		actions = append(actions, func() error {
			return b.Eval(fmt.Sprintf(`Object.assign(document.getElementById("search"), { value: %q }).dispatchEvent(new Event("input"))`, query), nil)
		})
	}
	// The first page of a browser also pays for starting it.
	if err := errors.Join(b.Resize(1920, 1080), actions[0]()); err != nil {
		return opening, searching, err
	}
	runs := make([][]measurement, len(actions))
	for range repeats {
		for i, action := range actions {
			var m measurement
			m.cpu, err = b.Work(func() error {
				defer func(start time.Time) { m.wall = time.Since(start).Seconds() }(time.Now())
				return errors.Join(action(), b.Eval(painted, nil))
			})
			if err != nil || len(b.Problems) > 0 {
				return opening, searching, cmp.Or(err, fmt.Errorf("the browser reports %s", b.Problems))
			}
			runs[i] = append(runs[i], m)
		}
	}
	for _, search := range runs[1:] {
		searching = measurement{wall: max(searching.wall, typical(search).wall), cpu: max(searching.cpu, typical(search).cpu)}
	}
	return typical(runs[0]), searching, nil
}
