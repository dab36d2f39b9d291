package dwarf

import (
	"debug/dwarf"
	"encoding/binary"
	"math"
	"slices"
)

// Nine entries in ten are neither functions nor inlined copies. This file passes them without a call: see BenchmarkNextFunction.

// passage is what it takes to pass an entry.
type passage struct {
	role role
	// variable is the kind of its one field without a fixed size, which follows gap bytes.
	variable variableKind
	gap      uint16
	descends uint8
}

// role is a set of the things that an entry is.
type role uint8

const (
	// withCode is a function that has addresses.
	withCode role = 1 << iota
	// scoping is any other function, or an inlined copy. It matters only within a function that is wanted.
	scoping
	// plainType and record end with the offset of their next sibling. No function is defined in the first, nor, in C, in the second.
	plainType
	record
	// annotated is a variable with children.
	annotated
	// intricate is left to [Entries.Next].
	intricate
)

type variableKind uint8

const (
	noVariable variableKind = iota
	textVariable
	numberVariable
	blockVariable
)

func passageOf(a *abbrev) (p passage) {
	if a.children {
		p.descends = 1
	}
	switch a.tag {
	case dwarf.TagSubprogram:
		if slices.ContainsFunc(a.fields, func(f field) bool { return f.name == dwarf.AttrLowpc || f.name == dwarf.AttrRanges }) {
			p.role = withCode
			break
		}
		fallthrough
	case dwarf.TagInlinedSubroutine:
		p.role = scoping
	case dwarf.TagVariable:
		if a.children {
			p.role = annotated
		}
	case dwarf.TagEnumerationType, dwarf.TagArrayType, dwarf.TagSubroutineType:
		p.role = a.ifSibling(plainType)
	case dwarf.TagStructType, dwarf.TagUnionType:
		p.role = a.ifSibling(record)
	}
	if len(a.variable) == 0 {
		return p
	}
	switch p.gap = uint16(a.variable[0].gap); a.variable[0].form {
	case formString:
		p.variable = textVariable
	case formUdata, formSdata, formLoclistx, formRnglistx, formAddrx:
		p.variable = numberVariable
	case formExprloc:
		p.variable = blockVariable
	}
	if p.variable == noVariable || len(a.variable) > 1 {
		p.role |= intricate
	}
	return p
}

func (a *abbrev) ifSibling(r role) role {
	if last := len(a.fields) - 1; a.children && last >= 0 && a.fields[last].name == dwarf.AttrSibling && a.fields[last].form == formRef4 {
		return r
	}
	return 0
}

// nextFunction is [Entries.Next] up to an entry with one of some roles. It returns the least depth among those that it came to.
func (e *Entries) nextFunction(stops role) (least int, found bool) {
	for least = math.MaxInt; e.Next(); {
		if least = min(least, e.depth); e.abbrev.passage.role&(stops|intricate) == 0 {
			least = min(least, e.pass(stops|intricate))
		}
		if e.abbrev.passage.role&stops != 0 {
			return least, true
		}
	}
	return 0, false
}

// NextAnnotated is [Entries.Next] up to a variable that has children.
func (e *Entries) NextAnnotated() bool {
	_, found := e.nextFunction(annotated)
	return found
}

// pass moves on from an entry that is unread, as far as it can without a doubt.
func (e *Entries) pass(stops role) (least int) {
	skips := plainType
	if e.cursor.BigEndian {
		skips = 0
	} else if e.unit.inC {
		skips |= record
	}
	data, dense, a, depth, at := e.cursor.Rest(), e.table.dense, e.abbrev, e.depth, uint(0)
	dense = dense[:min(len(dense), 1<<14-1)]
	for least = depth; a.passage.role&stops == 0; {
		next, nextDepth := at, depth+int(a.passage.descends)
		if a.passage.variable != noVariable {
			next = passVariable(data, next+uint(a.passage.gap), a.passage.variable)
		}
		if next += uint(a.tail); a.passage.role&skips != 0 && next < uint(len(data)) {
			sibling := e.unit.offset + uint64(binary.LittleEndian.Uint32(data[next-4:])) - uint64(e.cursor.Offset())
			if sibling > uint64(next) && sibling < uint64(len(data)) {
				next, nextDepth = uint(sibling), depth
			}
		}
		for ; next < uint(len(data)) && data[next] == 0; next++ {
			nextDepth = max(nextDepth-1, 0)
		}
		if next+1 >= uint(len(data)) {
			break
		}
		code := uint(data[next])
		if next++; code >= 0x80 {
			code, next = code&0x7f|uint(data[next])<<7, next+1
		}
		if code-1 >= uint(len(dense)) {
			break
		}
		a, at, depth, least = &dense[code-1], next, nextDepth, min(least, nextDepth)
	}
	e.cursor.Skip(uint64(at))
	e.abbrev, e.depth = a, depth
	return least
}

// passVariable returns the end of a field, or that of the data if it is not sure.
func passVariable(data []byte, at uint, kind variableKind) uint {
	for ; at < uint(len(data)); at++ {
		switch b := data[at]; {
		case kind == blockVariable && b < 0x80:
			return at + 1 + uint(b)
		case kind == blockVariable:
			return uint(len(data))
		case b == 0 || kind == numberVariable && b < 0x80:
			return at + 1
		}
	}
	return at
}
