package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/report/source"
	"github.com/profconv/profconv/internal/textio"
)

const (
	// contextLines are embedded before and after those that the page refers to.
	contextLines = 3
	// A line further than longestFunction from the start of its function does not bring those between.
	longestFunction = 20_000
	mostSourceBytes = 32 << 20
)

// file is one that debug information names.
type file struct {
	Path     string    `json:"path"`
	Excerpts []excerpt `json:"excerpts,omitempty"`
	// Problem says why there are none though they were asked for, or why they may be wrong.
	Problem string `json:"problem,omitempty"`

	recorded string
	wanted   []lineRange
	weight   float64
}

type excerpt struct {
	First int    `json:"first"`
	Text  string `json:"text"`
}

type lineRange struct{ first, last int }

func (f *file) want(first, last int) {
	if r := (lineRange{first, last}); len(f.wanted) == 0 || f.wanted[len(f.wanted)-1] != r {
		f.wanted = append(f.wanted, r)
	}
}

func (b *builder) file(recorded string) int32 {
	number, known := b.fileNumbers[recorded]
	if !known {
		number, b.files = int32(len(b.files)), append(b.files, &file{Path: textio.Printable(b.options.Sources.Path(recorded)), recorded: recorded})
		b.fileNumbers[recorded] = number
	}
	return number
}

// embedSources adds the text of the listed functions, and no more of their files.
func (b *builder) embedSources(ctx context.Context) error {
	tree := b.options.Sources
	if !tree.HasRoot() {
		return nil
	}
	files := slices.SortedStableFunc(slices.Values(b.files), func(x, y *file) int { return cmp.Compare(y.weight, x.weight) })
	failures := make([]error, len(files))
	err := parallel.For(ctx, b.env.Threads(), len(files), func(_, i int) error {
		var lines []string
		if lines, failures[i] = tree.Lines(files[i].recorded); failures[i] == nil {
			files[i].excerpt(lines)
		}
		return nil
	})
	var size, embedded, outside, excess int
	for i, f := range files {
		for _, e := range f.Excerpts {
			size += len(e.Text)
		}
		switch {
		case failures[i] != nil:
			if f.Problem = textio.Printable(fmt.Sprintf("The source is not on the page: %v.", failures[i])); errors.Is(failures[i], source.ErrOutside) {
				outside++
			}
		case size > mostSourceBytes:
			f.Excerpts, f.Problem, excess = nil, "The source is not on the page, which has no room for it.", excess+1
		default:
			embedded++
		}
	}
	if excess > 0 {
		b.notice(fmt.Sprintf("The sources of the %s lightest files are left out, beyond the limit of %d MiB.", textio.Number(excess), mostSourceBytes>>20))
	}
	switch {
	case err != nil:
	case len(files) == 0:
		b.env.Warnf("no-source", 1, "the page has no source, as the files of its functions are not known; give a build with -g as --binary")
	case embedded == 0:
		b.env.Warnf("no-source", 1, "the page has no source; %s: %v; check source-root, and rename the start of the path with source-map", files[0].Path, failures[0])
	default:
		b.env.Notef("the page has source text of %s; %s outside the source root, %s not read",
			textio.Plural(embedded, "file"), textio.Number(outside), textio.Number(len(files)-embedded-outside))
	}
	return err
}

func (f *file) excerpt(lines []string) {
	slices.SortFunc(f.wanted, func(a, b lineRange) int { return a.first - b.first })
	var joined []lineRange
	for _, r := range f.wanted {
		if r.last > len(lines) {
			f.Problem = "The file is shorter than the one that was compiled, so its text may not fit the counts."
		}
		r = lineRange{max(r.first-contextLines, 1), min(r.last+contextLines, len(lines))}
		if last := len(joined) - 1; last >= 0 && r.first <= joined[last].last+1 {
			joined[last].last = max(joined[last].last, r.last)
		} else if r.first <= r.last {
			joined = append(joined, r)
		}
	}
	for _, r := range joined {
		shown := lines[r.first-1 : r.last]
		for i, line := range shown {
			shown[i] = source.Display(line)
		}
		f.Excerpts = append(f.Excerpts, excerpt{r.first, strings.Join(shown, "\n")})
	}
}
