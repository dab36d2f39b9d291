package textio

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// YAMLScalar quotes text where YAML would take it for something else, as LLVM does.
func YAMLScalar(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf || unicode.IsControl(r) }) {
		return strconv.Quote(strings.ToValidUTF8(text, "\uFFFD")) // Go's escapes are YAML's too
	}
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-^., ", r)
	}
	if text == "" || strings.ContainsFunc(text, special) || strings.ContainsAny(text[:1], "-, ") || strings.HasSuffix(text, " ") || isTyped(text) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return text
}

func isTyped(text string) bool {
	switch text {
	case "null", "Null", "NULL", "true", "True", "TRUE", "false", "False", "FALSE", ".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN":
		return true
	}
	_, notFloat := strconv.ParseFloat(text, 64)
	_, notInteger := strconv.ParseUint(text, 0, 64)
	return !unicode.IsLetter(rune(text[0])) && (notFloat == nil || notInteger == nil)
}
