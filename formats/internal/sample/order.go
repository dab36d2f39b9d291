// Package sample holds what the codecs of sample profiles share.
package sample

import (
	"cmp"
	"iter"
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// Heaviest returns the roots as LLVM writes them: by descending total, then by name or context.
func Heaviest(samples *symbolmap.Samples) []symbolmap.Root {
	roots := slices.AppendSeq(make([]symbolmap.Root, 0, samples.Len()), samples.Roots())
	slices.SortStableFunc(roots, func(a, b symbolmap.Root) int { return cmp.Compare(b.Total, a.Total) })
	return roots
}

// Line is a position with its count and its call targets, by descending count, then name.
type Line struct {
	At      symbolmap.Position
	Count   uint64
	Targets []symbolmap.Target
}

// Liner lists the lines of one symbol after another in the same storage. The zero value is ready.
type Liner struct{ targets []symbolmap.Target }

// Lines yields the lines of s by position. Their targets are valid until the next call.
func (l *Liner) Lines(s *symbolmap.Symbol) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		rest := l.collect(s)
		for at, count := range s.Counts() {
			n := 0
			for n < len(rest) && rest[n].At == at {
				n++
			}
			if n > 1 {
				slices.SortStableFunc(rest[:n], func(a, b symbolmap.Target) int { return cmp.Compare(b.Count, a.Count) })
			}
			if !yield(Line{at, count, rest[:n]}) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (l *Liner) collect(s *symbolmap.Symbol) []symbolmap.Target {
	l.targets = l.targets[:0]
	for target := range s.Targets() {
		l.targets = append(l.targets, target)
	}
	return l.targets
}
