package fileio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/edsrzf/mmap-go"
)

// Mapped is the content of a file. Read Data only under parallel.Guard, as the file may shrink.
type Mapped struct {
	Data   []byte
	region mmap.MMap
}

// Map maps a regular file for reading, or reads it where the file system says that it maps none, as some of FUSE do.
func Map(path string) (*Mapped, error) {
	// Opening a pipe would wait for its writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file; check the path")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, Cause(err)
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() == 0 {
		return &Mapped{}, nil // no system maps an empty file
	}
	switch region, err := mmap.Map(f, mmap.RDONLY, 0); {
	case err == nil:
		return &Mapped{Data: region, region: region}, nil
	case !errors.Is(err, syscall.ENODEV):
		return nil, fmt.Errorf("it cannot be mapped into memory: %w; raise the limit of ulimit -v, or copy it to a local disk", err)
	}
	data, err := io.ReadAll(f)
	if err != nil {
		return nil, Cause(err)
	}
	return &Mapped{Data: data}, nil
}

// Close makes Data invalid.
func (m *Mapped) Close() {
	if m.region != nil {
		_ = m.region.Unmap() // fails only for a region that is not mapped
	}
	*m = Mapped{}
}
