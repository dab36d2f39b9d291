package fileio

import (
	"errors"
	"io"
	"os"

	"github.com/edsrzf/mmap-go"
)

// Mapped is the content of a file. Read Data only under parallel.Guard, as the file may shrink.
type Mapped struct {
	Data   []byte
	region mmap.MMap
}

// Map maps a regular file for reading, or reads it where the file system cannot map it.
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
	if region, err := mmap.Map(f, mmap.RDONLY, 0); err == nil {
		return &Mapped{Data: region, region: region}, nil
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
