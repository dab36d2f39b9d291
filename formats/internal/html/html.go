// Package html is the writer of package page.
package html

import (
	"context"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/internal/report/page"
	"github.com/profconv/profconv/internal/report/source"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Plugin returns the format.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: history.Viewer, Doc: "one page with flame graphs, callers, the source with its counts, and what the compiler sees",
		Options: []plugins.Option{
			{Name: "title", Kind: plugins.Text, Default: "Profile", Doc: "the heading of the page"},
			{Name: "source-root", Kind: plugins.Text, Doc: "embed the source of the profiled functions, from under this directory only"},
			{Name: "source-map", Kind: plugins.Text, Doc: "rename the start of source paths, as OLD=NEW, with semicolons between several"},
			{Name: "nodes", Kind: plugins.Integer, Default: strconv.Itoa(page.DefaultNodes), Doc: "keep this many of the heaviest nodes of each graph; 0 keeps all"},
		},
		Check: func(env *plugins.Env, _ plugins.Role) error {
			_, err := options(env.Options)
			return err
		},
		Write:      write,
		Holds:      symbolmap.SamplesPart | symbolmap.CountersPart | symbolmap.HeapPart,
		Extensions: []string{".html", ".htm"},
	}
}

func options(values plugins.Values) (o page.Options, err error) {
	const all = math.MaxInt32 / 4
	if o.Title, o.Nodes = values["title"], int(min(values.Integer("nodes"), all)); o.Nodes == 0 {
		o.Nodes = all
	}
	o.Sources, err = source.NewTree(values["source-root"], strings.FieldsFunc(values["source-map"], func(r rune) bool { return r == ';' }))
	return o, err
}

func write(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	o, err := options(env.Options)
	if err != nil {
		return err
	}
	return page.Write(ctx, env, w, o, page.Profile{Map: m, History: history.From(ctx)})
}
