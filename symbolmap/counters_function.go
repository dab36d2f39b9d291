package symbolmap

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// MaxCounter is where the counters of instrumented functions saturate. LLVM keeps the two values above for [Pseudo].
const MaxCounter uint64 = math.MaxUint64 - 2

// Function is one instrumented function. Its shape is the lengths of Counts, Bitmap and each
// element of Sites, and whether it has pseudo counts.
type Function struct {
	Name string
	// Hash stands for the control flow that the counters were placed in.
	Hash   uint64
	Counts []uint64
	// Bitmap has a bit for each combination of conditions that was seen (MC/DC). Merging ORs it.
	Bitmap []byte
	// Uniform has a bit for each counter of GPU code whose block the threads of a wave ran together.
	// Merging ANDs the bytes that both sides have. It is no part of the shape.
	Uniform []byte
	// Sites holds, for each kind of value, the places where such values were recorded.
	Sites [ValueKinds][]Site
	// Pseudo, if set, stands in for the counts, which are then neither summed nor scaled.
	Pseudo Pseudo
}

// Pseudo marks a function as hot or warm without measured counts.
type Pseudo uint8

// The marks. When they are merged, hot wins.
const (
	NotPseudo Pseudo = iota
	PseudoWarm
	PseudoHot
)

// ValueKind says what the values of a site are.
type ValueKind uint8

// The kinds of value, numbered as in LLVM.
const (
	CallTargets ValueKind = iota // the [GUID] of a function that was called indirectly, or 0 for an unknown one
	MemOpSizes                   // the length given to memcpy and its like
	VTables                      // the [GUID] of a vtable, or 0 for an unknown one

	// ValueKinds is the number of kinds.
	ValueKinds
)

// Site is the values seen at one place. They keep the order in which they were read, and may repeat,
// until the function is summed with another: then they are ordered by value and distinct.
type Site []Value

// Value says how often a value was seen.
type Value struct{ Value, Count uint64 }

// AppendHeaviest appends the site's values to out, the highest counts first. Equal counts keep their order.
func (s Site) AppendHeaviest(out Site) Site {
	start := len(out)
	out = append(out, s...)
	if len(s) < 32 {
		slices.SortStableFunc(out[start:], func(a, b Value) int { return cmp.Compare(b.Count, a.Count) })
		return out
	}
	// A fleet has thousands of long sites. Their counts have few bytes, and each takes one pass of a radix sort.
	var used uint64
	for _, v := range s {
		used |= v.Count
	}
	for shift := 0; shift < bits.Len64(used); shift += 8 {
		out = append(out[:start+len(s)], out[start:start+len(s)]...)
		sorted, unsorted := out[start:], out[start+len(s):]
		var next [257]int
		for _, v := range unsorted {
			next[int(^uint8(v.Count>>shift))+1]++
		}
		for i := range 256 {
			next[i+1] += next[i]
		}
		for _, v := range unsorted {
			digit := ^uint8(v.Count >> shift)
			sorted[next[digit]] = v
			next[digit]++
		}
	}
	return out[:start+len(s)]
}

// Heaviest returns a copy of the site with the highest counts first. Equal counts keep their order.
func (s Site) Heaviest() Site { return s.AppendHeaviest(nil) }

// Total returns the sum of the counters, which is zero for pseudo counts.
func (f *Function) Total() (sum uint64) {
	if f.Pseudo != NotPseudo {
		return 0
	}
	for _, n := range f.Counts {
		sum = Add(sum, n)
	}
	return sum
}

// Clone returns a copy that shares no storage with f.
func (f *Function) Clone() *Function {
	clone := *f
	clone.Counts, clone.Bitmap = slices.Clone(f.Counts), slices.Clone(f.Bitmap)
	clone.Uniform = slices.Clone(f.Uniform)
	for kind, sites := range f.Sites {
		clone.Sites[kind] = slices.Clone(sites)
		for i, site := range sites {
			clone.Sites[kind][i] = slices.Clone(site)
		}
	}
	return &clone
}

func compareFunctions(a, b *Function) int {
	if order := strings.Compare(a.Name, b.Name); order != 0 {
		return order
	}
	if order := cmp.Or(cmp.Compare(a.Hash, b.Hash), compareCounterShapes(a, b), len(a.Bitmap)-len(b.Bitmap)); order != 0 {
		return order
	}
	for kind := range a.Sites {
		if order := len(a.Sites[kind]) - len(b.Sites[kind]); order != 0 {
			return order
		}
	}
	return 0
}

func compareCounterShapes(a, b *Function) int {
	return cmp.Or(cmp.Compare(min(a.Pseudo, 1), min(b.Pseudo, 1)), len(a.Counts)-len(b.Counts))
}

// addFunctions sums two functions of one shape.
func addFunctions(into **Function, other *Function) {
	f := *into
	f.addCounts(other)
	f.addBitmap(other)
	for kind := range ValueKinds {
		f.addSites(other, kind)
	}
}

func (f *Function) addCounts(other *Function) {
	for i, b := range other.Uniform {
		if i == len(f.Uniform) {
			f.Uniform = append(slices.Clip(f.Uniform), other.Uniform[i:]...)
			break
		}
		f.Uniform[i] &= b
	}
	if f.Pseudo = max(f.Pseudo, other.Pseudo); f.Pseudo != NotPseudo {
		for i, n := range other.Counts {
			f.Counts[i] = max(f.Counts[i], n)
		}
		return
	}
	for i, n := range other.Counts {
		f.Counts[i] = min(Add(f.Counts[i], n), MaxCounter)
	}
}

func (f *Function) addBitmap(other *Function) {
	for i, b := range other.Bitmap {
		f.Bitmap[i] |= b
	}
}

func (f *Function) addSites(other *Function, kind ValueKind) {
	for i, site := range other.Sites[kind] {
		f.Sites[kind][i] = mergeSorted(f.Sites[kind][i].distinct(), site.distinct(), compareValues, addValues)
	}
}

func compareValues(a, b Value) int { return cmp.Compare(a.Value, b.Value) }

func addValues(a *Value, b Value) { a.Count = Add(a.Count, b.Count) }

func (s Site) distinct() Site { return sortAndCombine(s, compareValues, addValues) }

// combineRepeatedValues leaves the order alone where no value repeats.
func (f *Function) combineRepeatedValues() {
	for _, sites := range f.Sites {
		for i, site := range sites {
			if distinct := slices.Clone(site).distinct(); len(distinct) < len(site) {
				sites[i] = distinct
			}
		}
	}
}

func (f *Function) scale(scale func(uint64) uint64) {
	if f.Pseudo != NotPseudo {
		return
	}
	for i, n := range f.Counts {
		f.Counts[i] = min(scale(n), MaxCounter)
	}
	for _, sites := range f.Sites {
		for _, site := range sites {
			for i := range site {
				site[i].Count = scale(site[i].Count)
			}
		}
	}
}

func (f *Function) validate() error {
	switch {
	case !validName(f.Name):
		return invalidName(f.Name)
	case len(f.Counts) == 0:
		return fmt.Errorf("function %q has no counters", f.Name)
	case f.Pseudo > PseudoHot:
		return fmt.Errorf("function %q has the unknown pseudo count %d", f.Name, f.Pseudo)
	}
	return nil
}
