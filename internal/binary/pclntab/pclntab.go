// Package pclntab reads the tables from which the Go runtime makes its stack traces. Stripping leaves them in place.
// Unlike debug/gosym, it gives inlined calls, start lines and frame sizes.
//
// A Table reads the mapped file, so use it under parallel.Guard, before the file is closed, and from one goroutine.
package pclntab

import (
	"bytes"
	"fmt"
	"iter"
	"sort"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cursor"
)

// magic starts the tables of Go 1.20 and later. Older ones have no start lines.
const magic = 0xfffffff1

// Table holds the functions of a Go program.
type Table struct {
	memory  *memory
	quantum uint64
	// text is the address that entries count from, and funcData the one that inline trees count from.
	text, funcData uint64

	names, units, files, values, records []byte

	funcs       []*Func // each made on first use
	wrapperKind uint8
}

// Open returns the table of a file, or nil if it was not built by Go 1.20 or later.
func Open(f *objfile.File) (*Table, error) {
	if !IsGo(f) {
		return nil, nil
	}
	m := &memory{File: f}
	for header := range m.headers() {
		for module := range m.pointersTo(header) {
			t := &Table{memory: m}
			if t.readHeader(header) && t.readModule(module, header) {
				return t, nil
			}
		}
	}
	if data, err := f.Section(".gopclntab").Data(); err != nil || bytes.HasPrefix(data, m.magic()) {
		return nil, fmt.Errorf("%s: its Go line table is damaged or of an unknown layout; build or copy it again", f.Path)
	}
	return nil, nil
}

// IsGo reports whether a file was built by any version of Go.
func IsGo(f *objfile.File) bool {
	return f.Has(".go.buildinfo") || f.Has(".gopclntab") || f.Has(".note.go.buildid")
}

// readHeader reads runtime.pcHeader.
func (t *Table) readHeader(address uint64) bool {
	data, size := t.memory.from(address), t.memory.PointerSize
	c := t.memory.cursor(data, 6)
	t.quantum = uint64(c.U8())
	c.Skip(1)
	count := c.Uint(size)
	c.Skip(2 * uint64(size))
	for _, part := range []*[]byte{&t.names, &t.units, &t.files, &t.values, &t.records} {
		rest := t.memory.cursor(data, c.Uint(size))
		*part = rest.Rest()
	}
	if c.Err() != nil || t.quantum == 0 || count == 0 || count >= uint64(len(t.records)/indexEntrySize) {
		return false
	}
	t.funcs = make([]*Func, count)
	return true
}

// The places of fields in runtime.moduledata, in words. Releases add fields before gofunc, so that one is sought.
const (
	namesWord         = 1
	textWord          = 22
	firstFuncDataWord = 40
	lastFuncDataWord  = 48
)

func (t *Table) readModule(module, header uint64) bool {
	word := func(i uint64) uint64 { return t.memory.pointer(module + i*uint64(t.memory.PointerSize)) }
	if names := word(namesWord); names <= header || len(t.memory.from(names)) != len(t.names) {
		return false
	}
	t.text = word(textWord)
	for i := uint64(firstFuncDataWord); i <= lastFuncDataWord; i++ {
		if t.funcData = word(i); t.inlineTreesFit() {
			return true
		}
	}
	return false
}

// inlineTreesFit tries funcData on the first few functions that have inlined calls.
func (t *Table) inlineTreesFit() bool {
	const enough = 16
	tried := 0
	for i := 0; i < len(t.funcs) && tried < enough; i++ {
		if f := t.readFunc(i); f.inlineTree != noFuncData {
			tried++
			if call := f.inlinedCall(0); call.Name == "" || call.StartLine <= 0 || call.mark >= f.End {
				return false
			}
		}
	}
	return true
}

// indexEntrySize is that of runtime.functab: the offsets of a function's code and of its record.
const indexEntrySize = 8

func (t *Table) entry(i int) uint64 {
	c := t.memory.cursor(t.records, uint64(i)*indexEntrySize)
	return t.text + uint64(c.U32())
}

// FuncAt returns the function that covers an address, or nil. A nil table has none.
func (t *Table) FuncAt(address uint64) *Func {
	if t == nil {
		return nil
	}
	i := sort.Search(len(t.funcs)+1, func(i int) bool { return t.entry(i) > address }) - 1
	if i < 0 || i == len(t.funcs) {
		return nil
	}
	// The linker lists markers and the C code of cgo too, without lines.
	if f := t.funcNumber(i); f.lines.offset != 0 && f.Name != "" && f.Entry <= address && address < f.End {
		return f
	}
	return nil
}

// Funcs yields the functions by address.
func (t *Table) Funcs() iter.Seq[*Func] {
	return func(yield func(*Func) bool) {
		for i := range t.funcs {
			if f := t.funcNumber(i); f.lines.offset != 0 && f.Name != "" && !yield(f) {
				return
			}
		}
	}
}

func (t *Table) funcNumber(i int) *Func {
	if t.funcs[i] == nil {
		t.funcs[i] = t.readFunc(i)
	}
	return t.funcs[i]
}

// stringAt returns nothing for an offset that is not the start of a string.
func stringAt(table []byte, offset uint32) string {
	if uint64(offset) >= uint64(len(table)) || offset > 0 && table[offset-1] != 0 {
		return ""
	}
	c := cursor.New("a name", table[offset:])
	return string(c.CString())
}
