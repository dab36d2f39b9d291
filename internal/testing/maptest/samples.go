// Package maptest generates and compares symbol maps, for tests.
package maptest

import (
	"fmt"
	"math"
	"strings"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/symbolmap"
)

// SampleKind says what generated sample profiles hold. The zero value gives line-based ones that every format of LLVM holds.
type SampleKind struct {
	// VTables adds counts of vtables.
	VTables bool
	// Probes gives every symbol a checksum, which follows from its name.
	Probes bool
	// Conflicts lets the checksums of one name differ between profiles, or be missing. It needs Probes.
	Conflicts bool
	// Contexts gives roots callers, and nothing inlined.
	Contexts bool
	// Attributes sets attributes, and marks the profile as pre-inlined if any symbol should be inlined.
	Attributes bool
	// Extras sets what only ext-binary holds: the symbol list, and the flags Partial and FlowSensitive.
	Extras bool
	// GUIDs lets some profiles have only hashed names.
	GUIDs bool
	// Huge allows counts that saturate when they are added.
	Huge bool
}

// Samples generates valid sample profiles with at least one root. Names and positions are few, so that profiles overlap.
func Samples(kind SampleKind) *rapid.Generator[*symbolmap.Map] {
	return rapid.Custom(func(t *rapid.T) *symbolmap.Map {
		m := &symbolmap.Map{Samples: symbolmap.Samples{Probes: kind.Probes, Contexts: kind.Contexts}}
		g := sampleDrawer{SampleKind: kind, t: t, samples: &m.Samples}
		for range 1 + g.upTo(4) {
			g.root()
		}
		if kind.Extras {
			m.Samples.Partial, m.Samples.FlowSensitive = g.upTo(1) == 1, g.upTo(1) == 1
			for range g.upTo(3) {
				m.Samples.List(g.name())
			}
		}
		if kind.GUIDs && g.upTo(1) == 1 {
			HashNames(&m.Samples)
		}
		return m
	})
}

type sampleDrawer struct {
	SampleKind
	t       *rapid.T
	samples *symbolmap.Samples
}

func (g sampleDrawer) upTo(n int) int { return rapid.IntRange(0, n).Draw(g.t, "choice") }

func (g sampleDrawer) name() string {
	return rapid.SampledFrom([]string{"main", "_Z3foov", "_Z3barv", "bar", "bar.cold", "_ZL1sv.__uniq.42", "größe"}).Draw(g.t, "name")
}

func (g sampleDrawer) position() symbolmap.Position {
	return symbolmap.Position{
		Offset:        rapid.SampledFrom([]uint32{1, 2, 0, 3, 200, math.MaxUint16}).Draw(g.t, "offset"),
		Discriminator: rapid.SampledFrom([]uint32{0, 0, 1, 2, math.MaxUint32}).Draw(g.t, "discriminator"),
	}
}

func (g sampleDrawer) count() uint64 {
	if g.Huge {
		return rapid.Uint64().Draw(g.t, "count")
	}
	return rapid.Uint64Range(0, 1<<36).Draw(g.t, "count")
}

func (g sampleDrawer) root() {
	var callers []symbolmap.Frame
	depth := 3
	if g.Contexts {
		depth = 0
		for range g.upTo(3) {
			callers = append(callers, symbolmap.Frame{Name: g.name(), At: g.position()})
		}
	}
	s := g.samples.Root(g.name(), callers...)
	s.Head = g.count()
	g.fill(s, depth)
}

func (g sampleDrawer) fill(s *symbolmap.Symbol, depth int) {
	s.Total = g.count()
	if g.Conflicts {
		s.Checksum = uint64(g.upTo(2))
	} else if g.Probes {
		s.Checksum = symbolmap.GUID(s.Name())
	}
	if g.Attributes {
		s.Attributes |= symbolmap.Attributes(g.upTo(7))
		g.samples.PreInlined = g.samples.PreInlined || s.Attributes&symbolmap.ShouldBeInlined != 0
	}
	for range g.upTo(4) {
		s.AddCount(g.position(), g.count())
	}
	for range g.upTo(3) {
		s.AddTarget(g.position(), g.name(), g.count())
	}
	if g.VTables {
		for range g.upTo(3) {
			s.AddVTable(g.position(), g.name(), g.count())
		}
	}
	for range g.upTo(depth) {
		g.fill(s.Inline(g.position(), g.name()), depth-1)
	}
}

// HashNames replaces every name but those of the symbol list by its GUID, as a trip through a profile with MD5 names does.
func HashNames(samples *symbolmap.Samples) {
	listed := samples.Listed()
	samples.Rename(func(name string) string { return symbolmap.NameOfGUID(symbolmap.GUID(name)) })
	samples.Unlist(func(string) bool { return true })
	for _, name := range listed {
		samples.List(name)
	}
}

// CloneSamples returns a map with a copy of the samples, for a test that merges them more than once.
func CloneSamples(samples *symbolmap.Samples) *symbolmap.Map {
	m := &symbolmap.Map{Samples: symbolmap.Samples{
		Probes: samples.Probes, Contexts: samples.Contexts,
		FlowSensitive: samples.FlowSensitive, Partial: samples.Partial, PreInlined: samples.PreInlined,
	}}
	for root := range samples.Roots() {
		m.Samples.Root(root.Name(), root.Callers...).Merge(root.Clone())
	}
	for _, name := range samples.Listed() {
		m.Samples.List(name)
	}
	return m
}

// DiffSamples returns how two settled sample profiles differ, or "" if they are equal in everything.
func DiffSamples(want, got *symbolmap.Samples) string {
	return cmp.Diff(dumpSamples(want), dumpSamples(got))
}

func dumpSamples(s *symbolmap.Samples) string {
	var out strings.Builder
	fmt.Fprintf(&out, "probes %t, contexts %t, flow-sensitive %t, partial %t, pre-inlined %t\nlisted %q\n",
		s.Probes, s.Contexts, s.FlowSensitive, s.Partial, s.PreInlined, s.Listed())
	for root := range s.Roots() {
		fmt.Fprintf(&out, "%v ", root.Callers)
		dumpSymbol(&out, root.Symbol, " ")
	}
	return out.String()
}

func dumpSymbol(out *strings.Builder, s *symbolmap.Symbol, indent string) {
	fmt.Fprintf(out, "%q total %d, head %d, checksum %d, attributes %d\n", s.Name(), s.Total, s.Head, s.Checksum, s.Attributes)
	for at, n := range s.Counts() {
		fmt.Fprintf(out, "%s%v %d\n", indent, at, n)
	}
	for target := range s.Targets() {
		fmt.Fprintf(out, "%s%v calls %q %d\n", indent, target.At, target.Name, target.Count)
	}
	for _, vtable := range s.VTables() {
		fmt.Fprintf(out, "%s%v has the vtable %q %d\n", indent, vtable.At, vtable.Name, vtable.Count)
	}
	for at, callee := range s.Inlined() {
		fmt.Fprintf(out, "%s%v inlines ", indent, at)
		dumpSymbol(out, callee, indent+" ")
	}
}
