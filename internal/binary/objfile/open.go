package objfile

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/inflate"
	"github.com/profconv/profconv/internal/parallel"
)

// Open reads the headers of a file, or of the debug file in a dSYM bundle. Its errors name the file.
func Open(path string) (*File, error) {
	path, err := inBundle(path)
	if err != nil {
		return nil, err
	}
	mapped, err := fileio.Map(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f, err := Parse(path, mapped.Data)
	if err != nil {
		mapped.Close()
		return nil, err
	}
	f.mapped = mapped
	return f, nil
}

// Parse is Open for a file that is already in memory.
func Parse(path string, data []byte) (*File, error) {
	f := &File{Path: path, mapped: &fileio.Mapped{}}
	err := parallel.Guard(func() error {
		data, err := inflate.File(data, elf.ELFMAG)
		switch {
		case err != nil:
			return err
		case bytes.HasPrefix(data, []byte(elf.ELFMAG)):
			return f.readELF(data)
		case isMachO(data):
			return f.readMachO(data)
		case isUniversal(data):
			return f.readUniversal(data)
		case bytes.HasPrefix(data, []byte("MZ")):
			return f.readPE(data)
		}
		return errors.New("it is not an executable or a library; give the binary that was profiled")
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// inBundle returns the debug file if path is a dSYM bundle, and otherwise path.
func inBundle(path string) (string, error) {
	folder := filepath.Join(path, "Contents", "Resources", "DWARF")
	entries, err := os.ReadDir(folder)
	if err != nil {
		return path, nil
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") })
	if len(entries) != 1 {
		return "", fmt.Errorf("%s: the bundle holds %d debug files; give one of those in %s", path, len(entries), folder)
	}
	return filepath.Join(folder, entries[0].Name()), nil
}

// stored returns the function that gives the bytes of a section that is not compressed.
func stored(name string, data []byte, offset, size uint64) func() ([]byte, error) {
	return func() ([]byte, error) {
		c := cursor.New("the file", data)
		c.Seek(offset)
		content := c.Bytes(size)
		if c.Err() != nil {
			return nil, fmt.Errorf("section %s: %w; copy or build the binary again", name, c.Err())
		}
		return content, nil
	}
}

// readHeaders calls a reader of the standard library. Those are not hardened, so a panic in one means bad input too.
func readHeaders[T any](format string, read func(io.ReaderAt) (T, error), data []byte) (headers T, err error) {
	if err := parallel.Guard(func() error { headers, err = read(bytes.NewReader(data)); return err }); err != nil {
		return headers, fmt.Errorf("the %s file is damaged or cut short (%v); copy or build it again", format, err)
	}
	return headers, nil
}
