package sampleprof

import (
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/cursor"
)

// The first two numbers of a binary sample profile, each in LEB128.
const (
	magic          = 0x5350524f46343200 // "SPROF42"
	ExtBinaryMagic = magic | 0x04
	BinaryMagic    = magic | 0xff
	// CompactMagic marks an encoding that LLVM dropped in version 17.
	CompactMagic = magic | 0x02

	// Version is what LLVM writes by default. NewestVersion, of LLVM 23, has the same layout.
	Version       = 103
	NewestVersion = 104
)

// SectionType says what a section of an ext-binary profile holds.
type SectionType uint64

// The known sections.
const (
	SummarySection    SectionType = 1
	NamesSection      SectionType = 2
	SymbolListSection SectionType = 3
	OffsetsSection    SectionType = 4
	MetadataSection   SectionType = 5
	ContextsSection   SectionType = 6
	ProfilesSection   SectionType = 32
)

const unknownSection = "UnknownSection"

// String returns the name that llvm-profdata shows.
func (t SectionType) String() string {
	switch t {
	case SummarySection:
		return "ProfileSummarySection"
	case NamesSection:
		return "NameTableSection"
	case SymbolListSection:
		return "ProfileSymbolListSection"
	case OffsetsSection:
		return "FuncOffsetTableSection"
	case MetadataSection:
		return "FunctionMetadata"
	case ContextsSection:
		return "CSNameTableSection"
	case ProfilesSection:
		return "LBRProfileSection"
	}
	return unknownSection
}

// Known reports whether t is one of the constants.
func (t SectionType) Known() bool { return t.String() != unknownSection }

// Flags of a section. The meaning of the upper half depends on the section's type.
const (
	Compressed uint64 = 1
	Flat       uint64 = 2

	SummaryPartial       uint64 = 1 << 32
	SummaryContexts      uint64 = 2 << 32
	SummaryFlowSensitive uint64 = 4 << 32
	SummaryPreInlined    uint64 = 16 << 32
	SummaryVTables       uint64 = 32 << 32

	NamesMD5          uint64 = 1 << 32
	NamesFixedLength  uint64 = 2 << 32
	NamesUniqueSuffix uint64 = 4 << 32
	NamesEytzinger    uint64 = 8 << 32

	SymbolListMD5 uint64 = 1 << 32

	OffsetsOrdered uint64 = 1 << 32

	MetadataProbes     uint64 = 1 << 32
	MetadataAttributes uint64 = 2 << 32
)

// Section is a row of the section table.
type Section struct {
	Type                SectionType
	Flags, Offset, Size uint64
}

// SectionRowSize is the size of a row in the file.
const SectionRowSize = 32

// Has reports whether a flag is set.
func (s Section) Has(flag uint64) bool { return s.Flags&flag != 0 }

// UnknownFlags returns the flags that no known release of LLVM sets on such a section. LLVM ignores those.
func (s Section) UnknownFlags() uint64 {
	known := Compressed | Flat
	switch s.Type {
	case SummarySection:
		known |= SummaryPartial | SummaryContexts | SummaryFlowSensitive | SummaryPreInlined | SummaryVTables
	case NamesSection:
		known |= NamesMD5 | NamesFixedLength | NamesUniqueSuffix | NamesEytzinger
	case SymbolListSection:
		known |= SymbolListMD5
	case OffsetsSection:
		return 0 // it is only an index
	case MetadataSection:
		known |= MetadataProbes | MetadataAttributes
	}
	return s.Flags &^ known
}

// FlagNames returns the words that llvm-profdata shows for the section's flags, in its order.
func (s Section) FlagNames() []string {
	names := []string{}
	add := func(flag uint64, name string) {
		if s.Has(flag) {
			names = append(names, name)
		}
	}
	add(Compressed, "compressed")
	add(Flat, "flat")
	switch s.Type {
	case SummarySection:
		add(SummaryPartial, "partial")
		add(SummaryContexts, "context")
		add(SummaryPreInlined, "preInlined")
		add(SummaryFlowSensitive, "fs-discriminator")
	case NamesSection:
		if s.Has(NamesFixedLength) {
			names = append(names, "fixlenmd5")
		} else {
			add(NamesMD5, "md5")
		}
		add(NamesUniqueSuffix, "uniq")
	case OffsetsSection:
		add(OffsetsOrdered, "ordered")
	case MetadataSection:
		add(MetadataProbes, "probe")
		add(MetadataAttributes, "attr")
	}
	return names
}

// Magic returns the first number of a file, to compare with the constants.
func Magic(head []byte) uint64 {
	c := cursor.New("the file", head)
	return c.ULEB()
}

// VersionOf returns the second number of a file.
func VersionOf(head []byte) uint64 {
	c := cursor.New("the file", head)
	c.ULEB()
	return c.ULEB()
}

// AsText is the way out for a file that only a later LLVM reads.
const AsText = "turn it into text with its compiler's llvm-profdata merge --sample --text"

// ReadHeader passes the magic number and the version, and checks both.
func ReadHeader(c *cursor.Cursor, want uint64) error {
	found, version := c.ULEB(), c.ULEB()
	switch {
	case c.Err() != nil:
		return c.Err()
	case found == CompactMagic:
		return errors.New("it is in LLVM's retired compact encoding, which is not read; write the profile again as ext-binary")
	case found != want:
		return errors.New("it does not start with the magic number of this format; leave out --from, and the content decides")
	case version > NewestVersion:
		return fmt.Errorf("it has version %d, which is newer than the %d of LLVM 23; update profconv, or %s", version, NewestVersion, AsText)
	case version < Version:
		return fmt.Errorf("it has version %d, and only %d and %d are known; %s", version, Version, NewestVersion, AsText)
	}
	return nil
}

// Sections returns the section table of a whole ext-binary file, in the table's order. Every section lies within the file.
func Sections(file []byte) ([]Section, error) {
	c := cursor.New("the file", file)
	if err := ReadHeader(&c, ExtBinaryMagic); err != nil {
		return nil, err
	}
	sections := make([]Section, c.Count(c.U64(), SectionRowSize))
	for i := range sections {
		sections[i] = Section{SectionType(c.U64()), c.U64(), c.U64(), c.U64()}
	}
	for _, s := range sections {
		c.Seek(s.Offset)
		c.Skip(s.Size)
	}
	if err := c.Err(); err != nil {
		return nil, fmt.Errorf("%w; copy or write the profile again", err)
	}
	return sections, nil
}
