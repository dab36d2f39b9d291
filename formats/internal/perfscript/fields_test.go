package perfscript

import (
	"bytes"
	"strconv"
	"testing"
)

func BenchmarkCutHex(b *testing.B) {
	text := []byte("7f3a9c41d2e0/0x7f3a9c41d1b8/P/-/-/0/")
	b.Run("table", func(b *testing.B) {
		for b.Loop() {
			cutHex(text)
		}
	})
	b.Run("strconv", func(b *testing.B) {
		for b.Loop() {
			_, _ = strconv.ParseUint(string(text[:bytes.IndexByte(text, '/')]), 16, 64)
		}
	})
}
