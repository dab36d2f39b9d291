package samplebinary

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/inflate"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/symbolmap"
)

// file is a profile whose tables are read and whose functions are not yet.
type file struct {
	size int
	pool *namePool

	// kind has the flags and the symbol list of the profile, and no functions.
	kind       symbolmap.Samples
	attributes bool
	vtables    bool

	// promised is how many functions a plain file must have. Nothing else shows that it was cut between two.
	promised uint64

	nameTable
	// emptyName says that the table has a name which nothing may refer to.
	emptyName bool
	// contexts end with the function itself.
	contexts [][]symbolmap.Frame
	profiles []cursor.Cursor
	metadata []cursor.Cursor
	// offsets is an index of the functions, for compilers that read only some. It is a hint that may be wrong.
	offsets []byte
	// unknown describes what was passed over.
	unknown []string
}

func openPlain(data []byte, pool *namePool) (*file, error) {
	c := cursor.New("the file", data)
	if err := sampleprof.ReadHeader(&c, sampleprof.BinaryMagic); err != nil {
		return nil, err
	}
	f := &file{size: len(data), pool: pool}
	f.promised = readSummary(&c)
	f.readNames(&c, sampleprof.Section{})
	f.profiles = []cursor.Cursor{c}
	return f, sample.Damaged(c.Err())
}

func openExtended(data []byte, pool *namePool) (*file, error) {
	sections, err := sampleprof.Sections(data)
	if err != nil {
		return nil, err
	}
	f := &file{size: len(data), pool: pool}
	if err := checkEnd(data, sections); err != nil {
		return nil, err
	}
	var claimed uint64
	for _, section := range sections {
		if claimed += section.Size; claimed > uint64(len(data)) {
			return nil, sample.Damaged(errors.New("its sections overlap"))
		}
		switch {
		case section.Size == 0:
		case !section.Type.Known():
			f.unknown = append(f.unknown, fmt.Sprintf("a section of the unknown type %d", uint64(section.Type)))
		case section.Type == sampleprof.SymbolListSection && section.Has(sampleprof.SymbolListMD5):
			f.unknown = append(f.unknown, "a symbol list of MD5 hashes")
		case section.Type == sampleprof.NamesSection && section.Has(sampleprof.NamesEytzinger):
			return nil, errors.New("its names are in Eytzinger order, which is newer than LLVM 23; update profconv, or " + sampleprof.AsText)
		default:
			if flags := section.UnknownFlags(); flags != 0 {
				f.unknown = append(f.unknown, fmt.Sprintf("a mark on its %s with the unknown value %#x", section.Type, flags))
			}
			if err := f.readSection(section, data[section.Offset:][:section.Size]); err != nil {
				return nil, sample.Damaged(err)
			}
		}
	}
	return f, nil
}

func checkEnd(data []byte, sections []sampleprof.Section) error {
	c := cursor.New("the profile", data)
	c.ULEB()
	c.ULEB()
	c.Skip(c.U64() * sampleprof.SectionRowSize)
	for _, section := range sections {
		c.Seek(max(uint64(c.Offset()), section.Offset+section.Size))
	}
	c.End()
	return c.Err()
}

func (f *file) readSection(section sampleprof.Section, data []byte) error {
	if section.Type == sampleprof.OffsetsSection {
		if !section.Has(sampleprof.Compressed) {
			f.offsets = data
		}
		return nil
	}
	title := "the section " + section.Type.String()
	c := cursor.New(title, data)
	if section.Has(sampleprof.Compressed) {
		size, packed := c.ULEB(), c.Bytes(c.ULEB())
		if c.Err() != nil {
			return c.Err()
		}
		data, err := inflate.Zlib(packed, size)
		if err != nil {
			return fmt.Errorf("%s: %w", title, err)
		}
		c = cursor.New(title, data)
	}
	switch section.Type {
	case sampleprof.SummarySection:
		f.kind.Partial = section.Has(sampleprof.SummaryPartial)
		f.kind.Contexts = section.Has(sampleprof.SummaryContexts)
		f.kind.FlowSensitive = section.Has(sampleprof.SummaryFlowSensitive)
		f.kind.PreInlined = section.Has(sampleprof.SummaryPreInlined)
		f.vtables = section.Has(sampleprof.SummaryVTables)
		readSummary(&c)
	case sampleprof.NamesSection:
		f.readNames(&c, section)
	case sampleprof.ContextsSection:
		f.readContexts(&c)
	case sampleprof.SymbolListSection:
		f.readList(&c)
	case sampleprof.ProfilesSection:
		f.profiles = append(f.profiles, c)
		return nil
	case sampleprof.MetadataSection:
		f.kind.Probes, f.attributes = section.Has(sampleprof.MetadataProbes), section.Has(sampleprof.MetadataAttributes)
		f.metadata = append(f.metadata, c)
		return nil
	}
	if c.Len() > 0 {
		c.Failf("it goes on after its last entry")
	}
	return c.Err()
}

// readSummary returns the number of functions. The rest is what every writer computes anew.
func readSummary(c *cursor.Cursor) (functions uint64) {
	const before, perCutoff = 4, 3
	for range before {
		c.ULEB()
	}
	functions = c.ULEB()
	for range c.Count(c.ULEB(), perCutoff) * perCutoff {
		c.ULEB()
	}
	return functions
}

// entries reads the length of a table. Its entries all differ, so however well they are compressed,
// a real file has more bytes than that.
func (f *file) entries(c *cursor.Cursor, entrySize int) int {
	n := c.Count(c.ULEB(), entrySize)
	if n > f.size {
		c.Failf("a file of %d bytes cannot have %d different entries", f.size, n)
		return 0
	}
	return n
}

func (f *file) readNames(c *cursor.Cursor, section sampleprof.Section) {
	if f.names != nil {
		c.Failf("it is the second table of names")
	}
	var digits [20]byte
	f.nameTable = f.pool.table(f.entries(c, 1), func() []byte {
		switch {
		case section.Has(sampleprof.NamesFixedLength):
			return strconv.AppendUint(digits[:0], c.U64(), 10)
		case section.Has(sampleprof.NamesMD5):
			return strconv.AppendUint(digits[:0], c.ULEB(), 10)
		}
		name := c.CString()
		f.emptyName = f.emptyName || len(name) == 0
		return name
	})
}

func (f *file) readList(c *cursor.Cursor) {
	for c.Len() > 0 {
		if name := c.CString(); len(name) > 0 {
			f.kind.List(string(name))
		}
	}
}

func (f *file) readContexts(c *cursor.Cursor) {
	const frameSize = 3
	for n := f.entries(c, 1+frameSize); n > 0 && c.Err() == nil; n-- {
		frames := make([]symbolmap.Frame, c.Count(c.ULEB(), frameSize))
		if len(frames) == 0 {
			c.Failf("a context has no frame")
		}
		for i := 0; i < len(frames) && c.Err() == nil; i++ {
			frames[i] = symbolmap.Frame{Name: f.name(c), At: position(c)}
		}
		f.contexts = append(f.contexts, frames)
	}
}
