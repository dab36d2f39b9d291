package dwarf

import (
	"bytes"
	"encoding/binary"
	"path"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/list"
)

// row is a row of a line table.
type row struct {
	address                   uint64
	file, line, discriminator uint32
	column                    uint32
}

// sequence is rows[first:end], which cover Range.
type sequence struct {
	Range
	first, end int
}

// lineTable reuses its storage from unit to unit.
type lineTable struct {
	rows      []row
	sequences []sequence
}

// lineHeader is the start of a line program.
type lineHeader struct {
	encoding
	instructionSize, lineRange, opcodeBase uint8
	lineBase                               int8
	operands                               []byte
	names, program                         cursor.Cursor
}

func (u *Unit) lineHeader() lineHeader {
	c := u.object.cursor(sectionLine, u.lineOffset)
	h := lineHeader{encoding: u.encoding}
	var length uint64
	length, h.offsetSize = readLength(&c)
	c.Limit(length)
	if h.version = int(c.U16()); h.version < 2 || h.version > 5 {
		c.Failf("%w", unsupportedVersion(h.version))
	}
	if h.version == 5 {
		c.Skip(2) // the sizes of addresses and segment selectors
	}
	headerLength := c.Uint(h.offsetSize)
	h.program = c
	h.program.Skip(headerLength)
	h.instructionSize = c.U8()
	if h.version >= 4 {
		c.Skip(1) // operations in an instruction, for VLIW
	}
	c.Skip(1) // whether rows start as statements
	h.lineBase, h.lineRange, h.opcodeBase = int8(c.U8()), c.U8(), c.U8()
	if h.lineRange == 0 || h.opcodeBase == 0 {
		c.Failf("the header has a zero where none may be")
	}
	h.operands = c.Bytes(uint64(h.opcodeBase - 1))
	if h.names = c; c.Err() != nil {
		h.program = c
	}
	return h
}

// The opcodes of a line program that matter here.
const (
	lineExtended        = 0
	lineCopy            = 1
	lineAdvanceAddress  = 2
	lineAdvanceLine     = 3
	lineSetFile         = 4
	lineSetColumn       = 5
	lineNegateStatement = 6
	lineConstantAdd     = 8
	lineFixedAdvance    = 9
	linePrologueEnd     = 10
	lineEpilogueBegin   = 11

	lineEndSequence      = 1
	lineSetAddress       = 2
	lineSetDiscriminator = 4
)

func (t *lineTable) read(u *Unit) error {
	t.rows, t.sequences = t.rows[:0], t.sequences[:0]
	if !u.hasLines {
		return nil
	}
	h := u.lineHeader()
	c := &h.program
	if c.Err() != nil {
		return u.object.damaged(c.Err())
	}
	var special specialOpcodes
	for op := int(h.opcodeBase); op < len(special); op++ {
		n := op - int(h.opcodeBase)
		special[op].address, special[op].line = int32(n/int(h.lineRange)*int(h.instructionSize)), int32(int(h.lineBase)+n%int(h.lineRange))
	}
	t.rows = list.Grow(t.rows, c.Len()/4) // a row takes some six bytes, and pages that stay unused cost nothing
	state, first, usual := row{file: 1, line: 1}, 0, bytes.Equal(h.operands, usualOperands)
	for c.Len() > 0 {
		if usual && first < len(t.rows) {
			c.Skip(t.readCommon(c.Rest(), &special, &state))
		}
		op := c.U8()
		if op >= h.opcodeBase {
			state.address += uint64(special[op].address)
			state.line += uint32(special[op].line)
			op = lineCopy
		}
		switch op {
		case lineCopy:
			// Of several rows at one address, the last describes the instruction.
			if last := len(t.rows) - 1; last >= first && t.rows[last].address == state.address {
				t.rows[last] = state
			} else {
				t.rows = append(t.rows, state)
			}
			state.discriminator = 0
		case lineAdvanceAddress:
			state.address += c.ULEB() * uint64(h.instructionSize)
		case lineAdvanceLine:
			state.line += uint32(c.SLEB())
		case lineSetFile:
			state.file = uint32(c.ULEB())
		case lineSetColumn:
			state.column = uint32(c.ULEB())
		case lineConstantAdd:
			state.address += uint64(special[255].address)
		case lineFixedAdvance:
			state.address += uint64(c.U16())
		case lineExtended:
			if readExtended(c, &state) {
				if first < len(t.rows) {
					t.sequences = append(t.sequences, sequence{Range{t.rows[first].address, state.address}, first, len(t.rows)})
				}
				state, first = row{file: 1, line: 1}, len(t.rows)
			}
		default:
			for range h.operands[op-1] {
				c.ULEB()
			}
		}
	}
	return u.object.damaged(c.Err())
}

// specialOpcodes has what each adds to the address and the line.
type specialOpcodes [256]struct{ address, line int32 }

// Every compiler since DWARF 3 has these standard opcodes.
const usualOpcodeBase = 13

var usualOperands = []byte{0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1}

// readCommon goes on with a sequence that has a row, for as long as opcodes are common and their operands short,
// and returns the bytes that it has read, which are never all. It takes half the time of a cursor: see BenchmarkLines.
func (t *lineTable) readCommon(data []byte, special *specialOpcodes, state *row) uint64 {
	rows, last, at := t.rows[:cap(t.rows)], len(t.rows)-1, 0
	address, line := state.address, state.line
scan:
	for at+4 < len(data) && last+1 < len(rows) {
		word := binary.LittleEndian.Uint32(data[at:])
		op, operand := uint8(word), word>>8&0xff
		switch {
		case op == lineSetColumn && operand < 0x80:
			state.column, at = operand, at+2
		case op >= usualOpcodeBase || op == lineCopy:
			address, line, at = address+uint64(special[op].address), line+uint32(special[op].line), at+1
			if rows[last].address != address {
				last++
			}
			r := &rows[last]
			r.address, r.line, r.file, r.column, r.discriminator = address, line, state.file, state.column, state.discriminator
			state.discriminator = 0
		case op == lineNegateStatement || op == linePrologueEnd || op == lineEpilogueBegin:
			at++
		case op == lineAdvanceLine && operand < 0x80:
			line, at = line+uint32(int8(operand<<1)>>1), at+2
		case op == lineAdvanceLine && word&0x800000 == 0:
			line, at = line+uint32(int16(operand<<2&0x1fc|word>>7&0xfe00)>>2), at+3
		case op == lineAdvanceLine && word&0x80000000 == 0:
			line, at = line+uint32(int32(operand&0x7f<<11|word<<2&0x1fc0000|word<<1&0xfe000000)>>11), at+4
		case op == lineSetFile && operand < 0x80:
			state.file, at = operand, at+2
		case word&0x80ffffff == lineSetDiscriminator<<16|2<<8|lineExtended:
			state.discriminator, at = word>>24, at+4
		case op == lineConstantAdd:
			address, at = address+uint64(special[255].address), at+1
		default:
			break scan
		}
	}
	t.rows, state.address, state.line = rows[:last+1], address, line
	return uint64(at)
}

func readExtended(c *cursor.Cursor, state *row) (endsSequence bool) {
	length := c.Count(c.ULEB(), 1)
	if length == 0 {
		return false
	}
	end := c.Offset() + length
	op := c.U8()
	switch {
	case op == lineSetDiscriminator:
		state.discriminator = uint32(c.ULEB())
	case op == lineSetAddress && length <= 9:
		state.address = c.Uint(length - 1)
	}
	c.Seek(uint64(end))
	return op == lineEndSequence
}

// Files returns the paths of the unit's source files, by the numbers in spans and scopes.
func (u *Unit) Files() ([]string, error) { return u.files(resolve) }

// joiner makes the path of a name in one of some directories, of which the first is that of the compilation.
type joiner func(folders []string, folder uint64, name []byte) string

func (u *Unit) files(join joiner) ([]string, error) {
	if err := u.readRootOnce(); err != nil || !u.hasLines {
		return nil, err
	}
	h := u.lineHeader()
	// Forms in the header have the sizes of the line table, which may differ from the unit's.
	e := &Entries{unit: &Unit{encoding: h.encoding, object: u.object, root: u.root}, cursor: h.names}
	if h.version == 5 {
		return e.readNames(e.readNames([]string{u.folder}, join), join), e.Err()
	}
	c := &e.cursor
	folders, files := []string{u.folder}, []string{""}
	for name := c.CString(); len(name) > 0; name = c.CString() {
		folders = append(folders, join(folders, 0, name))
	}
	for name := c.CString(); len(name) > 0; name = c.CString() {
		files = append(files, join(folders, c.ULEB(), name))
		c.ULEB() // time
		c.ULEB() // size
	}
	return files, e.Err()
}

// readNames reads a table of directories or files of DWARF 5.
func (e *Entries) readNames(folders []string, join joiner) (paths []string) {
	const contentPath, contentFolder = 1, 2
	c := &e.cursor
	fields, contents := make([]field, c.U8()), []uint64{}
	for i := range fields {
		contents = append(contents, c.ULEB())
		fields[i].form = form(c.ULEB())
		fields[i].size = int8(e.unit.sizeOf(fields[i].form))
	}
	for range c.Count(c.ULEB(), 1) {
		var name []byte
		var folder uint64
		for i, content := range contents {
			var a Attr
			if e.unit.readField(c, &fields[i], &a); content == contentPath {
				name = e.String(a)
			} else if content == contentFolder {
				folder = a.Value
			}
		}
		paths = append(paths, join(folders, folder, name))
	}
	return paths
}

func resolve(folders []string, folder uint64, name []byte) string {
	if path.IsAbs(string(name)) || folder >= uint64(len(folders)) {
		return string(name)
	}
	return path.Join(folders[folder], string(name))
}
