package converters

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// log gathers the messages of plugins into a result that does not depend on the timing of threads.
type log struct {
	Result
	progress func(stage string, done, total uint64)
	lock     sync.Mutex
	warnings harness.Warnings
	noted    map[string]plugins.Message
	// muted are the codes of warnings that are dropped.
	muted []string
}

func (l *log) record(stage string, m plugins.Message) {
	l.lock.Lock()
	defer l.lock.Unlock()
	switch m.Kind {
	case plugins.NoteMessage:
		l.note(m)
	case plugins.WarningMessage:
		if !slices.Contains(l.muted, m.Key) {
			l.warnings.Add(m)
		}
	case plugins.DamagedMessage:
		l.Skipped = append(l.Skipped, Skip{m.Key, m.Text})
		l.warner().Warnf("damaged-input", 1, "an input that cannot be read is left out")
	case plugins.DetailMessage:
		if l.Details == nil {
			l.Details = map[string][]json.RawMessage{}
		}
		if json.Valid([]byte(m.Text)) {
			l.Details[m.Key] = append(l.Details[m.Key], json.RawMessage(m.Text))
		}
	case plugins.TallyMessage:
		i := slices.IndexFunc(l.Tallies, func(t Tally) bool { return t.Unit == m.Key })
		if i < 0 {
			i, l.Tallies = len(l.Tallies), append(l.Tallies, Tally{Unit: m.Key, Outcomes: map[string]uint64{}})
		}
		tally := &l.Tallies[i]
		tally.Total = symbolmap.Add(tally.Total, m.Count)
		tally.Outcomes[m.Text] = symbolmap.Add(tally.Outcomes[m.Text], m.Count)
	case plugins.ProgressMessage:
		if l.progress != nil {
			l.progress(stage, m.Count, m.Total)
		}
	}
}

// note says each text once, and adds up counted notes.
func (l *log) note(m plugins.Message) {
	key := m.Text
	if harness.IsCountedNote(m) {
		key = m.Cause
		m = harness.Recount(m, symbolmap.Add(l.noted[key].Count, m.Count))
	}
	if old, known := l.noted[key]; !known {
		l.Notes = append(l.Notes, m.Text)
	} else if old.Text != m.Text {
		l.Notes[slices.Index(l.Notes, old.Text)] = m.Text
	}
	if l.noted == nil {
		l.noted = map[string]plugins.Message{}
	}
	l.noted[key] = m
}

// messages returns the notes, warnings and details of a log that is no longer written to, for another to record.
func (l *log) messages() []plugins.Message {
	messages := l.warnings.List()
	for _, note := range l.Notes {
		messages = append(messages, plugins.Message{Kind: plugins.NoteMessage, Text: note})
	}
	for key, items := range l.Details {
		for _, item := range items {
			messages = append(messages, plugins.Message{Kind: plugins.DetailMessage, Key: key, Text: string(item)})
		}
	}
	return messages
}

// unwrite takes back the outputs of a run that has failed after all.
func (l *log) unwrite(cause error) {
	l.Written, l.AlsoWritten = nil, nil
	for i := range l.Binaries {
		if b := &l.Binaries[i]; b.Written != nil {
			b.Status, b.Reason, b.Written, b.AlsoWritten = statusFailed, cause.Error(), nil, nil
		}
	}
}

// warner serves the log's own warnings, while it holds its lock.
func (l *log) warner() *plugins.Env { return &plugins.Env{Report: l.warnings.Add} }

func (l *log) skipEmpty(name string) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.Skipped = append(l.Skipped, Skip{name, "it is empty"})
	l.warner().Warnf("empty-input", 1, "%s is empty and is left out; a process that is killed leaves such a file", name)
}

// sortNotes orders the notes so far. Those of readers come from many threads; those of steps are in order.
func (l *log) sortNotes() {
	l.lock.Lock()
	defer l.lock.Unlock()
	slices.Sort(l.Notes)
}

// result returns empty lists, not nil ones, so that the JSON has one shape.
func (l *log) result() *Result {
	l.lock.Lock()
	defer l.lock.Unlock()
	result := l.Result
	result.Read = append([]Reading{}, l.Read...)
	result.Notes = append([]string{}, l.Notes...)
	result.Skipped = sorted(l.Skipped, func(a, b Skip) int { return cmp.Compare(a.Input, b.Input) })
	result.Warnings = []Warning{}
	for _, m := range l.warnings.List() {
		result.Warnings = append(result.Warnings, Warning{m.Key, m.Count, m.Text, m.Remedy})
	}
	// Backwards through the alphabet, samples come before ranges and branches.
	result.Tallies = sorted(l.Tallies, func(a, b Tally) int { return cmp.Compare(b.Unit, a.Unit) })
	return &result
}

func sorted[T any](items []T, compare func(a, b T) int) []T {
	items = append([]T{}, items...)
	slices.SortFunc(items, compare)
	return items
}
