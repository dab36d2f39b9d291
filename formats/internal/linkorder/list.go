package linkorder

import (
	"io"
	"strings"
	"unicode"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// Listable reports whether a name is one word of a line that is no comment. The files for layout have no escapes.
func Listable(name string) bool {
	return name != "" && name[0] != '#' && !strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || unicode.IsControl(r) })
}

// List is a symbol ordering file.
type List struct {
	env                        *plugins.Env
	names, unlistable, skipped []string
	seen, interposed           map[string]bool
}

// NewList returns an empty list that passes over the interposed names, of which lld would warn.
func NewList(env *plugins.Env, interposed map[string]bool) *List {
	return &List{env: env, seen: map[string]bool{}, interposed: interposed}
}

// Add appends the names that the list does not have yet, as lld warns of repeats.
func (l *List) Add(names ...string) {
	for _, name := range names {
		switch {
		case l.seen[name]:
		case l.interposed[name]:
			l.skipped = append(l.skipped, name)
		case Listable(name):
			l.names = append(l.names, name)
		default:
			l.unlistable = append(l.unlistable, name)
		}
		l.seen[name] = true
	}
}

// Write writes the list, which must not be empty: lld would take that in silence.
func (l *List) Write(w io.Writer) error {
	if warnUnlistable(l.env, l.unlistable); len(l.names) == 0 {
		return errNothingListed
	}
	if len(l.skipped) > 0 {
		l.env.Notef("the order leaves out %s, as lld warns of a name that a library has too", textio.Some(l.skipped))
	}
	l.env.Notef("the order has %s", textio.Plural(len(l.names), "symbol"))
	_, err := io.WriteString(w, strings.Join(l.names, "\n")+"\n")
	return err
}

func warnUnlistable(env *plugins.Env, names []string) {
	env.Warnf("unlisted-functions", uint64(len(names)), "a list of symbols cannot hold the name %s, which stays where the linker puts it; rename it if it is hot", textio.Some(names))
}
