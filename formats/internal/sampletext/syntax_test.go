package sampletext

import (
	"bytes"
	"strconv"
	"testing"
)

func BenchmarkParseNumber(b *testing.B) {
	words := bytes.Fields([]byte("3 0 12 48211 7 1 903 26 1720455"))
	b.Run("own", func(b *testing.B) {
		for b.Loop() {
			for _, word := range words {
				parseNumber(word)
			}
		}
	})
	b.Run("strconv", func(b *testing.B) {
		for b.Loop() {
			for _, word := range words {
				_, _ = strconv.ParseUint(string(word), 10, 64)
			}
		}
	})
}
