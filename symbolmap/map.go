// Package symbolmap is the model that every reader fills and every writer empties.
//
// A [Map] has parts, any of which may be empty: [Samples] by source position, [Counters] of
// instrumented functions, a [Heap] profile, and [Addresses] and heap addresses that no binary has explained yet.
// The zero value of each is ready to use. Every iterator of a settled map yields in a fixed order,
// so equal maps give equal bytes. Counts saturate and never wrap.
//
// A map is not safe for concurrent change. Only after [Map.Settle] may any number of goroutines read it.
package symbolmap

// Map is what one or more programs did.
type Map struct {
	Samples   Samples
	Counters  Counters
	Addresses Addresses
	Heap      Heap
	// HeapAddresses is a raw heap profile. Symbolization turns it into Heap.
	HeapAddresses Allocations[HeapAddress]
	// Provenance says where the data came from. It is no part: it alone leaves a map empty, and any writer may ignore it.
	Provenance Provenance
}

// Parts returns the parts that are not empty.
func (m *Map) Parts() Parts {
	var parts Parts
	for bit, p := range m.parts() {
		if !p.empty() {
			parts |= bit
		}
	}
	return parts
}

// Merge adds other to m and takes over its storage, so other must not be used again.
// Kinds of profile that do not mix give an error and leave m as it was.
//
// Merging is associative and commutative. To stay so, it keeps what cannot be added side by side, out of sight,
// until [Map.Settle]: see [Symbol.Versions], [Counters.Functions] and [Addresses.Versions].
func (m *Map) Merge(other *Map) error {
	for _, p := range m.parts() {
		if err := p.mixes(other); err != nil {
			return err
		}
	}
	for _, p := range m.parts() {
		p.merge(other)
	}
	m.Provenance.merge(&other.Provenance)
	return nil
}

// Scale replaces every count, total and head count n by scale(n).
// It leaves alone what is no count of executions, such as bitmaps and the sizes of recordings.
// The totals of a heap allocation follow its count, so that their means stay.
func (m *Map) Scale(scale func(n uint64) uint64) {
	for _, p := range m.parts() {
		p.scale(scale)
	}
}

// Weight returns the sum of the totals of the roots, the counters, the numbers of allocations,
// and the ranges, or the address counts if there are no ranges.
func (m *Map) Weight() (sum uint64) {
	for _, p := range m.parts() {
		sum = Add(sum, p.weight())
	}
	return sum
}

// Rename replaces the name of every function in every part. What then has the same name is merged.
func (m *Map) Rename(rename func(name string) string) {
	for _, p := range m.parts() {
		p.renameFunctions(rename)
	}
}

// Delete removes from every part the functions for which drop returns true, with all that is inlined in them
// and all that they allocate. Calls to them stay.
func (m *Map) Delete(drop func(name string) bool) {
	for _, p := range m.parts() {
		p.deleteFunctions(drop)
	}
}

// Losses is what [Map.Settle] found to be lost. Names are sorted.
type Losses struct {
	// Checksums names functions that had a conflict of CFG checksums. One version stayed.
	Checksums []string
	// Shapes names instrumented functions that had one hash but different layouts. One stayed.
	Shapes []string
	// Bitmaps names those of Shapes that differed only in the size of their bitmaps, in order. Their counters were added.
	Bitmaps []string
	// Saturated names functions with a count at the largest value that the model holds.
	Saturated []string
	// Undecided says that [Choice.KeepAll] has left something that [Map.Settle] would change.
	Undecided bool
}

// Choice says what becomes of versions that cannot be added. With the zero value, the heaviest stays.
// To have another win, remove its rivals first with [Symbol.DeleteVersions].
type Choice struct {
	// KeepAll chooses nothing and rounds nothing, so that the map can be stored and merged again
	// with the result of one merge.
	KeepAll bool
}

// Settle finalizes a series of changes and merges. Where versions of a function cannot be added it keeps
// the heaviest, it gives a function known by its GUID the name that the map knows elsewhere,
// and it calls [Addresses.Normalize].
func (m *Map) Settle() Losses { return m.SettleWith(Choice{}) }

// SettleWith is [Map.Settle] with another choice among versions.
func (m *Map) SettleWith(choice Choice) Losses {
	var losses Losses
	for _, p := range m.parts() {
		p.finalize(choice, &losses)
	}
	losses.Checksums = sortedSet(losses.Checksums)
	losses.Shapes = sortedSet(losses.Shapes)
	losses.Saturated = sortedSet(losses.Saturated)
	return losses
}

// Validate reports the first thing in m that no writer could make sense of.
func (m *Map) Validate() error {
	for _, p := range m.parts() {
		if err := p.validate(); err != nil {
			return err
		}
	}
	return m.Provenance.validate()
}
