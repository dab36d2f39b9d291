package textio

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/profconv/profconv/internal/fileio"
)

// WriteJSON also escapes the control characters that JSON lets pass and terminals act on.
func WriteJSON(w io.Writer, value any) error {
	var encoded, safe strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r >= 0x7f && r < 0xa0 {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, safe.String())
	return fileio.Cause(err)
}
