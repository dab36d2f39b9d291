package contexts

import "testing"

func TestShorten(t *testing.T) {
	for _, c := range []struct {
		frames           string
		recursion, depth int
		want             string
	}{
		{"maaab", 9, 9, "mab"}, {"mababababc", 9, 9, "mabc"}, {"aabaabc", 9, 9, "abc"}, {"abcabd", 9, 9, "abcabd"},
		{"ababaa", 1, 9, "ababa"}, {"aaa", 0, 9, "aaa"}, {"abbcd", 9, 3, "bcd"}, {"ab", 9, 0, ""}, {"", 9, 9, ""},
	} {
		if got := string(shorten([]byte(c.frames), c.recursion, c.depth)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
