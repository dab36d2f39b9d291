package pairing

import (
	"errors"
	"fmt"
	"slices"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

var errNamesake = errors.New("the file of that name ran under another path; give this one with --binary too")

// byPath reports whether the binary is the file at the mapping's path, or a copy of it, with no build id to prove that it ran.
func (m *Mapping) byPath() bool { return m.ID.BuildID == "" && m.ID.Path != "" && !m.byName }

// dropNamesakes lets the exact path win where several programs of one file name were recorded without build ids.
func (b *Binary) dropNamesakes() {
	if !slices.ContainsFunc(b.Mappings, (*Mapping).byPath) {
		return
	}
	b.Mappings = slices.DeleteFunc(b.Mappings, func(m *Mapping) bool {
		if m.byName && m.ID.BuildID == "" {
			m.Binary, m.Missing = nil, fmt.Errorf("%s: %w", m.ID.Path, errNamesake)
		}
		return m.Binary == nil
	})
}

// NameGuesses tells the user of each pair that no build id proves.
func (r *Result) NameGuesses(env *plugins.Env) {
	for _, b := range r.Binaries {
		var paths []string
		guessed := false
		for _, m := range b.Mappings {
			if !m.sampled() || b.renamed {
				continue
			}
			if !slices.Contains(paths, m.ID.Path) && m.ID.Path != "" {
				paths = append(paths, m.ID.Path)
			}
			switch {
			case m.byPath():
				env.Notef("the recording has no build id for %s, so %s is paired with it by name, as the build that is at that path now", m.ID.Path, b.Path)
			case m.byName && m.ID.BuildID == "":
				guessed = true
				env.Notef("the recording has no build id for %s, so %s is paired with it by name alone", m.ID.Path, b.Path)
			}
		}
		if guessed && len(paths) > 1 {
			env.Warnf("paired-by-name", 1, "%s is taken for all of %s by its name, and they may be different builds; record with --buildid-mmap to tell them apart",
				b.Path, textio.Some(paths))
		}
	}
}
