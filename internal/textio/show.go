package textio

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable escapes what a terminal would act on: control characters, line breaks, direction overrides and invalid UTF-8.
func Printable(text string) string {
	if isPlain(text) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r) {
			quoted := strconv.QuoteToASCII(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// isPlain spares nearly all text the cost of escaping. It looks at eight bytes a turn: see BenchmarkPrintable.
func isPlain(text string) bool {
	const each = 0x0101010101010101
	for ; len(text) >= 8; text = text[8:] {
		// A byte below the blank, or above the tilde, sets a top bit.
		if word := binary.LittleEndian.Uint64([]byte(text[:8])); (word|(word-' '*each)|(word+each))&(0x80*each) != 0 {
			return false
		}
	}
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// Excerpt quotes the start of a piece of input, for an error message.
func Excerpt[T string | []byte](text T) string {
	const limit = 60
	if len(text) > limit {
		return strconv.Quote(string(text[:limit])) + "..."
	}
	return strconv.Quote(string(text))
}

// Number writes n with commas between thousands.
func Number[T int | uint64](n T) string {
	var room [32]byte
	text, size := room[:0], uint64(n)
	if n < 0 {
		text, size = append(text, '-'), -size
	}
	digits := strconv.AppendUint(make([]byte, 0, 20), size, 10)
	for i, digit := range digits {
		if i > 0 && (len(digits)-i)%3 == 0 {
			text = append(text, ',')
		}
		text = append(text, digit)
	}
	return string(text)
}

// Plural writes a number with its noun, as in "1 file" and "1,024 files".
func Plural[T int | uint64](n T, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ry"):
		noun = noun[:len(noun)-1] + "ies"
	case strings.HasSuffix(noun, "ch") || strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Percent writes part as a share of whole.
func Percent(part, whole uint64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}

// Some lists the first few of many names.
func Some(names []string) string {
	const limit = 5
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names[:limit], ", "), Number(len(names)-limit))
}
