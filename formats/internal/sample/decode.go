package sample

import (
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/symbolmap"
)

// Damaged adds the remedy to an error in decoding, if there is one.
func Damaged(err error) error {
	if err == nil || errors.Is(err, cursor.ErrJoined) {
		return err
	}
	return fmt.Errorf("%w; copy or write the profile again", err)
}

// TooDeep fails the cursor beyond the limit of inlining, and reports whether it has failed for any reason.
func TooDeep(c *cursor.Cursor, depth int) bool {
	if depth > symbolmap.MaxDepth {
		c.Failf("functions are inlined deeper than the limit of %d", symbolmap.MaxDepth)
	}
	return c.Err() != nil
}

// NameAt returns an entry of a file's table of names, and fails the cursor if there is none.
func NameAt(c *cursor.Cursor, names []string, number uint64) string {
	if number >= uint64(len(names)) || names[number] == "" {
		c.Failf("there is no name number %d", number)
		return ""
	}
	return names[number]
}
