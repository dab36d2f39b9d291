package instrraw

import (
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/symbolmap"
)

// runtime writes raw profiles as a program would, for the versions and targets that no installed compiler has.
// TestPeersReadTheTestRuntime holds it to LLVM's readers.
type runtime struct {
	version uint32
	target  instrprof.Target
	kind    symbolmap.CounterKind
	buildID string
	// base is where the program was loaded.
	base uint64
	// stray moves the first function on its own, as when another module provides it.
	stray uint64
	// countersOnly leaves out records, names and values.
	countersOnly bool
}

type encoder struct {
	runtime
	out []byte
}

func (e *encoder) number(size int, numbers ...uint64) {
	for _, n := range numbers {
		if e.target.BigEndian {
			e.out = append(e.out, binary.BigEndian.AppendUint64(nil, n)[8-size:]...)
		} else {
			e.out = append(e.out, binary.LittleEndian.AppendUint64(nil, n)[:size]...)
		}
	}
}

func (e *encoder) since(version uint32, size int, numbers ...uint64) {
	if e.version >= version {
		e.number(size, numbers...)
	}
}

func (e *encoder) pad() uint64 {
	n := -len(e.out) & 7
	e.out = append(e.out, make([]byte, n)...)
	return uint64(n)
}

func (e *encoder) size() uint64 { return uint64(len(e.out)) }

// narrow cuts a difference of pointers to their width.
func (r runtime) narrow(n uint64) uint64 {
	return n << (64 - 8*r.target.PointerSize) >> (64 - 8*r.target.PointerSize)
}

func (r runtime) encode(functions ...*symbolmap.Function) []byte {
	countersAt, bitmapAt, recordsAt := r.base+0x10000, r.base+0x20000, r.base+0x30000
	addresses := map[uint64]uint64{}
	var names []string
	for i, f := range functions {
		addresses[symbolmap.GUID(f.Name)], names = r.base+16*uint64(i+1), append(names, f.Name)
	}
	if len(functions) > 0 {
		addresses[symbolmap.GUID(functions[0].Name)] += r.stray
	}
	records, counters, bitmap, values := encoder{runtime: r}, encoder{runtime: r}, encoder{runtime: r}, encoder{runtime: r}
	for _, f := range functions {
		records.record(f, recordsAt+records.size(), countersAt+counters.size(), bitmapAt+bitmap.size(), addresses[symbolmap.GUID(f.Name)])
		counters.number(8, f.Counts...)
		bitmap.out = append(bitmap.out, f.Bitmap...)
		values.values(f, addresses)
	}
	joined := strings.Join(names, "\x01")
	nameSection := encoder{out: append(append(binary.AppendUvarint(nil, uint64(len(joined))), 0), joined...)}
	numRecords := uint64(len(functions))
	if r.countersOnly || numRecords == 0 {
		numRecords, records.out, nameSection.out, values.out = 0, nil, nil, nil
	}
	ids := encoder{runtime: r}
	if id, _ := hex.DecodeString(r.buildID); len(id) > 0 && r.version >= 7 {
		ids.number(8, uint64(len(id)))
		if ids.out = append(ids.out, id...); r.version > 7 {
			ids.pad()
		}
	}
	countersDelta := countersAt
	if r.version >= 8 {
		countersDelta -= recordsAt
	}
	if r.countersOnly {
		countersDelta, r.base = 0, 0
	}

	e := encoder{runtime: r}
	e.number(8, map[int]uint64{4: magic32, 8: magic64}[r.target.PointerSize], instrprof.VersionWord(r.version, r.kind))
	e.since(7, 8, ids.size())
	e.number(8, numRecords, 0, counters.size()/8, 0)
	e.since(9, 8, bitmap.size(), bitmap.pad())
	e.since(11, 8, 0, 0, 0)
	e.number(8, nameSection.size(), r.narrow(countersDelta))
	e.since(9, 8, r.narrow(bitmapAt-recordsAt))
	e.number(8, r.base)
	e.since(10, 8, 0, 0)
	e.number(8, 1+uint64(r.version/10))
	nameSection.pad()
	for _, section := range []encoder{ids, records, counters, bitmap, nameSection, values} {
		e.out = append(e.out, section.out...)
	}
	return e.out
}

func (e *encoder) record(f *symbolmap.Function, self, counters, bitmap, address uint64) {
	pointer := e.target.PointerSize
	if e.version >= 8 {
		counters -= self
	}
	e.number(8, symbolmap.GUID(f.Name), f.Hash)
	e.number(pointer, counters)
	e.since(11, pointer, 0)
	e.since(9, pointer, bitmap-self)
	e.number(pointer, address, e.base+0x40000)
	e.number(4, uint64(len(f.Counts)))
	e.number(2, uint64(len(f.Sites[symbolmap.CallTargets])), uint64(len(f.Sites[symbolmap.MemOpSizes])))
	e.since(10, 2, 0, 0)
	e.since(9, 4, uint64(len(f.Bitmap)))
	e.pad()
}

func (e *encoder) values(f *symbolmap.Function, addresses map[uint64]uint64) {
	body, kinds := encoder{runtime: e.runtime}, uint64(0)
	for kind, sites := range f.Sites[:symbolmap.VTables] {
		if len(sites) == 0 {
			continue
		}
		kinds++
		body.number(4, uint64(kind), uint64(len(sites)))
		for _, site := range sites {
			body.number(1, uint64(len(site)))
		}
		body.pad()
		for _, site := range sites {
			for i, v := range site {
				if address, known := addresses[v.Value]; kind == int(symbolmap.CallTargets) && known {
					v.Value = address
				} else if kind == int(symbolmap.CallTargets) {
					v.Value = e.base + 17 + 16*uint64(i) // code without counters
				}
				body.number(8, v.Value, v.Count)
			}
		}
	}
	if kinds > 0 {
		e.number(4, 8+body.size(), kinds)
		e.out = append(e.out, body.out...)
	}
}
