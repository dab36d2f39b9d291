package inspect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// search finds a function by any name that a user may know it by. A nil search asks for none.
type search struct {
	wanted, hashed string
	answers        map[string]bool
	found          bool
	similar        []string
}

func newSearch(wanted string) *search {
	if wanted == "" {
		return nil
	}
	return &search{wanted: wanted, hashed: symbolmap.NameOfGUID(symbolmap.GUID(wanted)), answers: map[string]bool{}}
}

func (s *search) matches(name string) bool {
	matches, known := s.answers[name]
	if known {
		return matches
	}
	_, symbol := names.SplitLocal(name)
	demangled := names.Demangle(symbol)
	matches = slices.Contains([]string{name, symbol, demangled, names.Short(symbol)}, s.wanted) || name == s.hashed
	if !matches && (strings.Contains(name, s.wanted) || strings.Contains(demangled, s.wanted)) {
		s.similar = append(s.similar, name)
	}
	s.answers[name], s.found = matches, s.found || matches
	return matches
}

func (s *search) failure(parts symbolmap.Parts) error {
	switch {
	case s == nil || s.found:
		return nil
	case parts == parts.Unsymbolized():
		return errors.New("a recording holds addresses, not functions; give --binary")
	case len(s.similar) > 0:
		slices.Sort(s.similar)
		return fmt.Errorf("the profile has no function %s; it has %s", textio.Excerpt(s.wanted), textio.Some(s.similar))
	}
	return fmt.Errorf("the profile has no function %s; list them all with --top 0", textio.Excerpt(s.wanted))
}
