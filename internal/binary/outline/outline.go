// Package outline sums up a build as a sample profile sees it: the positions of each function, what is called
// there, and what the code looks like. Two outlines can be aligned without the sources of either.
package outline

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/profconv/profconv/symbolmap"
)

// Build is the outline of one or more binaries.
type Build struct {
	// Functions are sorted by name. They include those that are only inlined.
	Functions []*Function
	// Described says that functions have positions. Otherwise there are only their names.
	Described bool
	// HasProbes says that a binary has pseudo probes, whether or not they were asked for.
	HasProbes bool
	// Go says that a binary was read by Go's own tables.
	Go bool

	byName map[string]*Function
	byGUID func() map[uint64]*Function
}

// Function is what all copies of a function have between them.
type Function struct {
	Name string
	// Checksum is that of its pseudo probes.
	Checksum uint64
	// NoLine is the offset that code of line 0 has, or would have. It is zero with probes.
	NoLine uint32
	// Sites are sorted by position. A function that is known only by its symbol has none.
	Sites []Site
	// Bodies are its copies with code of their own, by address, if they were asked for.
	Bodies []*Body
	// Forwards says that a caller may seem to call its callees: it is one of Go's wrappers, or ends in a tail call.
	Forwards bool
	// ByGCC says that discriminators are GCC's plain numbers.
	ByGCC bool
}

// Site is a position with code or a call.
type Site struct {
	At symbolmap.Position
	// Calls are sorted by name.
	Calls []Call
	Look  Look
	// Indirect says that it may call any function, and External that it calls into a library.
	Indirect, External bool
	// Ran says that a profile has counted it.
	Ran bool
}

// Call names a function that is called or inlined.
type Call struct {
	Name    string
	Inlined bool
	address uint64 // stands for the name until all functions are known
}

// Look is sets of hashed traits of some code. An empty set says nothing.
type Look struct{ Columns, Operations, Operands uint64 }

// Add joins the traits of other code.
func (l *Look) Add(other Look) {
	l.Columns, l.Operations, l.Operands = l.Columns|other.Columns, l.Operations|other.Operations, l.Operands|other.Operands
}

// Body is a function as it was compiled: its inline tree, and the positions that lie in each basic block.
type Body struct {
	// Scopes is the function itself, then every copy inlined in it, each after its caller.
	Scopes []Scope
	Spots  []Spot
	// Blocks is the number of basic blocks, of which the first is the entry. Edges join them.
	Blocks int32
	Edges  []Edge

	address uint64
}

// Edge leads from one block to another.
type Edge struct{ From, To int32 }

// Outside is an end of an edge that is not in the body, or not known.
const Outside = -1

// Scope is a function or an inlined copy of one.
type Scope struct {
	Name string
	// Caller is an index into [Body.Scopes], or -1. At is the call there.
	Caller int32
	At     symbolmap.Position
}

// Spot is the code of one position in one basic block.
type Spot struct {
	Scope, Block int32
	At           symbolmap.Position
	// Weight is what each execution adds to a total: the bytes of a line, or 1 for a probe.
	Weight uint32
}

// Find returns the function that a compiler would give the profile of that name, which may be a hash, or nil.
// A nil build has none.
func (b *Build) Find(name string) *Function {
	if b == nil {
		return nil
	}
	if f := b.byName[name]; f != nil || !symbolmap.IsGUID(name) {
		return f
	}
	return b.byGUID()[symbolmap.GUID(name)]
}

func (b *Build) indexGUIDs() {
	b.byGUID = sync.OnceValue(func() map[uint64]*Function {
		index := make(map[uint64]*Function, len(b.byName))
		for name, f := range b.byName {
			index[symbolmap.GUID(name)] = f
		}
		return index
	})
}

// Site returns the site at a position, or nil.
func (f *Function) Site(at symbolmap.Position) *Site {
	if i, found := f.search(at); found {
		return &f.Sites[i]
	}
	return nil
}

// search is spelled out, as that of slices copies each site: see BenchmarkSite.
func (f *Function) search(at symbolmap.Position) (int, bool) {
	low, high := 0, len(f.Sites)
	for low < high {
		if middle := (low + high) / 2; f.Sites[middle].At.Compare(at) < 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(f.Sites) && f.Sites[low].At == at
}

// Sort puts sites that were appended in order, and joins those of one position.
func (f *Function) Sort() {
	slices.SortFunc(f.Sites, func(a, b Site) int { return a.At.Compare(b.At) })
	joined := f.Sites[:0]
	for _, site := range f.Sites {
		if last := len(joined) - 1; last >= 0 && joined[last].At == site.At {
			joined[last].add(&site)
		} else {
			joined = append(joined, site)
		}
	}
	f.Sites = joined
	for i := range f.Sites {
		f.Sites[i].sortCalls()
	}
}

func (s *Site) add(other *Site) {
	s.Calls = append(s.Calls, other.Calls...)
	s.Look.Add(other.Look)
	s.Indirect, s.External, s.Ran = s.Indirect || other.Indirect, s.External || other.External, s.Ran || other.Ran
}

// sortCalls leaves one call of each name, which is inlined if any was.
func (s *Site) sortCalls() {
	if len(s.Calls) < 2 {
		return
	}
	slices.SortFunc(s.Calls, func(a, b Call) int { return strings.Compare(a.Name, b.Name) })
	joined := s.Calls[:0]
	for _, call := range s.Calls {
		if last := len(joined) - 1; last >= 0 && joined[last].Name == call.Name {
			joined[last].Inlined = joined[last].Inlined || call.Inlined
		} else {
			joined = append(joined, call)
		}
	}
	s.Calls = joined
}

// HasCall reports whether the site calls or inlines a function. A nil site calls none.
func (s *Site) HasCall(name string) bool {
	if s == nil {
		return false
	}
	_, found := slices.BinarySearchFunc(s.Calls, name, func(call Call, name string) int { return cmp.Compare(call.Name, name) })
	return found
}

// Recode replaces the discriminators of the functions that are chosen, for a profile that has them in another form.
func (b *Build) Recode(chosen func(*Function) bool, recode func(uint32) uint32) {
	for _, f := range b.Functions {
		if !chosen(f) {
			continue
		}
		for i := range f.Sites {
			f.Sites[i].At.Discriminator = recode(f.Sites[i].At.Discriminator)
		}
		f.Sort()
		for _, body := range f.Bodies {
			for i := range body.Scopes {
				body.Scopes[i].At.Discriminator = recode(body.Scopes[i].At.Discriminator)
			}
			for i := range body.Spots {
				body.Spots[i].At.Discriminator = recode(body.Spots[i].At.Discriminator)
			}
		}
	}
}
