// Package dwarf reads DWARF 2 to 5 from mapped bytes, and pays only for the units that are asked for.
// It follows split units into .dwo and .dwp files, and references into the supplementary file of dwz.
//
// [Unit.Entries] walks the entries of a unit; a [Reader] gives a unit's functions with their lines and inline trees.
// A Data and its units may be used from many goroutines, each under parallel.Guard.
package dwarf

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
)

// Config says where to look for the files that debug information refers to. The zero value looks beside the file.
type Config struct {
	// Binary is the path of the executable, if the debug information is in a separate file.
	Binary string
	// Package is a .dwp file to try before BINARY.dwp.
	Package string
	// Env, if it is set, finds a debug file by its build id, and says how many threads there are.
	Env *plugins.Env
}

// Data is the debug information of one binary.
type Data struct {
	file   *objfile.File
	config Config
	main   *object

	supplement func() (*object, error)
	dwp        func() (*unitPackage, error)

	// passed is the bytes of units that were visited since the last Release.
	passed atomic.Uint64

	lock   sync.Mutex
	opened []*objfile.File
}

// Open indexes the units of a file, which must stay open until Close.
func Open(ctx context.Context, file *objfile.File, config Config) (*Data, error) {
	d := &Data{file: file, config: config}
	d.supplement = sync.OnceValues(func() (*object, error) { return d.openSupplement(ctx) })
	d.dwp = sync.OnceValues(d.openPackage)
	var err error
	if d.main, err = d.newObject(ctx, file, ""); err != nil {
		return nil, err
	}
	return d, d.main.indexUnits()
}

// Close closes the files that d opened.
func (d *Data) Close() {
	for _, f := range d.opened {
		f.Close()
	}
}

// Release takes the mapped pages of the debug information out of the process's memory. It can still be read.
func (d *Data) Release() {
	for _, name := range sectionNames {
		d.file.Section(name).Release()
	}
}

// pass notes a visit to a unit. Each is read once, so the pages of a large file need not pile up.
func (d *Data) pass(u *Unit) {
	const most = 32 << 20
	if d.passed.Add(u.Size()) > most && d.passed.Swap(0) > most {
		d.file.Section(sectionNames[sectionInfo]).Release()
		d.file.Section(sectionNames[sectionLine]).Release()
	}
}

func (d *Data) keepOpen(f *objfile.File) {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.opened = append(d.opened, f)
}

// Units returns the compilation units, in the order of the file.
func (d *Data) Units() []*Unit {
	var units []*Unit
	for _, u := range d.main.units {
		if u.kind != unitType && u.kind != unitSplitType {
			units = append(units, u)
		}
	}
	return units
}

type sectionID int

const (
	sectionInfo sectionID = iota
	sectionLine
	sectionStr
	sectionAbbrev
	sectionLineStr
	sectionStrOffsets
	sectionAddr
	sectionRanges
	sectionRnglists
	sectionCount
)

var sectionNames = [sectionCount]string{
	".debug_info", ".debug_line", ".debug_str", ".debug_abbrev", ".debug_line_str",
	".debug_str_offsets", ".debug_addr", ".debug_ranges", ".debug_rnglists",
}

// object is one set of sections: those of a file, or one unit's share of a package.
type object struct {
	data     *Data
	file     *objfile.File
	sections [sectionCount][]byte
	units    []*Unit
	abbrevs  sync.Map // by abbrevKey, since units may share a table
}

func (d *Data) newObject(ctx context.Context, file *objfile.File, suffix string) (*object, error) {
	o := &object{data: d, file: file}
	// Compressed sections inflate side by side.
	threads := 1
	if d.config.Env != nil {
		threads = d.config.Env.Threads()
	}
	err := parallel.For(ctx, threads, int(sectionCount), func(_, i int) (err error) {
		if name := sectionNames[i] + suffix; name == splitInfo {
			o.sections[i], err = joinSections(file, name)
		} else {
			o.sections[i], err = file.Section(name).Data()
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	return o, nil
}

func (o *object) cursor(id sectionID, offset uint64) cursor.Cursor {
	c := cursor.New(sectionNames[id], o.sections[id])
	c.BigEndian = o.file.BigEndian
	c.Seek(offset)
	return c
}

// damaged words an error of decoding for the user.
func (o *object) damaged(err error) error {
	if err == nil {
		return nil
	}
	// No DWARF has the version 0, which is what a hole in a file reads as.
	if version, found := errors.AsType[unsupportedVersion](err); found && version != 0 {
		return fmt.Errorf("%s: %w, as only 2 to 5 are read; build it with -gdwarf-5", o.file.Path, version)
	}
	return fmt.Errorf("%s: %w; build or copy it again", o.file.Path, err)
}

type unsupportedVersion int

func (v unsupportedVersion) Error() string {
	return fmt.Sprintf("DWARF version %d is unsupported", int(v))
}

func (o *object) indexUnits() error {
	c, byTable := o.cursor(sectionInfo, 0), map[uint64]*Unit{}
	for c.Len() > 0 {
		if u := readUnitHeader(o, &c); u != nil {
			if other := byTable[u.abbrevOffset]; other != nil {
				u.sharesAbbrevs, other.sharesAbbrevs = true, true
			}
			byTable[u.abbrevOffset] = u
			o.units = append(o.units, u)
			o.data.pass(u)
		}
	}
	return o.damaged(c.Err())
}

func (o *object) unitAt(offset uint64) *Unit {
	i := sort.Search(len(o.units), func(i int) bool { return o.units[i].end > offset })
	if i == len(o.units) || offset < o.units[i].firstEntry {
		return nil
	}
	return o.units[i]
}

// readLength reads the length that starts a unit or a table, and the size of offsets that it implies.
func readLength(c *cursor.Cursor) (length uint64, offsetSize int) {
	const dwarf64 = 0xffffffff
	if length := c.U32(); length != dwarf64 {
		return uint64(length), 4
	}
	return c.U64(), 8
}
