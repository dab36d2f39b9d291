package toolflags

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func parse(google bool, line string) string {
	var (
		on   = true
		text string
		n    uint64
	)
	s := Set{Google: google}
	s.Bool(&on, "use_it", "doc")
	s.Text(&text, "output o", "FILE", "doc")
	s.Number(&n, "j", "doc")
	s.Refuse("path= loud kept=false", "why")
	rest, err := s.Parse(strings.Fields(line))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%t %s %d %v", on, text, n, rest)
}

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"a -o x b --j=0x10 -":        "true x 16 [a b -]",
		"-output=a=b --use_it=FALSE": "false a=b 0 []",
		"-use_it=0 --use_it false":   "true  0 [false]",
		"--o -j -- -j":               "true -j 0 [-j]",
		"--loud=false --kept":        "true  0 []",
		"--loud":                     "--loud: not supported: why",
		"--kept=0":                   "--kept: not supported: why",
		"-path x":                    "--path: not supported: why",
		"-o":                         "-o needs a value",
		"-j -1":                      `-j: "-1" is not a whole number of at least 0`,
		"--use_it=maybe":             `--use_it: "maybe" is neither true nor false`,
		"--nouse_it":                 `there is no flag "--nouse_it"`,
	} {
		if got := parse(false, line); got != want {
			t.Errorf("%s gives %q, want %q", line, got, want)
		}
	}
	for line, want := range map[string]string{
		"--nouse_it": "false  0 []", "-use-it=no --noloud": "false  0 []", "--nooutput": `there is no flag "--nooutput"`,
	} {
		if got := parse(true, line); got != want {
			t.Errorf("for gflags, %s gives %q, want %q", line, got, want)
		}
	}
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	files := map[string]string{
		"clean":   "-o\n\"a é\"\nb\n",
		"windows": "\ufeff-o  \"a é\" \r\n\r\n# note\r\nb",
		"wide":    "\xff\xfe-\x00o\x00 \x00\"\x00a\x00 \x00\xe9\x00\"\x00\r\x00\n\x00b\x00",
		"nested":  "-o a\" \"é @last @none", "last": "\tb\n", "none": "",
	}
	writeFiles(t, files)
	for _, name := range []string{"clean", "windows", "wide", "nested"} {
		if got, err := Expand([]string{"@" + name, "@missing"}, false); !slices.Equal(got, []string{"-o", "a é", "b", "@missing"}) {
			t.Errorf("%s gives %q, %v", name, got, err)
		}
	}
}

func TestFlagFilesAndFaults(t *testing.T) {
	writeFiles(t, map[string]string{"flags": "# note\r\n--out=a b\r\n", "loop": "@loop", "open": "a\n\"b\n"})
	if got, err := Expand([]string{"--flagfile", "flags", "-flagfile=flags"}, true); !slices.Equal(got, []string{"--out=a b", "--out=a b"}) {
		t.Errorf("got %q, %v", got, err)
	}
	for arg, want := range map[string]string{"@loop": "includes itself", "@open": "line 2", "--flagfile=missing": "missing: ", "@.": ".: "} {
		if _, err := Expand([]string{arg}, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arg, err, want)
		}
	}
}

// FuzzSplitWords wants the same words again after each was quoted.
func FuzzSplitWords(f *testing.F) {
	f.Add(`a\ b 'c "d' "" e\`)
	f.Fuzz(func(t *testing.T, line string) {
		words, _ := splitWords(line, true)
		var quoted string
		for _, word := range words {
			quoted += ` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
		}
		if again, err := splitWords(quoted, true); err != nil || !slices.Equal(again, words) {
			t.Errorf("%q gives %q, and then %q, %v", line, words, again, err)
		}
	})
}
