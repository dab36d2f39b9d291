package sampletext

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// role is where in a line a name stands. The format has no quoting, so each role rules out some names.
type role uint8

const (
	asFunction role = 1 << iota
	asFrame
	asInlined
	asTarget
)

// checkName fails if LLVM or this package would read back something other than the name.
func checkName(function string, as role) error {
	if flaw := flawOf(function, as); flaw != "" {
		return fmt.Errorf("%s cannot hold the name %s, which %s; write sample-extbinary", name, textio.Excerpt(function), flaw)
	}
	return nil
}

func flawOf(function string, as role) string {
	switch {
	case isIdentifier(function):
		return ""
	case strings.ContainsFunc(function, unicode.IsControl):
		return "has a control character"
	case function[0] == ' ':
		return "starts with a blank"
	case function[0] >= 0xfe || strings.HasPrefix(function, "\ufeff"):
		return "starts like a byte-order mark"
	case as == asFunction && (function[0] == '#' || function[0] == '['):
		return "would be read as a comment or a context"
	case as == asFrame && (strings.Contains(function, ":") || strings.Contains(" "+function+" ", frameSeparator)):
		return "would be read as several parts of a context"
	case as == asInlined && isDigit(function[0]) && !symbolmap.IsGUID(function):
		return "would be read as a count"
	case as == asInlined && strings.HasPrefix(function, vtablesWord):
		return "would be read as a list of vtables"
	case as == asTarget && (function[0] == ':' || holdsCount(function)):
		return "would be read as several call targets"
	}
	return ""
}

// isIdentifier is the quick way out for nearly all names.
func isIdentifier(function string) bool {
	for i := range len(function) {
		if b := function[i]; b-'A' > 'z'-'A' && !isDigit(b) && b != '.' && b != '$' {
			return false
		}
	}
	return !isDigit(function[0]) && function[0] != '['
}

// holdsCount reports whether a word other than the last ends in a colon and digits.
func holdsCount(function string) bool {
	words := strings.Split(function, " ")
	for _, word := range words[:len(words)-1] {
		if endsInCount([]byte(word)) {
			return true
		}
	}
	return false
}
