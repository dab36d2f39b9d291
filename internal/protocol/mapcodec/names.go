package mapcodec

import "unsafe"

// nameTable numbers names in the order of their first use.
type nameTable struct {
	indexes map[string]uint32
	// recent finds a name by the address of its bytes. Equal names of a map mostly share them,
	// and hashing and comparing long mangled names would otherwise be much of the work of encoding: see BenchmarkNames.
	recent []recentName
}

type recentName struct {
	data        *byte
	size, index uint32
}

// index returns the number of a name, and whether it is new.
func (t *nameTable) index(name string) (index uint32, added bool) {
	if len(t.recent) <= 2*len(t.indexes) {
		t.recent = make([]recentName, max(256, 4*len(t.recent)))
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	data := unsafe.StringData(name)
	slot := &t.recent[int(uint64(uintptr(unsafe.Pointer(data)))*goldenRatio>>33)&(len(t.recent)-1)]
	if slot.data == data && data != nil && int(slot.size) == len(name) {
		return slot.index, false
	}
	index, found := t.indexes[name]
	if !found {
		index = uint32(len(t.indexes))
		t.indexes[name] = index
	}
	*slot = recentName{data, uint32(len(name)), index}
	return index, !found
}
