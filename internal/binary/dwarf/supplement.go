package dwarf

import (
	"context"
	"encoding/hex"
	"fmt"
	"path/filepath"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/plugins"
)

// openSupplement finds the file in which dwz -m put what several binaries share.
func (d *Data) openSupplement(ctx context.Context) (*object, error) {
	name, id := supplementLink(d.file)
	if name == "" && id == "" {
		return nil, d.main.damaged(fmt.Errorf("it refers to a supplementary debug file but names none"))
	}
	folder := filepath.Dir(d.paths()[len(d.paths())-1])
	f := d.firstSupplement(d.places(folder, name), id)
	if f == nil && d.config.Env != nil {
		if found, err := d.config.Env.FindBinary(ctx, plugins.BinaryQuery{BuildID: id}); err == nil {
			f = d.firstSupplement([]string{found.DebugPath}, id)
		}
	}
	if f == nil {
		return nil, fmt.Errorf("%s needs the supplementary debug file %s with build id %s, which was not found; put it beside the binary, or give --debug-file-directory or --debuginfod",
			d.file.Path, name, id)
	}
	o, err := d.newObject(ctx, f, "")
	if err != nil {
		return nil, err
	}
	if err := o.indexUnits(); err != nil {
		return nil, err
	}
	return o, nil
}

func (d *Data) firstSupplement(paths []string, id string) *objfile.File {
	for _, path := range paths {
		if f, err := objfile.Open(path); err == nil {
			d.keepOpen(f)
			if _, checksum := supplementLink(f); f.BuildID == id || checksum == id && f.Path != d.file.Path {
				return f
			}
		}
	}
	return nil
}

// supplementLink reads GNU's form of the link, or that of DWARF 5, in which both files hold the same checksum.
func supplementLink(f *objfile.File) (name, id string) {
	if data, _ := f.Section(".gnu_debugaltlink").Data(); len(data) > 0 {
		c := cursor.New(".gnu_debugaltlink", data)
		return string(c.CString()), hex.EncodeToString(c.Rest())
	}
	data, _ := f.Section(".debug_sup").Data()
	c := cursor.New(".debug_sup", data)
	c.Skip(3) // the version, and which of the two files this is
	return string(c.CString()), hex.EncodeToString(c.Bytes(c.ULEB()))
}
