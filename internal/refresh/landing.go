package refresh

import (
	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/symbolmap"
)

// Landing says what a compiler makes of a profile that it is given as it is. It weighs by counts, which are what
// a compiler applies, and not by totals, which favour long code.
type Landing struct {
	// Landed is the weight that reaches the code which it was measured on.
	Landed float64
	// Stale has the weight that does not, by function, and Missing that of the functions which the build lacks.
	// Both include what is inlined in such a function.
	Stale, Missing map[string]float64

	hidden func(name string, f *outline.Function) bool
}

// Landing compares the profile with its refreshed form, which must not be reshaped: a count lands as far as that count belongs there.
// A function is missing too if hidden says that the compiler will not find it by its name in the profile.
func (r *Refresher) Landing(refreshed *symbolmap.Samples, hidden func(name string, f *outline.Function) bool) Landing {
	l := Landing{Stale: map[string]float64{}, Missing: map[string]float64{}, hidden: hidden}
	for root := range r.samples.Roots() {
		r.land(&l, root.Symbol, refreshed.Find(root.Name(), root.Callers...))
	}
	return l
}

func (r *Refresher) land(l *Landing, s, belongs *symbolmap.Symbol) {
	src, f := r.byName[s.Name()], r.New.Find(s.Name())
	switch {
	case f == nil || l.hidden(s.Name(), f):
		l.Missing[s.Name()] += float64(sumOfTree(s))
		return
	case belongs == nil || r.samples.Probes && s.Checksum != f.Checksum:
		l.Stale[s.Name()] += float64(sumOfTree(s))
		return
	}
	p := r.pair(src, src.version(s.Checksum), f)
	// Line 0 is made after the compiler has read the profile, so its counts neither help nor harm.
	var sum, landed float64
	for at, n := range s.Counts() {
		if !p.isNoLine(at) {
			there, _ := belongs.Count(at)
			sum, landed = sum+float64(n), landed+float64(min(n, there))*callsKept(s, belongs, at, n)
		}
	}
	if counts, _, _ := s.Len(); counts == 0 {
		sum, landed = float64(layout.Self(s)), float64(layout.Self(s))
	}
	l.Landed += landed
	l.Stale[s.Name()] += sum - landed
	for at, callee := range s.Inlined() {
		r.land(l, callee, belongs.FindInlined(at, callee.Name()))
	}
}

// sumOf returns that of a symbol's own counts, or its own total if it has none.
func sumOf(s *symbolmap.Symbol) (sum uint64) {
	if counts, _, _ := s.Len(); counts == 0 {
		return layout.Self(s)
	}
	for _, n := range s.Counts() {
		sum = symbolmap.Add(sum, n)
	}
	return sum
}

func sumOfTree(root *symbolmap.Symbol) (sum uint64) {
	for s := range root.Tree() {
		sum = symbolmap.Add(sum, sumOf(s))
	}
	return sum
}

// callsKept returns the share of a count that is not for calls which are no longer made there.
func callsKept(s, belongs *symbolmap.Symbol, at symbolmap.Position, n uint64) float64 {
	var all, lost float64
	var there map[string]bool
	for target := range s.TargetsAt(at) {
		if there == nil {
			there = map[string]bool{}
			for kept := range belongs.TargetsAt(at) {
				there[kept.Name] = true
			}
		}
		if all += float64(target.Count); !there[target.Name] {
			lost += float64(target.Count)
		}
	}
	return 1 - lost/max(all, float64(n), 1)
}
