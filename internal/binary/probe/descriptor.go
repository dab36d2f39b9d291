// Package probe decodes the pseudo probes of clang 14 and later.
package probe

import (
	"fmt"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cursor"
)

const (
	probeSection      = ".pseudo_probe"
	descriptorSection = ".pseudo_probe_desc"
)

// Present reports whether a file has pseudo probes.
func Present(f *objfile.File) bool { return f.Has(probeSection) && f.Has(descriptorSection) }

// Descriptor names a function and the control-flow graph that its probes were numbered on.
type Descriptor struct {
	Name     string
	Checksum uint64
}

// Descriptors returns the descriptors in a file by GUID. Its errors name the file.
func Descriptors(f *objfile.File) (map[uint64]*Descriptor, error) {
	c, err := open(f, descriptorSection)
	if err != nil {
		return nil, err
	}
	n := 0
	for ahead := c; ahead.Len() > 0; n++ {
		ahead.Skip(16)
		ahead.Skip(ahead.ULEB())
	}
	descriptors, all := make(map[uint64]*Descriptor, n), make([]Descriptor, 0, n)
	for c.Len() > 0 {
		guid, checksum, name := c.U64(), c.U64(), c.Bytes(c.ULEB())
		if descriptors[guid] == nil && len(name) > 0 {
			all = append(all, Descriptor{string(name), checksum})
			descriptors[guid] = &all[len(all)-1]
		}
	}
	return descriptors, damaged(f, c.Err())
}

func open(f *objfile.File, section string) (cursor.Cursor, error) {
	data, err := f.Section(section).Data()
	if err != nil {
		err = fmt.Errorf("%s: %w", f.Path, err)
	}
	c := cursor.New(section, data)
	c.BigEndian = f.BigEndian
	return c, err
}

func damaged(f *objfile.File, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w; build or copy it again", f.Path, err)
}
