package pclntab

import (
	"bytes"
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cursor"
)

// memory is a file as it looks once loaded at the addresses that the linker gave.
type memory struct {
	*objfile.File
	// relocated has the pointers that the loader fills in, by address. lld leaves zeros in their place.
	relocated map[uint64]uint64
}

func (m *memory) cursor(data []byte, offset uint64) cursor.Cursor {
	c := cursor.New("the Go line table", data)
	c.BigEndian = m.BigEndian
	c.Seek(offset)
	return c
}

// from returns the bytes from an address to the end of its section.
func (m *memory) from(address uint64) []byte {
	for _, s := range m.Sections {
		if offset := address - s.Address; s.Address != 0 && offset < s.Size {
			if data, _ := s.Data(); offset < uint64(len(data)) {
				return data[offset:]
			}
		}
	}
	return nil
}

func (m *memory) pointer(address uint64) uint64 {
	if value, found := m.relocated[address]; found {
		return value
	}
	c := m.cursor(m.from(address), 0)
	return c.Uint(m.PointerSize)
}

func (m *memory) encode(value uint64, size int) []byte {
	encoded := binary.LittleEndian.AppendUint64(nil, value)[:size]
	if m.BigEndian {
		slices.Reverse(encoded)
	}
	return encoded
}

func (m *memory) magic() []byte { return append(m.encode(magic, 4), 0, 0) }

// headers yields the addresses at which the table may start. An external linker merges its section into another.
func (m *memory) headers() iter.Seq[uint64] {
	return m.find(m.magic(), ".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro")
}

// pointersTo yields the addresses at which runtime.moduledata may start, whose first field points to the table.
func (m *memory) pointersTo(target uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for address := range m.find(m.encode(target, m.PointerSize), ".go.module", ".noptrdata", ".data") {
			if !yield(address) {
				return
			}
		}
		m.relocate()
		for _, address := range slices.Sorted(maps.Keys(m.relocated)) {
			if m.relocated[address] == target && !yield(address) {
				return
			}
		}
	}
}

func (m *memory) find(pattern []byte, sections ...string) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, name := range sections {
			s := m.Section(name)
			data, _ := s.Data() // a section that cannot be read holds no table
			for offset := 0; ; offset++ {
				distance := bytes.Index(data[offset:], pattern)
				if distance < 0 {
					break
				}
				if offset += distance; !yield(s.Address + uint64(offset)) {
					return
				}
			}
		}
	}
}

func (m *memory) relocate() {
	if m.relocated != nil {
		return
	}
	m.relocated = map[uint64]uint64{}
	data, _ := m.Section(".rela.dyn").Data()
	for c := m.cursor(data, 0); c.Len() > 0; {
		address, _, addend := c.Uint(m.PointerSize), c.Uint(m.PointerSize), c.Uint(m.PointerSize)
		m.relocated[address] = addend
	}
}
