package textio

import "testing"

func TestCutWord(t *testing.T) {
	for text, want := range map[string][2]string{"": {}, "a": {"a", ""}, "a \t": {"a", ""}, "ab\t c d": {"ab", "c d"}, " a": {"", "a"}} {
		if word, rest := CutWord([]byte(text)); [2]string{string(word), string(rest)} != want {
			t.Errorf("%q gives %q and %q", text, word, rest)
		}
	}
}

func TestIsDecimal(t *testing.T) {
	for word, want := range map[string]bool{"": false, "09": true, "1/": false, ":": false, "-1": false} {
		if IsDecimal([]byte(word)) != want {
			t.Errorf("%q does not give %v", word, want)
		}
	}
}
