// Package perfdata reads the perf.data files and streams of Linux perf.
//
// Layouts are those of linux/perf_event.h and of perf's perf.data-file-format.txt.
package perfdata

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/recorded/provenance"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Plugin returns the format "perf".
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name:            "perf",
		Doc:             "perf.data from perf record, as a file, a stream or a --threads directory",
		Options:         perfcount.Options(),
		Check:           perfcount.Check,
		Detect:          detect,
		DetectDirectory: detectDirectory,
		Read:            plugins.ReadEach(read),
	}
}

const (
	littleMagic = "PERFILE2"
	bigMagic    = "2ELIFREP"
	firstMagic  = "PERFFILE"
	// A stream's header is the magic and this size.
	pipeHeaderSize = 16
)

func detect(head []byte) bool {
	magic := string(head[:min(len(head), len(littleMagic))])
	return magic == littleMagic || magic == bigMagic || magic == firstMagic
}

// detectDirectory recognises the directory of perf record --threads: the header in data, and the records in data.N.
func detectDirectory(directory string) []string {
	files := []string{filepath.Join(directory, "data")}
	for i := 0; ; i++ {
		path := filepath.Join(directory, "data."+strconv.Itoa(i))
		if _, err := os.Stat(path); err != nil {
			break
		}
		files = append(files, path)
	}
	if len(files) == 1 {
		return nil
	}
	header, err := fileio.Map(files[0])
	if err != nil {
		return nil
	}
	defer header.Close()
	if !detect(header.Data) {
		return nil
	}
	return files
}

func read(ctx context.Context, env *plugins.Env, input plugins.Input, r io.Reader) (*symbolmap.Map, error) {
	s, err := scan(ctx, env, input, r)
	if err != nil {
		return nil, err
	}
	m, err := s.finish(ctx)
	if err != nil {
		return nil, err
	}
	provenance.Note(m, s.started)
	pairing.WarnOfRebuilds(ctx, env, input, &m.Addresses, s.processes.Inodes())
	return m, nil
}

func scan(ctx context.Context, env *plugins.Env, input plugins.Input, r io.Reader) (*scanner, error) {
	head := make([]byte, pipeHeaderSize)
	n, err := readFull(r, head)
	switch {
	case err != nil:
		return nil, err
	case !detect(head[:n]):
		return nil, errors.New("it is no perf.data file; leave out --from to have its format found")
	case n < len(head):
		return nil, cutShort(uint64(n), pipeHeaderSize)
	case bytes.HasPrefix(head, []byte(firstMagic)):
		return nil, errors.New("it is in the format of perf before Linux 3.4; record again with a newer perf")
	}
	order := byteOrder{big: bytes.HasPrefix(head, []byte(bigMagic))}
	piped := order.u64(head[8:]) == pipeHeaderSize

	if file, seekable := r.(io.ReaderAt); seekable && input.Path != "" {
		return readFile(ctx, env, &source{ReaderAt: file, size: uint64(input.Size), path: input.Path, order: order, piped: piped})
	}
	if piped {
		s := newScanner(env, order, streamWindow)
		s.parts = []part{{r: r, start: pipeHeaderSize}}
		return s, s.run(ctx)
	}
	return readSpooled(ctx, env, io.MultiReader(bytes.NewReader(head), r), order)
}

// readFile counts in one pass. Only if a mapping turns out to lie far behind samples that
// it concerns does it take a second, with all mappings known.
func readFile(ctx context.Context, env *plugins.Env, file *source) (*scanner, error) {
	pass := func(first *scanner) (*scanner, error) {
		s := newScanner(env, file.order, fileWindow)
		if s.canRepeat = first == nil; first != nil {
			s.foresee(&first.sequencer)
			s.earliest = first.earliest
		}
		s.processes.Forgetful = s.canRepeat
		if err := file.describe(s); err != nil {
			return nil, err
		}
		return s, s.run(ctx)
	}
	s, err := pass(nil)
	if err == nil && s.mustRepeat() {
		s, err = pass(s)
	}
	return s, err
}

// readSpooled takes a stream in file mode, whose header points to parts in any order.
func readSpooled(ctx context.Context, env *plugins.Env, r io.Reader, order byteOrder) (*scanner, error) {
	spoolError := func(err error) error {
		return fmt.Errorf("cannot keep a copy in %s, which TMPDIR chooses: %w", os.TempDir(), fileio.Cause(err))
	}
	spool, err := os.CreateTemp("", "profconv-*.data")
	if err != nil {
		return nil, spoolError(err)
	}
	// Where the system allows it the name goes at once, so that not even a kill leaves the file.
	if os.Remove(spool.Name()) != nil {
		defer os.Remove(spool.Name())
	}
	defer spool.Close()
	file := &source{ReaderAt: spool, order: order}
	for buffer := make([]byte, blockSize); ctx.Err() == nil; {
		n, err := readFull(r, buffer)
		if err != nil {
			return nil, err
		}
		if n == 0 {
			return readFile(ctx, env, file)
		}
		if _, err := spool.Write(buffer[:n]); err != nil {
			return nil, spoolError(err)
		}
		file.size += uint64(n)
		env.Progress(file.size, 0)
	}
	return nil, context.Cause(ctx)
}

// readFull fills buffer unless r ends first, which is no error.
func readFull(r io.Reader, buffer []byte) (size int, err error) {
	for size < len(buffer) && err == nil {
		var n int
		n, err = r.Read(buffer[size:])
		size += n
	}
	if err == nil || err == io.EOF {
		return size, nil
	}
	return size, fileio.Cause(err)
}

var errJoined = fmt.Errorf("a second recording follows the first: %w", cursor.ErrJoined)

func cutShort(present, needed uint64) error {
	return fmt.Errorf("it is cut short: it has %d bytes and needs at least %d; copy it again, or record again", present, needed)
}

func damaged(cause error) error { return fmt.Errorf("%w; copy the file again, or record again", cause) }

// byteOrder is that of the machine that recorded. Unlike a binary.ByteOrder, its methods are inlined.
type byteOrder struct{ big bool }

func (o byteOrder) cursor(name string, data []byte) cursor.Cursor {
	c := cursor.New(name, data)
	c.BigEndian = o.big
	return c
}

func (o byteOrder) u16(b []byte) uint16 { return cursor.U16(b, o.big) }

func (o byteOrder) u32(b []byte) uint32 { return cursor.U32(b, o.big) }

func (o byteOrder) u64(b []byte) uint64 { return cursor.U64(b, o.big) }

// field returns a C bit field of a word. Big-endian compilers lay those out from the top.
func (o byteOrder) field(word uint64, position, width int) uint64 {
	if o.big {
		position = 64 - position - width
	}
	return word >> position & (1<<width - 1)
}
