// Package html writes a profile as one page that needs no other file and no network.
package html

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

var (
	//go:embed page.html
	skeleton string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// Plugin returns the format.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "html", Doc: "one page with the summary, the hot functions, a flame graph and all counts",
		Options:    []plugins.Option{{Name: "title", Kind: plugins.Text, Default: "Profile", Doc: "the heading of the page"}},
		Write:      write,
		Holds:      symbolmap.SamplesPart | symbolmap.CountersPart,
		Extensions: []string{".html", ".htm"},
	}
}

func write(_ context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	r := newReport(env.Options["title"])
	switch m.Parts() {
	case symbolmap.SamplesPart:
		r.addSamples(&m.Samples)
	case symbolmap.CountersPart:
		r.addCounters(&m.Counters)
	default:
		return errors.New("samples and counters have no common scale; make a page for each")
	}
	before, after, _ := strings.Cut(strings.NewReplacer("@STYLE@", style, "@SCRIPT@", script).Replace(skeleton), "@DATA@")
	if _, err := io.WriteString(w, before); err != nil {
		return err
	}
	// The encoder escapes < and >, so no name can end the element that holds the data.
	if err := json.NewEncoder(w).Encode(r); err != nil {
		return err
	}
	_, err := io.WriteString(w, after)
	return err
}
