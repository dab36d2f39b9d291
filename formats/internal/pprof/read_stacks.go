package pprof

import (
	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// stacks returns the whole call stacks with their files and lines, of which the profile m keeps only the innermost call.
func (r *reader) stacks(input plugins.Input, m *symbolmap.Map) *history.Stacks {
	s := &history.Stacks{Input: input.Name, Weight: symbolmap.Multiply(m.Weight(), input.Weight)}
	numbers := make(map[*profile.Location]int, len(r.profile.Location))
	for _, l := range r.profile.Location {
		var inlined []frames.Frame
		if isNamed(l) {
			for _, line := range l.Line {
				f := frames.Function{Name: nameOf(line.Function), File: line.Function.Filename, Start: line.Function.StartLine}
				inlined = append(inlined, frames.Frame{Function: f, Line: line.Line})
			}
		}
		numbers[l] = s.Location(nil, 0, inlined...)
	}
	var stack []int
	for _, sample := range r.profile.Sample {
		stack = stack[:0]
		for _, l := range sample.Location {
			stack = append(stack, numbers[l])
		}
		s.AddSample(symbolmap.Multiply(r.value(sample), input.Weight), stack)
	}
	return s
}
