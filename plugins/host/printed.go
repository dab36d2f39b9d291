package host

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/textio"
)

const (
	tailLines = 10
	// maxLine is the most bytes of a line that are kept.
	maxLine = 500
)

// sharedLog lets standard output and standard error go to one writer, which may be nil.
type sharedLog struct {
	lock sync.Mutex
	w    io.Writer
}

func (l *sharedLog) Write(data []byte) (int, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.w != nil {
		_, _ = l.w.Write(data) // a broken log must not stop the plugin
	}
	return len(data), nil
}

// tail keeps the last lines of a plugin's standard error, in bounded memory.
type tail struct {
	log   *sharedLog
	lock  sync.Mutex
	lines []string
	open  []byte
	// inTrace says that a Go program is dumping its stacks, which would push out the reason before them.
	inTrace bool
}

func (t *tail) Write(data []byte) (int, error) {
	t.lock.Lock()
	defer t.lock.Unlock()
	for piece := range bytes.Lines(data) {
		t.open = append(t.open, piece[:min(len(piece), maxLine-len(t.open))]...)
		if piece[len(piece)-1] == '\n' {
			t.endLine()
		}
	}
	return t.log.Write(data)
}

func (t *tail) endLine() {
	line := strings.TrimRight(string(t.open), " \t\r\n")
	t.open = t.open[:0]
	if strings.HasPrefix(line, "goroutine ") && strings.HasSuffix(line, "]:") {
		t.inTrace = t.inTrace || slices.ContainsFunc(t.lines, isGoCrash)
	}
	if line != "" && !t.inTrace {
		t.lines = append(t.lines[max(0, len(t.lines)+1-tailLines):], line)
	}
}

func isGoCrash(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
}

// quote returns the lines, indented, for the end of an error.
func (t *tail) quote() string {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.endLine(); len(t.lines) == 0 {
		return ""
	}
	text := "\n  the end of its standard error:"
	for _, line := range t.lines {
		text += "\n    " + textio.Printable(line)
	}
	return text
}

// handshake is a plugin's standard output. Read gives its first line, and the rest goes to the log.
type handshake struct {
	rest  io.Writer
	line  []byte
	whole chan struct{}
	close func()
	// unread is what Read has yet to give.
	unread io.Reader
}

func newHandshake(rest io.Writer) *handshake {
	h := &handshake{rest: rest, whole: make(chan struct{})}
	h.close = sync.OnceFunc(func() { close(h.whole) })
	return h
}

func (h *handshake) Write(data []byte) (int, error) {
	select {
	case <-h.whole:
		return h.rest.Write(data)
	default:
	}
	line, rest, found := bytes.Cut(data, []byte("\n"))
	h.line = append(h.line, line[:min(len(line), maxLine-len(h.line))]...)
	if len(h.line) == maxLine || found && len(bytes.TrimSpace(h.line)) > 0 {
		h.close()
	}
	if len(rest) > 0 {
		if _, err := h.Write(rest); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// firstLine waits for the first line that is not blank, or for the end of the process.
func (h *handshake) firstLine() string {
	<-h.whole
	return string(bytes.TrimSpace(h.line))
}

func (h *handshake) Read(p []byte) (int, error) {
	if h.unread == nil {
		h.unread = strings.NewReader(h.firstLine())
	}
	return h.unread.Read(p)
}

func (h *handshake) Close() error { return nil }
