package objfile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/parallel"
)

// Open reads the headers of a file. Its errors name the file.
func Open(path string) (*File, error) {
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
		if bytes.HasPrefix(data, []byte("\x7fELF")) {
			return f.readELF(data)
		}
		return errors.New("it is not an executable or a library; give the binary that was profiled")
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}
