// Package textio reads text as people save it, and makes text from files safe to show.
package textio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the length of the longest line that is read.
const MaxLine = 64 << 20

// Scanner reads lines of UTF-8, or of UTF-16 with a byte-order mark, that end in LF, CRLF or CR.
type Scanner struct {
	lines  *bufio.Scanner
	number int
	source source
	// searched is how much of the current line is known to hold no line end.
	searched int
}

// source remembers that reading has failed, which bufio does not tell from the end of the data.
type source struct {
	io.Reader
	failed bool
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	s.failed = err != nil && err != io.EOF
	return n, err
}

// NewScanner returns a scanner over r.
func NewScanner(r io.Reader) *Scanner { return newScanner(r, 64<<10) }

func newScanner(r io.Reader, bufferSize int) *Scanner {
	decoded := transform.NewReader(bufio.NewReaderSize(r, bufferSize), unicode.BOMOverride(transform.Nop))
	s := &Scanner{source: source{Reader: decoded}}
	s.lines = bufio.NewScanner(&s.source)
	s.lines.Buffer(make([]byte, bufferSize), MaxLine)
	s.lines.Split(s.split)
	return s
}

// Scan moves to the next line that is not blank.
func (s *Scanner) Scan() bool {
	for s.ScanAny() {
		if len(s.Line()) > 0 {
			return true
		}
	}
	return false
}

// ScanAny moves to the next line, blank or not.
func (s *Scanner) ScanAny() bool {
	s.number++
	return s.lines.Scan()
}

// Line returns the line without trailing white space. It is valid until the next scan.
func (s *Scanner) Line() []byte {
	// A mark in the middle comes from files joined with cat.
	line := bytes.TrimPrefix(s.lines.Bytes(), utf8Mark)
	for n := len(line); n > 0 && (line[n-1] == ' ' || line[n-1] == '\t'); n-- {
		line = line[:n-1]
	}
	return line
}

// Err returns the error that ended scanning, if any.
func (s *Scanner) Err() error {
	err := s.lines.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return s.Errorf("it is longer than the limit of %d MiB", MaxLine>>20)
	}
	return err
}

// Errorf returns an error that names the current line.
func (s *Scanner) Errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", s.number, fmt.Errorf(format, args...))
}

// FirstLines returns the lines at the start of a file that are neither blank nor comments with #, for detecting
// its format. The last may be cut short. It returns nothing for binary data.
func FirstLines(head []byte, limit int) []string {
	var lines []string
	for s := newScanner(bytes.NewReader(head), 256); len(lines) < limit && s.Scan(); {
		line := s.Line()
		if bytes.IndexByte(line, 0) >= 0 {
			return nil
		}
		if !bytes.HasPrefix(bytes.TrimLeft(line, " \t"), []byte("#")) {
			lines = append(lines, string(line))
		}
	}
	return lines
}

var utf8Mark = []byte("\xef\xbb\xbf")

func (s *Scanner) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	// The piece of a line before a failure is no line: its syntax error would hide the cause.
	advance, line = splitLine(data, s.searched, atEOF && !s.source.failed)
	if s.searched = 0; advance == 0 {
		s.searched = max(len(data)-1, 0) // a last CR waits for what follows it
	}
	return advance, line, nil
}

func splitLine(data []byte, searched int, atEOF bool) (advance int, line []byte) {
	// Search in steps, so that a file with one kind of ending is not searched to its end for the other.
	const step = 256
	for start := searched; start < len(data); start += step {
		part := data[start:min(start+step, len(data))]
		feed := bytes.IndexByte(part, '\n')
		if feed >= 0 {
			part = part[:feed]
		}
		if i := bytes.IndexByte(part, '\r'); i >= 0 {
			end := start + i
			switch {
			case end+1 < len(data) && data[end+1] == '\n':
				return end + 2, data[:end]
			case end+1 < len(data) || atEOF:
				return end + 1, data[:end]
			}
			return 0, nil
		}
		if feed >= 0 {
			return start + feed + 1, data[:start+feed]
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data
	}
	return 0, nil
}
