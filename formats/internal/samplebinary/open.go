package samplebinary

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/inflate"
	"github.com/profconv/profconv/internal/sampleinfo"
	"github.com/profconv/profconv/symbolmap"
)

// file is a profile whose tables are read and whose functions are not yet.
type file struct {
	// kind has the flags of the profile, and no functions.
	kind       symbolmap.Samples
	attributes bool
	vtables    bool

	names []string
	// contexts end with the function itself.
	contexts [][]symbolmap.Frame
	listed   []string
	profiles []cursor.Cursor
	metadata []cursor.Cursor
	unknown  []sampleinfo.SectionType
}

// damaged adds the remedy to an error of a cursor.
func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; copy or write the profile again", err)
}

func openPlain(data []byte) (*file, error) {
	c := cursor.New("the file", data)
	if err := sampleinfo.ReadHeader(&c, sampleinfo.BinaryMagic); err != nil {
		return nil, err
	}
	f := &file{}
	skipSummary(&c)
	f.readNames(&c, sampleinfo.Section{})
	f.profiles = []cursor.Cursor{c}
	return f, damaged(c.Err())
}

func openExtended(data []byte) (*file, error) {
	sections, err := sampleinfo.Sections(data)
	if err != nil {
		return nil, err
	}
	f := &file{}
	var claimed uint64
	for _, section := range sections {
		if claimed += section.Size; claimed > uint64(len(data)) {
			return nil, damaged(errors.New("its sections overlap"))
		}
		if section.Size == 0 {
			continue
		}
		if !section.Type.Known() {
			f.unknown = append(f.unknown, section.Type)
		} else if err := f.readSection(section, data[section.Offset:][:section.Size]); err != nil {
			return nil, damaged(err)
		}
	}
	return f, nil
}

func (f *file) readSection(section sampleinfo.Section, data []byte) error {
	if section.Type == sampleinfo.OffsetsSection {
		return nil // an index, for compilers that read only some functions
	}
	title := "the section " + section.Type.String()
	c := cursor.New(title, data)
	if section.Has(sampleinfo.Compressed) {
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
	case sampleinfo.SummarySection:
		f.kind.Partial = section.Has(sampleinfo.SummaryPartial)
		f.kind.Contexts = section.Has(sampleinfo.SummaryContexts)
		f.kind.FlowSensitive = section.Has(sampleinfo.SummaryFlowSensitive)
		f.kind.PreInlined = section.Has(sampleinfo.SummaryPreInlined)
		f.vtables = section.Has(sampleinfo.SummaryVTables)
		skipSummary(&c)
	case sampleinfo.NamesSection:
		f.readNames(&c, section)
	case sampleinfo.ContextsSection:
		f.readContexts(&c)
	case sampleinfo.SymbolListSection:
		for c.Len() > 0 {
			if name := c.CString(); len(name) > 0 {
				f.listed = append(f.listed, string(name))
			}
		}
	case sampleinfo.ProfilesSection:
		f.profiles = append(f.profiles, c)
		return nil
	case sampleinfo.MetadataSection:
		f.kind.Probes, f.attributes = section.Has(sampleinfo.MetadataProbes), section.Has(sampleinfo.MetadataAttributes)
		f.metadata = append(f.metadata, c)
		return nil
	}
	if c.Len() > 0 {
		c.Failf("it goes on after its last entry")
	}
	return c.Err()
}

// skipSummary passes what every writer computes anew.
func skipSummary(c *cursor.Cursor) {
	const totals, perCutoff = 5, 3
	for range totals {
		c.ULEB()
	}
	for range c.Count(c.ULEB(), perCutoff) * perCutoff {
		c.ULEB()
	}
}

func (f *file) readNames(c *cursor.Cursor, section sampleinfo.Section) {
	if f.names != nil {
		c.Failf("it is the second table of names")
	}
	f.names = []string{}
	for n := c.Count(c.ULEB(), 1); n > 0 && c.Err() == nil; n-- {
		var name string
		switch {
		case section.Has(sampleinfo.NamesFixedLength):
			name = symbolmap.NameOfGUID(c.U64())
		case section.Has(sampleinfo.NamesMD5):
			name = symbolmap.NameOfGUID(c.ULEB())
		default:
			if bytes.HasPrefix(c.Rest(), []byte{0}) && len(f.names) > 0 {
				c.Failf("a name is empty")
			}
			name = string(c.CString())
		}
		f.names = append(f.names, name)
	}
}

func (f *file) readContexts(c *cursor.Cursor) {
	const frameSize = 3
	for n := c.Count(c.ULEB(), 1+frameSize); n > 0 && c.Err() == nil; n-- {
		var frames []symbolmap.Frame
		for depth := c.Count(c.ULEB(), frameSize); depth > 0 && c.Err() == nil; depth-- {
			frames = append(frames, symbolmap.Frame{Name: f.name(c), At: position(c)})
		}
		if frames == nil {
			c.Failf("a context has no frame")
		}
		f.contexts = append(f.contexts, frames)
	}
}
