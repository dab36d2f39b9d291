package instrraw

import (
	"cmp"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/symbolmap"
)

// readValues appends the values that follow a part, weighted, and with addresses resolved.
func (l *layout) readValues(c *cursor.Cursor, p *part, moved movement, weight uint64, values []siteValue) []siteValue {
	names := resolver{layout: l, part: p, moved: moved}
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
					value := symbolmap.Value{Value: names.resolve(kind, p.U64(data)), Count: symbolmap.Multiply(p.U64(data[8:]), weight)}
					values = append(values, siteValue{site + i, value})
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
	layout *layout
	part   *part
	moved  movement

	callees *callees
	vtables []vtable
}

func (r *resolver) resolve(kind symbolmap.ValueKind, value uint64) uint64 {
	switch shared := &r.layout.callees; {
	case kind == symbolmap.MemOpSizes:
		return value
	case kind == symbolmap.VTables:
		return r.vtableAt(value)
	case !r.moved.apart:
		return shared.key(value - r.moved.slide)
	case r.callees == nil:
		own := r.layout.findCallees(r.part.records)
		r.callees = &own
	}
	return r.callees.guid(value)
}

// callees maps the addresses of functions in one run to their GUIDs.
type callees struct {
	table[uint64]
	low, high uint64
	// late says that no GUID lies from low to high. An address there can then stand for its
	// function until all is summed, which saves a look-up for every value of every run.
	late bool
}

// findCallees takes the lowest GUID of functions that the linker has folded, as LLVM does.
func (l *layout) findCallees(records []byte) callees {
	c, format := callees{low: math.MaxUint64}, l.format()
	c.grow(len(l.records))
	for i, r := range l.records {
		address := l.Pointer(records[i*format.Size+format.FunctionAt:])
		if s := c.find(address); address != 0 && (s.value == 0 || r.GUID < s.value) {
			s.key, s.value = address, r.GUID
			c.low, c.high = min(c.low, address), max(c.high, address)
		}
	}
	c.late = c.high-c.low <= math.MaxUint32 && !slices.ContainsFunc(l.records, func(r instrprof.Record) bool { return c.spans(r.GUID) })
	return c
}

func (c *callees) spans(address uint64) bool { return c.low <= address && address <= c.high }

// guid returns 0 for an unknown address.
func (c *callees) guid(address uint64) uint64 { return c.find(address).value }

// key returns what stands for an address in the sums.
func (c *callees) key(address uint64) uint64 {
	if c.late && c.spans(address) {
		return address
	}
	return c.guid(address)
}

// resolveLate turns the keys of a site into GUIDs.
func (c *callees) resolveLate(site symbolmap.Site) {
	for i, v := range site {
		if c.late && c.spans(v.Value) {
			site[i].Value = c.guid(v.Value)
		}
	}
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
