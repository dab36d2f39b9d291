// Package perftest describes what a reader made of a recording, for tests.
package perftest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Outcome is a map, and all that was said while it was read.
type Outcome struct {
	Map *symbolmap.Map
	// Lines has a line for each event, binary, count, tally, warning and note. Its first word says which.
	Lines []string
}

// Read reads an input with so many threads.
func Read(t plugintest.T, p plugins.Plugin, options string, threads int, input plugins.Input) (Outcome, error) {
	t.Helper()
	var (
		lock    sync.Mutex
		tallies = map[string]uint64{}
		notes   []string
	)
	r := plugintest.New(t, p, options)
	r.Jobs = threads
	r.Report = func(m plugins.Message) {
		lock.Lock()
		defer lock.Unlock()
		switch m.Kind {
		case plugins.TallyMessage:
			tallies["tally "+m.Key+" "+m.Text] += m.Count
		case plugins.WarningMessage:
			tallies["warning "+m.Key] += m.Count
			notes = append(notes, "text "+m.Text)
		case plugins.NoteMessage:
			notes = append(notes, "note "+m.Text)
		}
	}
	m, err := r.Read(input)
	if err != nil {
		return Outcome{}, err
	}
	lines := Describe(&m.Addresses)
	for _, key := range slices.Sorted(maps.Keys(tallies)) {
		lines = append(lines, fmt.Sprintf("%s x%d", key, tallies[key]))
	}
	slices.Sort(notes)
	return Outcome{m, append(lines, slices.Compact(notes)...)}, nil
}

// Describe lists addresses in their own order.
func Describe(a *symbolmap.Addresses) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for e := range a.Events() {
		add("event %s x%d%s%s", e.Name, e.Samples, map[bool]string{true: " branches"}[e.Branches], map[bool]string{true: " counted"}[e.Counted])
	}
	for b := range a.Binaries() {
		for offset, n := range b.Hits() {
			add("hit %s %x x%d", name(b), offset, n)
		}
		for r, n := range b.Ranges() {
			add("range %s %x-%x x%d", name(b), r.First, r.Last, n)
		}
		for branch, n := range b.Branches() {
			add("branch %s %s->%x x%d", name(b), strings.Replace(fmt.Sprintf("%x", branch.From), "ffffffffffffffff", "out", 1), branch.To, n)
		}
		for branch, n := range b.Mispredicted() {
			add("mispredicted %s %x->%s x%d", name(b), branch.From, strings.Replace(fmt.Sprintf("%x", branch.To), "ffffffffffffffff", "next", 1), n)
		}
		for offset, n := range b.NotTaken() {
			add("not-taken %s %x x%d", name(b), offset, n)
		}
	}
	for stack, n := range a.Stacks() {
		var words []string
		for _, frame := range stack.Frames {
			words = append(words, place(frame))
		}
		for _, jump := range stack.Jumps {
			words = append(words, place(jump.From)+"->"+place(jump.To))
		}
		add("stack %s x%d", strings.Join(words, " "), n)
	}
	return lines
}

func name(b *symbolmap.Binary) string {
	id := b.ID()
	text := cmp.Or(id.Path, "unnamed") + []string{"", "@zero", "@page", "@_text", "@_stext"}[id.Origin]
	if id.BuildID != "" {
		text += "#" + id.BuildID
	}
	return text
}

func place(a symbolmap.Address) string {
	if a.Binary == nil {
		return "?"
	}
	return fmt.Sprintf("%s+%x", name(a.Binary), a.Offset)
}

// Select returns the lines whose first word is among kinds, which are separated by spaces.
func (o Outcome) Select(kinds string) []string {
	return slices.DeleteFunc(slices.Clone(o.Lines), func(line string) bool {
		kind, _, _ := strings.Cut(line, " ")
		return !slices.Contains(strings.Fields(kinds), kind)
	})
}

// Expect fails unless the lines of those kinds are the wanted ones.
func (o Outcome) Expect(t plugintest.T, kinds string, want ...string) {
	t.Helper()
	if got := o.Select(kinds); !slices.Equal(want, got) {
		t.Fatalf("lines of kind %s (-want +got):\n%s", kinds, gocmp.Diff(want, got))
	}
}

// ExpectText fails unless a note or a warning holds the text.
func (o Outcome) ExpectText(t plugintest.T, text string) {
	t.Helper()
	if said := strings.Join(o.Select("note text"), "\n"); !strings.Contains(said, text) {
		t.Fatalf("nothing says %q in:\n%s", text, said)
	}
}

// ExpectError fails unless err holds the text.
func ExpectError(t plugintest.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}
