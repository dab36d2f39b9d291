package perfscript

import "github.com/profconv/profconv/internal/textio"

// cutWord returns the first word of text and what follows it. Unlike [textio.CutWord], it leaves each field the blanks
// before it, since widths tell fields apart.
func cutWord(text []byte) (word, rest []byte) {
	text = textio.SkipBlanks(text)
	n := 0
	for n < len(text) && !textio.IsBlank(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// hexDigits has the value of each hexadecimal digit, plus one. BenchmarkCutHex shows its gain.
var hexDigits = [256]uint8{
	'0': 1, '1': 2, '2': 3, '3': 4, '4': 5, '5': 6, '6': 7, '7': 8, '8': 9, '9': 10,
	'a': 11, 'b': 12, 'c': 13, 'd': 14, 'e': 15, 'f': 16, 'A': 11, 'B': 12, 'C': 13, 'D': 14, 'E': 15, 'F': 16,
}

// cutHex reads the hexadecimal number that text starts with.
func cutHex(text []byte) (value uint64, rest []byte, ok bool) {
	n := 0
	for ; n < len(text) && hexDigits[text[n]] != 0; n++ {
		value = value<<4 | uint64(hexDigits[text[n]]-1)
	}
	return value, text[n:], n > 0 && n <= 16
}

func parseHex(word []byte) (uint64, bool) {
	value, rest, ok := cutHex(word)
	return value, ok && len(rest) == 0
}
