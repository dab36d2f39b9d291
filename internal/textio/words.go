package textio

// IsBlank reports whether c is a space or a tab.
func IsBlank(c byte) bool { return c == ' ' || c == '\t' }

// SkipBlanks returns text without the blanks that it starts with.
func SkipBlanks(text []byte) []byte {
	for len(text) > 0 && IsBlank(text[0]) {
		text = text[1:]
	}
	return text
}

// CutWord splits text at its first run of blanks, which belongs to neither part.
func CutWord(text []byte) (word, rest []byte) {
	for i, c := range text {
		if IsBlank(c) {
			return text[:i], SkipBlanks(text[i:])
		}
	}
	return text, nil
}

// IsDecimal reports whether a word is one or more digits.
func IsDecimal(word []byte) bool {
	for _, c := range word {
		if c < '0' || c > '9' {
			return false
		}
	}
	return len(word) > 0
}
