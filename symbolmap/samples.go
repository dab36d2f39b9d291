package symbolmap

import (
	"encoding/binary"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Samples is a sample profile: a forest of inline trees.
type Samples struct {
	// Probes says that offsets are pseudo-probe ids, not lines.
	Probes bool
	// Contexts says that each root is a function in one calling context, which may have no callers.
	Contexts bool
	// FlowSensitive says that discriminators hold all the bits of a flow-sensitive build.
	FlowSensitive bool
	// Partial says that a function with no samples is unknown, not cold.
	Partial bool
	// PreInlined says that inlining was decided ahead of the compiler: see [ShouldBeInlined].
	PreInlined bool
	// NoLines says that there are only stacks of names, with all counts at the zero position. No compiler can use such a profile.
	NoLines bool

	roots  *rootSet
	listed map[string]struct{}
}

// Frame is a call site in a calling context.
type Frame struct {
	Name string
	At   Position
}

// Root is the top of an inline tree.
type Root struct {
	// Callers is the calling context, outermost first. It must not be changed.
	Callers []Frame
	*Symbol
}

// Len returns the number of roots.
func (s *Samples) Len() int { return len(s.roots.all()) }

// Root returns the function of that name in the given calling context, outermost caller first,
// and creates it if there is none.
func (s *Samples) Root(name string, callers ...Frame) *Symbol {
	key := rootKey(name, callers)
	hash := hashKey(key)
	root := s.roots.find(key, hash)
	if root == nil {
		root = &storedRoot{key: key, callers: slices.Clone(callers), Symbol: Symbol{name: name}}
		s.roots = s.roots.add(root, hash)
	}
	return &root.Symbol
}

// Find returns the function of that name in the given calling context, or nil.
func (s *Samples) Find(name string, callers ...Frame) *Symbol {
	key := rootKey(name, callers)
	if root := s.roots.find(key, hashKey(key)); root != nil {
		return &root.Symbol
	}
	return nil
}

// rootKey is unique, as valid names hold no NUL, and sorts as LLVM sorts contexts.
func rootKey(name string, callers []Frame) string {
	if len(callers) == 0 {
		return name
	}
	key := make([]byte, 0, 256)
	for _, caller := range callers {
		key = append(append(key, caller.Name...), 0)
		key = binary.BigEndian.AppendUint64(key, caller.At.key())
	}
	return string(append(key, name...))
}

// Roots yields the roots by name; with contexts, by each frame's name and position from the outermost.
// Roots that are added on the way are not yielded.
func (s *Samples) Roots() iter.Seq[Root] {
	return func(yield func(Root) bool) {
		for _, root := range s.roots.sorted() {
			if !root.deleted && !yield(root.root()) {
				return
			}
		}
	}
}

// Delete removes the roots for which drop returns true. It asks in no fixed order.
func (s *Samples) Delete(drop func(Root) bool) { s.roots.delete(drop) }

// List adds a function to the symbol list: those that the profiled binary held.
// A compiler takes a listed function with no samples for cold, and an unlisted one for new.
func (s *Samples) List(name string) {
	if s.listed == nil {
		s.listed = map[string]struct{}{}
	}
	s.listed[name] = struct{}{}
}

// Listed returns the symbol list, sorted.
func (s *Samples) Listed() []string { return slices.Sorted(maps.Keys(s.listed)) }

// Unlist removes the names for which drop returns true from the symbol list.
func (s *Samples) Unlist(drop func(name string) bool) {
	maps.DeleteFunc(s.listed, func(name string, _ struct{}) bool { return drop(name) })
}

// Rename replaces every name: of symbols, callers, call targets and in the symbol list.
// What then has the same name is merged.
func (s *Samples) Rename(rename func(name string) string) {
	roots, listed := s.roots.all(), s.listed
	s.roots, s.listed = nil, nil
	for _, root := range roots {
		for i := range root.callers {
			root.callers[i].Name = rename(root.callers[i].Name)
		}
		root.rename(rename)
		root.key = rootKey(root.name, root.callers)
		s.takeRoot(root)
	}
	for name := range listed {
		s.List(rename(name))
	}
}

func (s *Samples) takeRoot(root *storedRoot) {
	hash := hashKey(root.key)
	if ours := s.roots.find(root.key, hash); ours != nil {
		ours.Merge(&root.Symbol)
	} else {
		s.roots = s.roots.add(root, hash)
	}
}

func (s *Samples) empty() bool { return s.Len() == 0 }

func (s *Samples) mixes(m *Map) error {
	switch other := &m.Samples; {
	case s.Len() == 0 || other.Len() == 0:
		return nil
	case s.NoLines != other.NoLines:
		return errors.New("one profile has lines and the other only stacks of names; write the first with --to folded, or convert them separately")
	case s.Probes != other.Probes:
		return errors.New("one profile is probe-based and the other line-based; merge only profiles of builds that agree on -fpseudo-probe-for-profiling")
	case s.Contexts != other.Contexts:
		return errors.New("one profile has calling contexts and the other has none; convert the one with contexts with --step nest or --step flatten first")
	}
	return nil
}

func (s *Samples) merge(m *Map) {
	other := &m.Samples
	for name := range other.listed {
		s.List(name)
	}
	s.FlowSensitive = s.FlowSensitive || other.FlowSensitive
	s.Partial = s.Partial || other.Partial
	s.PreInlined = s.PreInlined || other.PreInlined
	if other.Len() == 0 {
		return
	}
	if s.Len() == 0 {
		s.Probes, s.Contexts, s.NoLines, s.roots = other.Probes, other.Contexts, other.NoLines, other.roots
		return
	}
	for _, root := range other.roots.all() {
		s.takeRoot(root)
	}
}

func (s *Samples) scale(scale func(uint64) uint64) {
	for _, root := range s.roots.all() {
		root.scale(scale)
	}
}

func (s *Samples) weight() (sum uint64) {
	for _, root := range s.roots.all() {
		for version := &root.Symbol; version != nil; version = version.conflict {
			sum = Add(sum, version.Total)
		}
	}
	return sum
}

func (s *Samples) renameFunctions(rename func(string) string) { s.Rename(rename) }

func (s *Samples) deleteFunctions(drop func(string) bool) {
	s.Delete(func(root Root) bool { return drop(root.name) })
	s.Unlist(drop) // a compiler would take what stays listed for cold
}

func validName(name string) bool { return name != "" && strings.IndexByte(name, 0) < 0 }
