package probe

import (
	"cmp"
	"slices"
)

// Sort prepares for the searches by address. The probes of one address keep their order.
func (t *Table) Sort() {
	// Neighbours mostly share their address, so runs of them are sorted.
	type run struct {
		address    uint64
		first, end int32
	}
	runs := make([]run, 0, len(t.Probes))
	for i := range int32(len(t.Probes)) {
		if last, address := len(runs)-1, t.Probes[i].Address; last >= 0 && runs[last].address == address {
			runs[last].end++
		} else {
			runs = append(runs, run{address, i, i + 1})
		}
	}
	slices.SortFunc(runs, func(a, b run) int {
		if a.address != b.address {
			return cmp.Compare(a.address, b.address)
		}
		return int(a.first - b.first)
	})
	t.sorted = make([]int32, 0, len(t.Probes))
	t.addresses, t.starts = make([]uint64, 0, len(runs)), make([]int32, 0, len(runs)+1)
	for i, r := range runs {
		if i == 0 || r.address != runs[i-1].address {
			t.addresses, t.starts = append(t.addresses, r.address), append(t.starts, int32(len(t.sorted)))
		}
		for index := r.first; index < r.end; index++ {
			t.sorted = append(t.sorted, index)
		}
	}
	t.starts = append(t.starts, int32(len(t.sorted)))
}

// IndexesIn returns the places in [Table.Probes] of those from one address to another, both included.
func (t *Table) IndexesIn(first, last uint64) []int32 {
	start, _ := slices.BinarySearch(t.addresses, first)
	end := start
	for end < len(t.addresses) && t.addresses[end] <= last {
		end++
	}
	return t.sorted[t.starts[start]:t.starts[end]]
}

// In returns a copy of those probes.
func (t *Table) In(first, last uint64) []Probe {
	indexes := t.IndexesIn(first, last)
	probes := make([]Probe, len(indexes))
	for i, index := range indexes {
		probes[i] = t.Probes[index]
	}
	return probes
}

// CallAt returns the probe of the call at an address, or nil.
func (t *Table) CallAt(address uint64) *Probe {
	for _, i := range t.IndexesIn(address, address) {
		if t.Probes[i].Call {
			return &t.Probes[i]
		}
	}
	return nil
}
