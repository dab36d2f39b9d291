package instrraw

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/instrprof"
	"github.com/profconv/profconv/symbolmap"
)

// siteValue is a value at one of a layout's sites, which are numbered through.
type siteValue struct {
	site int
	symbolmap.Value
}

// readValues appends the values that follow a part, with addresses turned into GUIDs.
func (l *layout) readValues(c *cursor.Cursor, p *part, addresses []uint64, values []siteValue) []siteValue {
	names := resolver{layout: l, part: p, addresses: addresses}
	var block instrprof.ValueBlock
	site := 0
	for _, sites := range l.valued {
		block.Read(c)
		for kind := range symbolmap.ValueKinds {
			lengths, data := block[kind].Lengths, block[kind].Values
			if len(lengths) != int(sites[kind]) {
				c.Failf("a function with %d value sites has values for %d", sites[kind], len(lengths))
			}
			if c.Err() != nil {
				return values
			}
			for i := 0; len(data) > 0; i++ {
				for range lengths[i] {
					values = append(values, siteValue{site + i, symbolmap.Value{Value: names.resolve(kind, p.U64(data)), Count: p.U64(data[8:])}})
					data = data[instrprof.ValueSize:]
				}
			}
			site += len(lengths)
		}
	}
	return values
}

// resolver explains the addresses of one run. It makes its tables on first use.
type resolver struct {
	layout    *layout
	part      *part
	addresses []uint64

	callees map[uint64]uint64
	slide   uint64
	vtables []vtable
}

func (r *resolver) resolve(kind symbolmap.ValueKind, value uint64) uint64 {
	switch kind {
	case symbolmap.CallTargets:
		if r.callees == nil {
			r.findCallees()
		}
		return r.callees[value-r.slide]
	case symbolmap.VTables:
		return r.vtableAt(value)
	}
	return value
}

// findCallees uses the layout's table if the whole binary has merely moved. Where another module
// provides some of its functions, those move on their own.
func (r *resolver) findCallees() {
	first := r.layout.addresses
	var slide, astray uint64
	if i := slices.IndexFunc(first, func(address uint64) bool { return address != 0 }); i >= 0 {
		slide = r.addresses[i] - first[i]
	}
	for i, address := range r.addresses[:len(first)] {
		expected := first[i]
		if expected != 0 {
			expected += slide
		}
		astray |= address ^ expected
	}
	if astray == 0 {
		r.callees, r.slide = r.layout.callees(), slide
	} else {
		r.callees = r.layout.calleesAt(r.addresses)
	}
}

// calleesAt maps addresses to GUIDs. Of functions that the linker has folded, LLVM takes the lowest GUID.
func (l *layout) calleesAt(addresses []uint64) map[uint64]uint64 {
	callees := make(map[uint64]uint64, len(addresses))
	for i, address := range addresses {
		if guid, found := callees[address]; address != 0 && (!found || l.records[i].GUID < guid) {
			callees[address] = l.records[i].GUID
		}
	}
	return callees
}

// vtable is VTableProfData in InstrProfData.inc.
type vtable struct{ guid, start, size uint64 }

func vtableSize(target instrprof.Target) int { return 8 + 2*target.PointerSize }

// vtableAt returns the GUID of the table that holds an address, or 0.
func (r *resolver) vtableAt(address uint64) uint64 {
	if p := r.part; r.vtables == nil {
		for b := range slices.Chunk(p.vtables, vtableSize(p.Target)) {
			if start := p.Pointer(b[8:]); start != 0 {
				r.vtables = append(r.vtables, vtable{p.U64(b), start, uint64(p.U32(b[8+p.PointerSize:]))})
			}
		}
		r.vtables = append(r.vtables, vtable{})
		slices.SortFunc(r.vtables, func(a, b vtable) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.guid, a.guid)) })
	}
	after, _ := slices.BinarySearchFunc(r.vtables, address, func(t vtable, address uint64) int {
		return cmp.Or(cmp.Compare(t.start, address), -1)
	})
	if t := r.vtables[after-1]; address-t.start < t.size {
		return t.guid
	}
	return 0
}
