package textio

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf16"
)

func wide(text string, bigEndian bool) (out string) {
	for _, unit := range utf16.Encode([]rune(text)) {
		pair := []byte{byte(unit), byte(unit >> 8)}
		if bigEndian {
			slices.Reverse(pair)
		}
		out += string(pair)
	}
	return out
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	long := strings.Repeat("x", 255)
	clean := "main:é\n 1: 2\n" + long + "\nend\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean": clean, "CRLF": crlf, "CR": strings.ReplaceAll(clean, "\n", "\r"), "mark": "\ufeff" + clean,
		"no final newline": strings.TrimSpace(clean), "blanks": "\n" + strings.ReplaceAll(clean, "\n", " \t\n\n"),
		"UTF-16LE": wide("\ufeff"+crlf, false), "UTF-16BE": wide("\ufeff"+clean, true),
	} {
		var got []string
		s := NewScanner(iotest.OneByteReader(strings.NewReader(text)))
		for s.Scan() {
			got = append(got, string(s.Line()))
		}
		if want := []string{"main:é", " 1: 2", long, "end"}; !slices.Equal(got, want) || s.Err() != nil {
			t.Errorf("%s: got %q, %v", name, got, s.Err())
		}
	}
}

func TestErrorsCountBlankLines(t *testing.T) {
	s := NewScanner(strings.NewReader("a\r\n\r\nb"))
	s.Scan()
	s.Scan()
	if got := s.Errorf("bad").Error(); got != "line 3: bad" {
		t.Error(got)
	}
}

func TestWording(t *testing.T) {
	for got, want := range map[string]string{
		Printable("é\x1b[2J\n\xff\u202e\u009b"): `é\x1b[2J\n\xff\u202e\u009b`,
		Number(1234567):                         "1,234,567", Number(-123): "-123",
		Plural(1, "file"): "1 file", Plural(2, "binary"): "2 binaries", Plural(1000, "branch"): "1,000 branches",
		Some(strings.Fields("a b c d e f g")): "a, b, c, d, e and 2 more",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00"))
	f.Add([]byte("a\x1b\rb\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for s := NewScanner(bytes.NewReader(data)); s.Scan(); {
			if line := string(s.Line()); strings.ContainsAny(line, "\r\n") || strings.ContainsFunc(Printable(line), unicode.IsControl) {
				t.Errorf("the line %q is not one plain line", line)
			}
		}
	})
}

func TestAFailedReadEndsNoLine(t *testing.T) {
	broken := errors.New("cut short")
	s := NewScanner(io.MultiReader(strings.NewReader("whole\nhal"), iotest.ErrReader(broken)))
	var lines []string
	for s.Scan() {
		lines = append(lines, string(s.Line()))
	}
	if !slices.Equal(lines, []string{"whole"}) || !errors.Is(s.Err(), broken) {
		t.Errorf("lines %q, error %v", lines, s.Err())
	}
}

// Were the line searched anew after each read, this would take minutes.
func TestALongLineInSmallReads(t *testing.T) {
	long := strings.Repeat("x", 2<<20)
	s := NewScanner(iotest.OneByteReader(strings.NewReader(long + "\r\nend")))
	if !s.Scan() || string(s.Line()) != long || !s.ScanAny() || string(s.Line()) != "end" {
		t.Errorf("line of %d bytes, error %v", len(s.Line()), s.Err())
	}
}
