// Package page writes a profile, or the difference of two, as one page that needs no other file and no network.
package page

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/internal/report/check"
	"github.com/profconv/profconv/internal/report/inspect"
	"github.com/profconv/profconv/internal/report/source"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

//go:embed assets
var assets embed.FS

// scripts share one scope, in this order.
var scripts = []string{"base.js", "model.js", "flame.js", "functions.js", "source.js", "detail.js", "reports.js", "main.js"}

// DefaultNodes is how many nodes of a tree a browser opens at once.
const DefaultNodes = 150_000

// Options say what a page holds.
type Options struct {
	Title string
	// Sources are embedded only if the tree has a root.
	Sources *source.Tree
	// Nodes limits each tree to its heaviest.
	Nodes int
	// AfterInlining chooses the counters that are compared.
	AfterInlining bool
}

// Profile is a map and how it came about, which may be unknown.
type Profile struct {
	Map     *symbolmap.Map
	History *history.History
}

// side is one profile of a page, with all that is found out about it.
type side struct {
	Profile
	env     *plugins.Env
	summary inspect.View
	index   *source.Index
	stacks  []*history.Stacks
	// noStacks says why those of the inputs are left out, and noMatch why the profile was not compared with the binaries.
	noStacks, noMatch string
	match             *check.Match
}

// Write makes the page of one profile, or of the change from a first to a second.
func Write(ctx context.Context, env *plugins.Env, w io.Writer, options Options, profiles ...Profile) error {
	b := &builder{env: env, options: options, functions: functions{byName: map[string]int32{}}, fileNumbers: map[string]int32{}}
	for i, p := range profiles {
		s := &side{Profile: Profile{p.Map, cmp.Or(p.History, &history.History{})}, env: env}
		if parts := p.Map.Parts(); parts&symbolmap.SamplesPart != 0 && parts&symbolmap.CountersPart != 0 {
			return errors.New("samples and counters have no common scale; make a page for each")
		}
		if i > 0 {
			// Given an old and a new build, each profile gets its own.
			reversed := *env
			reversed.Binaries, s.env = slices.Clone(env.Binaries), &reversed
			slices.Reverse(reversed.Binaries)
		}
		if err := s.study(ctx); err != nil {
			return err
		}
		b.sides = append(b.sides, s)
	}
	d, err := b.build(ctx)
	if err != nil {
		return err
	}
	return d.write(w)
}

// study goes on without what a binary does not give, and the page then says so.
func (s *side) study(ctx context.Context) error {
	h := s.History
	tasks := []func() error{
		func() (err error) {
			s.index, err = source.Open(ctx, s.env, s.Map, h)
			return err
		},
		func() (err error) {
			if s.summary, err = inspect.Describe("", s.Map, inspect.Options{Top: longestList}); err != nil {
				return err
			}
			var failure error
			if s.stacks, s.noStacks, failure = h.CallStacks(ctx, s.env, s.Map); failure != nil {
				s.stacks, s.noStacks = nil, failure.Error()
			}
			if len(s.env.Binaries) > 0 && (h.Recording == nil || h.Mixed) && h.RefreshedFor() == nil && !s.Map.Samples.NoLines {
				if s.match, failure = check.MatchOf(ctx, history.Muted(s.env), s.Map); failure != nil {
					s.match, s.noMatch = nil, failure.Error()
				}
			}
			return context.Cause(ctx)
		},
	}
	if err := parallel.Tasks(ctx, s.env.Threads(), tasks...); err != nil {
		return err
	}
	for _, stacks := range s.stacks {
		s.index.Declare(stacks)
	}
	return nil
}

// document is the data that the scripts read.
type document struct {
	Title string `json:"title"`
	// Sides has the names of the profiles of a comparison.
	Sides []string `json:"sides"`
	Facts []fact   `json:"facts"`
	// Notices say what the page leaves out.
	Notices []string   `json:"notices"`
	Names   nameTable  `json:"names"`
	Files   []*file    `json:"files"`
	Views   []viewData `json:"views"`
	Reports []report   `json:"reports"`
}

// builder gathers a document.
type builder struct {
	env     *plugins.Env
	options Options
	sides   []*side
	functions
	files       []*file
	fileNumbers map[string]int32
	notices     []string
}

func (b *builder) isDiff() bool { return len(b.sides) > 1 }

func (b *builder) notice(text string) { b.notices = append(b.notices, textio.Printable(text)) }

func (b *builder) build(ctx context.Context) (d *document, err error) {
	d = &document{Title: textio.Printable(b.options.Title)}
	for _, s := range b.sides {
		if b.isDiff() {
			d.Sides = append(d.Sides, textio.Printable(s.inputNames()))
		}
	}
	if p := b.sides[0].summary.SampleProfile; p != nil {
		b.byName, b.all = make(map[string]int32, 2*p.Functions), make([]function, 0, 2*p.Functions)
	}
	b.learnNames()
	for _, t := range b.trees() {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		d.Views = append(d.Views, b.encode(t))
	}
	if d.Facts, d.Reports, err = b.reports(); err != nil {
		return nil, err
	}
	if d.Names, err = b.nameTable(ctx); err != nil {
		return nil, err
	}
	if err := b.embedSources(ctx); err != nil {
		return nil, err
	}
	d.Files, d.Notices = b.files, b.notices
	return d, nil
}

// asset has the line ends that a browser sees, however the files were checked out, as it checks their hashes.
func asset(names ...string) (text, policy string) {
	for _, name := range names {
		data, _ := assets.ReadFile("assets/" + name) // they are compiled in
		text += "\n" + strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	hash := sha256.Sum256([]byte(text))
	return text, "'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
}

func (d *document) write(w io.Writer) error {
	skeleton, _ := asset("page.html")
	style, stylePolicy := asset("page.css")
	script, scriptPolicy := asset(scripts...)
	fill := strings.NewReplacer("@STYLE@", style, "@SCRIPT@", script, "@POLICY@", "script-src "+scriptPolicy+"; style-src "+stylePolicy)
	before, after, _ := strings.Cut(skeleton[1:], "@DATA@")
	if _, err := fill.WriteString(w, before); err != nil {
		return err
	}
	// The encoder escapes < and >, so no name or source line can end the element that holds the data.
	if err := json.NewEncoder(w).Encode(d); err != nil {
		return err
	}
	_, err := fill.WriteString(w, after)
	return err
}
