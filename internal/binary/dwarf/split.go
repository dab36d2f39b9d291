package dwarf

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cursor"
)

// MissingError says that the split part of a unit was not found, or is of another build.
type MissingError struct {
	// Name is the .dwo file as the compiler wrote it; Binary is the file that refers to it.
	Name, Binary string
	// Stale is a file of that name that holds another build, if one was found.
	Stale string
}

func (e *MissingError) Error() string {
	cause := "was not found"
	if e.Stale != "" {
		cause = "is not in " + e.Stale + ", which is of another build"
	}
	return fmt.Sprintf("the split debug information %s %s; put the .dwo files, or %s.dwp, beside the binary", e.Name, cause, filepath.Base(e.Binary))
}

const splitInfo = ".debug_info.dwo"

// joinSections returns the bytes of all sections of a name. Each type unit of DWARF 5 has one of its own in a .dwo file.
func joinSections(file *objfile.File, name string) (joined []byte, err error) {
	for _, s := range file.Sections {
		if s.Name != name {
			continue
		}
		data, err := s.Data()
		if err != nil {
			return nil, err
		}
		if joined == nil {
			joined = slices.Clip(data) // so that the mapped bytes are copied only if more follow
		} else {
			joined = append(joined, data...)
		}
	}
	return joined, nil
}

// full returns the unit that holds u's entries.
func (u *Unit) full() (*Unit, error) {
	if err := u.readRootOnce(); err != nil || u.splitName == "" {
		return u, err
	}
	u.splitOnce.Do(func() { u.split, u.splitErr = u.findSplit() })
	return u.split, u.splitErr
}

func (u *Unit) findSplit() (*Unit, error) {
	d := u.object.data
	dwp, err := d.dwp()
	if err != nil {
		return nil, err
	}
	if o := dwp.share(u.id); o != nil {
		return u.adopt(o)
	}
	missing := &MissingError{Name: u.splitName, Binary: d.paths()[0]}
	for _, path := range d.places(u.folder, u.splitName) {
		f, err := objfile.Open(path)
		if err != nil {
			return nil, err
		}
		d.keepOpen(f)
		o, err := d.newObject(context.Background(), f, ".dwo")
		if err != nil {
			return nil, err
		}
		if split, err := u.adopt(o); split != nil || err != nil {
			return split, err
		}
		missing.Stale = path
	}
	return nil, missing
}

// adopt returns the unit of o that belongs to the skeleton u, or nil.
func (u *Unit) adopt(o *object) (*Unit, error) {
	if err := o.indexUnits(); err != nil {
		return nil, err
	}
	var found *Unit
	for _, split := range o.units {
		split.isSplit, split.base, split.addrBase, split.rangeBase = true, u.base, u.addrBase, u.rangeBase
		if split.version == 5 {
			// The tables start right after their headers.
			lengthSize := uint64(2*split.offsetSize - 4)
			split.strOffsetsBase, split.rnglistsBase = lengthSize+4, lengthSize+8
		}
		if split.kind == unitSplitType || split.kind == unitType {
			continue
		}
		if err := split.readRootOnce(); err != nil {
			return nil, err
		}
		if split.id == u.id {
			found = split
		}
	}
	if found == nil && o.file.Section(".debug_cu_index") != nil {
		return nil, o.damaged(fmt.Errorf("its index leads to the wrong unit for %s", u.splitName))
	}
	return found, nil
}

// paths returns the names of the binary and its debug file, and where they lead.
func (d *Data) paths() (paths []string) {
	for _, path := range []string{d.config.Binary, d.file.Path} {
		if path != "" {
			paths = append(paths, path)
			if target, err := filepath.EvalSymlinks(path); err == nil {
				paths = append(paths, target)
			}
		}
	}
	return slices.Compact(paths)
}

// places returns the existing files that may be the one the compiler named: where it was written,
// then each tail of its path under the binary's directory and that directory's ancestors, for a build that has moved.
func (d *Data) places(folder, name string) (found []string) {
	try := func(path string) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(folder, name)
	}
	try(name)
	const ancestors = 4
	elements := strings.Split(filepath.ToSlash(name), "/")
	for _, path := range d.paths() {
		for range ancestors {
			path = filepath.Join(path, "..")
			for i := range elements {
				try(filepath.Join(path, filepath.Join(elements[i:]...)))
			}
		}
	}
	return found
}

// unitPackage is a .dwp file.
type unitPackage struct {
	whole  *object
	shares map[uint64][sectionCount][]byte
}

func (p *unitPackage) share(id uint64) *object {
	if p == nil {
		return nil
	}
	sections, found := p.shares[id]
	if !found {
		return nil
	}
	return &object{data: p.whole.data, file: p.whole.file, sections: sections}
}

// openPackage returns nil if there is no package.
func (d *Data) openPackage() (*unitPackage, error) {
	path := d.config.Package
	for _, beside := range d.paths() {
		for _, candidate := range []string{beside + ".dwp", strings.TrimSuffix(beside, ".debug") + ".dwp"} {
			if _, err := os.Stat(candidate); err == nil && path == "" {
				path = candidate
			}
		}
	}
	if path == "" {
		return nil, nil
	}
	f, err := objfile.Open(path)
	if err != nil {
		return nil, err
	}
	d.keepOpen(f)
	whole, err := d.newObject(context.Background(), f, ".dwo")
	if err != nil {
		return nil, err
	}
	index, err := f.Section(".debug_cu_index").Data()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p := &unitPackage{whole: whole, shares: map[uint64][sectionCount][]byte{}}
	return p, whole.damaged(p.readIndex(index))
}

func (p *unitPackage) readIndex(index []byte) error {
	c := cursor.New(".debug_cu_index", index)
	c.BigEndian = p.whole.file.BigEndian
	sectionOf := map[uint32]sectionID{1: sectionInfo, 3: sectionAbbrev, 6: sectionStrOffsets}
	if version := c.U32(); version != 2 { // GNU's; version 5 has two bytes of padding in this word
		sectionOf[8] = sectionRnglists
	}
	columns, units, slots := c.Count(uint64(c.U32()), 4), c.Count(uint64(c.U32()), 8), c.Count(uint64(c.U32()), 12)
	if columns > 16 {
		c.Failf("it has %d columns", columns)
	}
	table := func(size int) cursor.Cursor {
		start := c
		c.Skip(uint64(size))
		return start
	}
	ids, rows, kinds, offsets, sizes := table(8*slots), table(4*slots), table(4*columns), table(4*columns*units), table(4*columns*units)
	for range slots {
		id, row := ids.U64(), int(rows.U32())
		if row == 0 || row > units || c.Err() != nil {
			continue
		}
		share, kind, offset, size := p.whole.sections, kinds, offsets, sizes
		offset.Skip(uint64(4 * columns * (row - 1)))
		size.Skip(uint64(4 * columns * (row - 1)))
		for range columns {
			section, known := sectionOf[kind.U32()]
			if start, length := offset.U32(), size.U32(); known {
				part := p.whole.cursor(section, uint64(start))
				if share[section] = part.Bytes(uint64(length)); part.Err() != nil {
					return part.Err()
				}
			}
		}
		p.shares[id] = share
	}
	return c.Err()
}
