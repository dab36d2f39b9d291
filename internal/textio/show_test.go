package textio

import (
	"strings"
	"testing"
)

func TestIsPlainSeesEveryByteInEveryPlace(t *testing.T) {
	for _, filler := range []string{" ", "~"} {
		for at := range 19 {
			for b := range 256 {
				text := []byte(strings.Repeat(filler, 19))
				if text[at] = byte(b); isPlain(string(text)) != (b >= ' ' && b <= '~') {
					t.Fatalf("isPlain(%q) is wrong", text)
				}
			}
		}
	}
}

func BenchmarkPrintable(b *testing.B) {
	const name = "_ZN8nlohmann6detail5lexerINS_10basic_jsonEE4scanEv"
	for title, text := range map[string]string{"plain": name, "by rune": name + "é"} {
		b.Run(title, func(b *testing.B) {
			for b.Loop() {
				Printable(text)
			}
		})
	}
}
