package source

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOnlyFilesUnderTheRootAreRead(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	err := errors.Join(os.MkdirAll(in("src/sub"), 0o777), os.Mkdir(in("src2"), 0o777),
		os.WriteFile(in("src/a.c"), []byte("inside"), 0o666), os.WriteFile(in("secret"), []byte("outside"), 0o666), os.WriteFile(in("src2/a.c"), []byte("outside"), 0o666))
	if err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"src/out": "../secret", "src/absolute": in("secret"), "src/up": "..", "src/in": in("src/a.c"), "root": "src"} {
		if err := os.Symlink(target, in(link)); err != nil {
			t.Skip(err)
		}
	}
	tree, err := NewTree(in("root"), []string{"/build=.", "/build/other=" + in("src2"), `C:\work\=sub/..`, "/up=.."})
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"a.c", "./sub/../a.c", in("src/a.c"), in("root/a.c"), "in", "up/src/a.c", "/build/a.c", `C:\work\a.c`} {
		if lines, err := tree.Lines(file); !slices.Equal(lines, []string{"inside"}) {
			t.Errorf("%s gives %q, %v", file, lines, err)
		}
	}
	for _, file := range []string{"../secret", "sub/../../secret", in("secret"), in("src2/a.c"), "out", "absolute", "up/secret", "/build/other/a.c", "/up/secret", "/builder/a.c"} {
		if lines, err := tree.Lines(file); !errors.Is(err, ErrOutside) {
			t.Errorf("%s gives %q, %v", file, lines, err)
		}
	}
	for file, want := range map[string]string{"sub": "not a regular file", "b.c": "no such file"} {
		if _, err := tree.Lines(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", file, err, want)
		}
	}
}

func TestSavedFormsGiveTheSameLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.c")
	for _, text := range []string{"a\n\nb\n", "\xef\xbb\xbfa\r\n\r\nb", "a \r\rb\r", "\xff\xfea\x00\n\x00\n\x00b\x00"} {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if lines, err := new(Tree).Lines(path); !slices.Equal(lines, []string{"a", "", "b"}) {
			t.Errorf("%q gives %q, %v", text, lines, err)
		}
	}
	if got, want := Display("\tab\tc\x1b[2J\u202e\xe9"), `    ab  c\x1b[2J\u202e\xe9`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
