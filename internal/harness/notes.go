package harness

import (
	"strings"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

const countMark = "\x00"

// NoteCount makes a note with a number of things in it, which adds up over all calls of a reader.
func NoteCount(env *plugins.Env, before string, n uint64, noun, after string) {
	if env.Report != nil {
		env.Report(Recount(plugins.Message{Kind: plugins.NoteMessage, Key: noun, Cause: before + countMark + after}, n))
	}
}

// IsCountedNote reports whether [NoteCount] made a message. Those with one cause add up.
func IsCountedNote(m plugins.Message) bool {
	return m.Kind == plugins.NoteMessage && strings.Contains(m.Cause, countMark)
}

// Recount returns a counted note with another number.
func Recount(m plugins.Message, n uint64) plugins.Message {
	m.Count, m.Text = n, strings.Replace(m.Cause, countMark, textio.Plural(n, m.Key), 1)
	return m
}
