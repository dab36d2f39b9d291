package instrprof

import (
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/symbolmap"
)

// Record says where the counters of a function are. It is __llvm_profile_data in InstrProfData.inc.
type Record struct {
	Name       string
	GUID, Hash uint64
	// Counters and Bitmap are pointers when decoded. Their reader turns them into offsets in their sections.
	Counters, Bitmap         uint64
	NumCounters, BitmapBytes uint32
	Sites                    [symbolmap.ValueKinds]uint16
}

// Target is the byte order and the width of pointers of a program.
type Target struct {
	BigEndian   bool
	PointerSize int
}

// U16 decodes the start of b.
func (t Target) U16(b []byte) uint16 { return cursor.U16(b, t.BigEndian) }

// U32 decodes the start of b.
func (t Target) U32(b []byte) uint32 { return cursor.U32(b, t.BigEndian) }

// U64 decodes the start of b.
func (t Target) U64(b []byte) uint64 { return cursor.U64(b, t.BigEndian) }

// Pointer decodes the start of b.
func (t Target) Pointer(b []byte) uint64 {
	if t.PointerSize == 4 {
		return uint64(t.U32(b))
	}
	return t.U64(b)
}

// CounterPointerAt is the offset of the pointer to the counters in a record of any version.
const CounterPointerAt = 16

// RecordFormat is the layout of records in one raw version on one target.
type RecordFormat struct {
	Target
	// Size includes the padding at the end, and Used does not.
	Size, Used int
	// FunctionAt is the offset of the function's address. The pointer to its values follows.
	FunctionAt int

	bitmapAt, numCountersAt, kinds int
}

// NewRecordFormat returns the layout for a raw version.
func NewRecordFormat(version uint32, target Target) RecordFormat {
	f := RecordFormat{Target: target, kinds: 2}
	at := CounterPointerAt + target.PointerSize
	if version >= 11 {
		at += target.PointerSize // uniform counters
	}
	if version >= 9 {
		f.bitmapAt, at = at, at+target.PointerSize
	}
	f.FunctionAt, f.numCountersAt = at, at+2*target.PointerSize
	f.Used = f.numCountersAt + 8
	if version >= 10 {
		f.kinds, f.Used = 3, f.Used+4
	}
	if version >= 9 {
		f.Used += 4
	}
	f.Size = (f.Used + 7) &^ 7
	return f
}

// Decode returns the records in a section. The last may lack its padding.
func (f RecordFormat) Decode(section []byte) []Record {
	records := make([]Record, (len(section)+f.Size-f.Used)/f.Size)
	for i := range records {
		r, b := &records[i], section[i*f.Size:]
		r.GUID, r.Hash, r.Counters = f.U64(b), f.U64(b[8:]), f.Pointer(b[CounterPointerAt:])
		r.NumCounters = f.U32(b[f.numCountersAt:])
		for kind := range f.kinds {
			r.Sites[kind] = f.U16(b[f.numCountersAt+4+2*kind:])
		}
		if f.bitmapAt != 0 {
			r.Bitmap, r.BitmapBytes = f.Pointer(b[f.bitmapAt:]), f.U32(b[f.Used-4:])
		}
	}
	return records
}
